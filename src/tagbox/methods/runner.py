"""Running one recipe over a gallery: what is done the same way for every method."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from tagbox import progress
from tagbox.data.arrays import Floats, Mask
from tagbox.data.dataset import Dataset
from tagbox.data.findings import ClassFindings, Doubt, Findings, ImageFindings
from tagbox.data.images import ImageSource
from tagbox.errors import InputError
from tagbox.features.placement import open_store
from tagbox.features.store import Described, FeatureStore
from tagbox.methods.gallery import Gallery, learnable, reviewed_tags, task_boxes
from tagbox.methods.known import Known
from tagbox.methods.model_file import Model
from tagbox.methods.outcomes import class_findings, detected, disbelieved, image_findings, users_finding
from tagbox.methods.recipe import Finding, LearnedClass, Recipe, Task
from tagbox.networks.devices import backend_on, check_device, choose_device

RECIPES = {
    "accurate": "tagbox.methods.accurate:Accurate",
    "fast": "tagbox.methods.fast:Fast",
    "classic": "tagbox.methods.classic:Classic",
}
"""Each method's recipe, imported when it is first used."""
WITH_NETWORKS = ("accurate", "fast")
"""These recipes are built with a backend. The others run on the CPU, whatever the device."""
FEWEST_NEGATIVES = 10
"""With fewer, a new image without the object beats them all too often."""


@contextmanager
def running(method: str, device: str = "auto", ray: str | None = None) -> Iterator["Runner"]:
    """A method made ready to run on a device, and on the Ray cluster at `ray` if one is given."""
    if method not in RECIPES:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(RECIPES)}.")
    check_device(device)
    device = choose_device(device) if method in WITH_NETWORKS else "cpu"
    kind = resolve_name(RECIPES[method])
    with open_store(device, ray) as store:
        yield Runner(method, kind(backend_on(device)) if method in WITH_NETWORKS else kind(), store)


@dataclass(frozen=True, eq=False)
class Runner:
    """A method with the feature store that it reads from."""

    method: str
    recipe: Recipe
    store: FeatureStore

    def describe(self, sources: Sequence[ImageSource]) -> Gallery:
        """Cache the features of the images that can be read."""
        return Gallery.of(self.store.describe(sources, self.recipe.describers))

    def learn(
        self, dataset: Dataset, gallery: Gallery, known: Known, rounds: int | None, seed: int
    ) -> tuple[Model, Findings]:
        """Learn the classes that have enough images, and judge the outcome."""
        reviews = gallery.reviews(known)
        tags, warnings = gallery.merge_tags(dataset.tags)
        tags = reviewed_tags(tags, reviews)
        labels = learnable(tags, dataset.classes)
        names = tuple(dataset.classes[label] for label in labels)
        task = Task(gallery.distinct, names, tags[:, labels], task_boxes(reviews, labels), rounds, seed)
        outcome = self.recipe.fit(task, self.store)
        learned = dict(zip(labels, outcome.classes, strict=True))
        judged = [
            class_findings(name, learned.get(label), tags[:, label], gallery)
            for label, name in enumerate(dataset.classes)
        ]
        classes = [item for item, _ in judged]
        arrays = [learned[label].arrays if label in learned else None for label in range(len(classes))]
        model = Model(self.method, classes, arrays, outcome.shared)
        doubted = [(int(place), label) for label, (_, places) in enumerate(judged) for place in places]
        findings = Findings(
            root=dataset.root,
            classes=classes,
            images=list(_annotated(gallery, tags, learned, classes, known, reviews)),
            skipped=sorted([*dataset.skipped, *gallery.skipped]),
            doubts=self._doubts(model, gallery, tags, [pair for pair in doubted if pair not in reviews]),
            settings={"method": self.method, "rounds": rounds, "seed": seed},
            warnings=[*warnings, *known.warnings],
        )
        return model, findings

    def predict(self, model: Model, gallery: Gallery) -> Findings:
        """Find the model's classes in untagged images."""
        found = progress.track(self._detect(model, gallery.distinct), "Finding objects", len(gallery.distinct))
        distinct = [
            image_findings(image, detected(findings, model.classes))
            for findings, image in zip(found, gallery.distinct, strict=True)
        ]
        pairs = zip(gallery.files, gallery.places, strict=True)
        weak = [item.name for item in model.classes if not item.unresolved and item.negatives < FEWEST_NEGATIVES]
        warning = (
            f"The model saw fewer than {FEWEST_NEGATIVES} images without {', '.join(weak)}, so it may box images that "
            "lack the object. Annotate again with more --background images."
        )
        return Findings(
            root=_shared_root([file.source for file in gallery.files]),
            classes=[replace(item, exhibits=()) for item in model.classes],
            images=[replace(distinct[place], source=file.source) for file, place in pairs],
            predicted=True,
            skipped=gallery.skipped,
            settings={"method": self.method},
            warnings=[warning] if weak else [],
        )

    def _detect(self, model: Model, images: Sequence[Described]) -> Iterator[dict[int, Finding]]:
        trained = {label: arrays for label, arrays in enumerate(model.arrays) if arrays is not None}
        for findings in self.recipe.detect(model.shared, list(trained.values()), images, self.store) if images else ():
            yield dict(zip(trained, findings, strict=True))

    def _doubts(self, model: Model, gallery: Gallery, tags: Mask, pairs: Sequence[tuple[int, int]]) -> list[Doubt]:
        """The doubted pairs of distinct image and class, each with the box that the model likes best."""
        found: dict[tuple[int, int], dict[int, Finding]] = {}
        for label in {label for _, label in pairs}:
            alone = replace(model, arrays=[each if index == label else None for index, each in enumerate(model.arrays)])
            own = [pair for pair in pairs if pair[1] == label]
            found.update(zip(own, self._detect(alone, [gallery.distinct[place] for place, _ in own]), strict=True))
        return [
            Doubt(
                gallery.first_file(place),
                label,
                bool(tags[place, label]),
                image_findings(gallery.distinct[place], found[place, label]).candidates[:1],
            )
            for place, label in pairs
        ]


def _annotated(
    gallery: Gallery,
    tags: Mask,
    learned: Mapping[int, LearnedClass],
    classes: Sequence[ClassFindings],
    known: Known,
    reviews: Mapping[tuple[int, int], Floats],
) -> Iterator[ImageFindings]:
    """Each file with the findings of its tags. The user's boxes replace ours, in every copy of their image."""
    for file, place in zip(gallery.files, gallery.places.tolist(), strict=True):
        own = np.flatnonzero(tags[place]).tolist()
        found = {
            label: disbelieved(finding) if classes[label].unresolved else finding
            for label in own
            if label in learned and (finding := learned[label].findings.get(place))
        }
        reviewed = [label for label in range(len(classes)) if (place, label) in reviews]
        for label in reviewed:
            xyxy = known.boxes.get((file.source.name, label), reviews[place, label])
            found[label] = users_finding(xyxy, found.get(label))
        yield image_findings(file, found, own, reviewed)


def _shared_root(sources: Sequence[ImageSource]) -> Path | None:
    """The folder for which `root / name` is each file, if there is one."""
    first = sources[0]
    if not isinstance(first.content, Path):
        return None
    root = Path(*first.content.parts[: -len(Path(first.name).parts)])
    return root if all(source.content == root / source.name for source in sources) else None
