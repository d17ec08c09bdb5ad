"""The frame of `fast` and `accurate`: learn on a bounded sample, apply to the rest, and zoom in on small objects."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from tagbox import progress
from tagbox.data.arrays import Arrays, Floats, Ints, Mask
from tagbox.data.boxes import Boxes
from tagbox.data.geometry import area
from tagbox.features.patches import PatchDescriber
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.store import Described, Describer, FeatureStore
from tagbox.learning.trust import trust
from tagbox.methods.lens import Lens
from tagbox.methods.recipe import Finding, Learned, LearnedClass, Task
from tagbox.methods.study import Study
from tagbox.methods.verdicts import judge
from tagbox.networks.runtime import OnnxBackend
from tagbox.networks.specs import Backend

MOST_TILES = 2000
"""What is held in memory for learning. An image that is not zoomed is one tile."""
MOST_A_CLASS, FEWEST_A_CLASS = 150, 8
SMALL = 0.1
"""An object's size as a share of the image's, below which it spans under three patches."""
WEAK_AUC = 0.9
FEWEST_ZOOMED_NEGATIVES = 30
LEAST_TRUST = 0.25

Finder = Callable[[Described, Mask | None], tuple[Floats, dict[int, Finding]]]
"""Given an image and its tags: each class's presence, and a finding for each tag (without tags, for each class)."""


@dataclass(frozen=True)
class ZoomingRecipe(ABC):
    """A recipe on pretrained networks."""

    backend: Backend = field(default_factory=OnnxBackend)
    uses_proposals: ClassVar[bool]

    @abstractmethod
    def learn(self, study: Study) -> Learned:
        """As `fit`, for a task that fits in memory."""

    @abstractmethod
    def finder(self, shared: Arrays, classes: Sequence[Arrays], lens: Lens) -> Finder:
        """Apply what `learn` returned."""

    @property
    def describers(self) -> Sequence[Describer]:
        return [PatchDescriber(self.backend), *([ProposalDescriber(self.backend)] if self.uses_proposals else [])]

    def fit(self, task: Task, store: FeatureStore) -> Learned:
        whole = self._fit_all(task, Lens(store, self.backend))
        classes = [_marked(learned, zoomed=False) for learned in whole.classes]
        lens = Lens(store, self.backend, zoomed=True)
        labels = [label for label, learned in enumerate(classes) if _needs_zoom(task, label, learned, lens)]
        if not labels:
            return Learned(classes, whole.shared)
        images = _worth_zooming(task, labels, classes)
        part = _part(task, images, labels)
        lens.describe(part.images, proposals=self.uses_proposals)
        zoomed = self._fit_all(part, lens)
        for label, learned in zip(labels, zoomed.classes, strict=True):
            classes[label] = _marked(_placed(learned, images, len(task.images)), zoomed=True)
        return Learned(classes, whole.shared | {f"zoomed {name}": array for name, array in zoomed.shared.items()})

    def detect(
        self, shared: Arrays, classes: Sequence[Arrays], images: Sequence[Described], store: FeatureStore
    ) -> Iterator[Sequence[Finding]]:
        finders = []
        for zoomed, prefix in ((False, ""), (True, "zoomed ")):
            if labels := [label for label, arrays in enumerate(classes) if arrays["zoomed"] == zoomed]:
                lens = Lens(store, self.backend, zoomed)
                lens.describe(images, proposals=self.uses_proposals)
                own = {name: shared[prefix + name] for name in shared if not name.startswith("zoomed ")}
                finders.append((labels, self.finder(own, [classes[label] for label in labels], lens)))
        return store.spread(partial(_detect, finders), images)

    def _fit_all(self, task: Task, lens: Lens) -> Learned:
        sample = _sample(task, lens)
        with threadpool_limits(1, user_api="blas"):  # The products are small, and a busy machine stalls their threads.
            learned = self.learn(Study(_part(task, sample, list(range(len(task.classes)))), lens))
        classes = [_placed(item, sample, len(task.images)) for item in learned.classes]
        findings = [dict(item.findings) for item in classes]
        if rest := np.setdiff1d(np.arange(len(task.images)), sample).tolist():
            finder = self.finder(learned.shared, [item.arrays for item in classes], lens)
            results = lens.store.spread(partial(_call, finder), [(task.images[i], task.tags[i]) for i in rest])
            for (presences, found), index in zip(
                progress.track(results, "Finding boxes", len(rest)), rest, strict=True
            ):
                for item, presence in zip(classes, presences, strict=True):
                    item.held_out[index] = presence
                for label, finding in found.items():
                    findings[label][index] = finding
        return Learned(list(map(_weighed, classes, findings, task.tags.T)), learned.shared)


def _weighed(learned: LearnedClass, findings: dict[int, Finding], tagged: Mask) -> LearnedClass:
    """A finding assumes that its image's tag is right, so it counts only as far as the tag can be trusted."""
    trusted = trust(learned.held_out, tagged)
    weighed = {
        index: replace(item, scores=item.scores * trusted[index], kept=item.kept & (trusted[index] > LEAST_TRUST))
        for index, item in findings.items()
    }
    return replace(learned, findings=weighed)


def _call(finder: Finder, item: tuple[Described, Mask]) -> tuple[Floats, dict[int, Finding]]:
    return finder(*item)


def _detect(finders: Sequence[tuple[list[int], Finder]], image: Described) -> list[Finding]:
    found = {labels[place]: item for labels, finder in finders for place, item in finder(image, None)[1].items()}
    return [found[label] for label in range(len(found))]


def _sample(task: Task, lens: Lens) -> Ints:
    """An equal share for each class, the user's boxes first, and two shares of background."""
    tiles = np.mean([lens.tiles(image) for image in task.images])
    share = int(np.clip(MOST_TILES / tiles / (len(task.classes) + 2), FEWEST_A_CLASS, MOST_A_CLASS))
    if len(task.images) * tiles <= MOST_TILES / 2:
        return np.arange(len(task.images))
    order = np.random.default_rng(task.seed).permutation(len(task.images))
    order = order[np.argsort(~np.isin(order, list(task.known)), kind="stable")]
    background = order[~task.tags[order].any(1)][: 2 * share]
    return np.asarray(
        np.unique(np.concatenate([background, *(order[tagged[order]][:share] for tagged in task.tags.T)]))
    )


def _needs_zoom(task: Task, label: int, learned: LearnedClass, lens: Lens) -> bool:
    """Whether the class's photos are large, and its objects small or not found."""
    images = [task.images[index] for index in learned.findings]
    if np.median([lens.tiles(image) for image in images]) < 2:
        return False
    shares = [area(item.xyxy[0]) / np.prod(task.images[index].size_wh) for index, item in learned.findings.items()]
    auc = judge(learned.held_out, task.tags[:, label], np.zeros(0)).auc
    return bool(np.median(shares) < SMALL**2 or (auc is not None and auc < WEAK_AUC))


def _worth_zooming(task: Task, labels: Sequence[int], classes: Sequence[LearnedClass]) -> Ints:
    """The classes' images, and as many of the others: those that looked most like them."""
    tagged = task.tags[:, labels].any(1)
    likeness = np.nan_to_num([classes[label].held_out[~tagged] for label in labels]).max(0)
    count = max(int(task.tags[:, labels].sum(0).max()), FEWEST_ZOOMED_NEGATIVES)
    return np.union1d(np.flatnonzero(tagged), np.flatnonzero(~tagged)[np.argsort(-likeness, kind="stable")[:count]])


def _part(task: Task, images: Ints, labels: list[int]) -> Task:
    """The task for some of its images and classes, both in ascending order."""
    known = {}
    for place, index in enumerate(images.tolist()):
        boxes = task.known.get(index, Boxes())
        if len(boxes := boxes[np.isin(boxes.labels, labels)]):
            known[place] = Boxes(boxes.xyxy, np.searchsorted(labels, boxes.labels), boxes.scores)
    names = tuple(task.classes[label] for label in labels)
    return Task([task.images[i] for i in images], names, task.tags[images][:, labels], known, task.rounds, task.seed)


def _placed(learned: LearnedClass, images: Ints, count: int) -> LearnedClass:
    """What was learned on a `_part`, by the indices of the whole task."""
    held_out = np.full(count, np.nan)
    held_out[images] = learned.held_out
    findings = {int(images[place]): finding for place, finding in learned.findings.items()}
    exhibits = [
        replace(exhibit, crops=tuple((int(images[place]), xyxy) for place, xyxy in exhibit.crops))
        for exhibit in learned.exhibits
    ]
    return replace(learned, findings=findings, held_out=held_out, exhibits=exhibits)


def _marked(learned: LearnedClass, *, zoomed: bool) -> LearnedClass:
    arrays = learned.arrays | {"zoomed": np.array(zoomed)}
    return replace(learned, arrays=arrays, notes={**learned.notes, "zoomed": zoomed})
