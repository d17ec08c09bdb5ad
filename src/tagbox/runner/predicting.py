"""Finding a model's classes in untagged images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

from tagbox import progress
from tagbox.data.images import ImageSource
from tagbox.features.store import Described
from tagbox.method import Finding
from tagbox.runner.completeness import undecided
from tagbox.runner.findings import Findings
from tagbox.runner.images import FEWEST_NEGATIVES, DistinctImages
from tagbox.runner.model import Model
from tagbox.runner.outcomes import detected, image_findings
from tagbox.runner.runner import Runner


def predict_images(runner: Runner, model: Model, images: DistinctImages, state: object = None) -> Findings:
    """The boxes of each class whose presence passes its threshold. `state` is as for `Method.detect`."""
    found = find_classes(runner, model, images.distinct, state)
    distinct = [
        replace(image_findings(image, detected(findings, model.classes)), uncertain=undecided(findings, model.classes))
        for findings, image in zip(found, images.distinct, strict=True)
    ]
    return Findings(
        root=_shared_root([file.source for file in images.files]),
        classes=[replace(item, exhibits=()) for item in model.classes],
        images=[
            replace(distinct[at], source=file.source) for file, at in zip(images.files, images.places, strict=True)
        ],
        predicted=True,
        skipped=images.skipped,
        settings={"method": model.method, "false_alarms": model.false_alarms},
        warnings=list(_threshold_warnings(model)),
    )


def find_classes(
    runner: Runner, model: Model, images: Sequence[Described], state: object = None
) -> Iterator[Mapping[int, Finding]]:
    """For each image, a finding for each class that was trained."""
    found = runner.method.detect(model.parameters, images, model.labels, runner.store, state)
    return progress.track(found, "Finding objects", len(images))


def _threshold_warnings(model: Model) -> Iterator[str]:
    """Where the thresholds rest on too few negatives."""
    share, counts = model.false_alarms, {c.name: c.negatives for c in model.classes if c.threshold is not None}
    if weak := [name for name, count in counts.items() if count < FEWEST_NEGATIVES]:
        yield (
            f"The model saw fewer than {FEWEST_NEGATIVES} images without {', '.join(weak)}, so it may box images that "
            "lack the object. Annotate again with more --background images."
        )
    if share and (few := [name for name, count in counts.items() if (count + 1) * share < 1]):
        yield (
            f"False alarms may exceed {100 * share:g}% for {', '.join(few)}: that share takes {ceil(1 / share) - 1:,} "
            "images without the class. Annotate again with more --background images."
        )


def _shared_root(sources: Sequence[ImageSource]) -> Path | None:
    """The folder for which `root / name` is each file, if there is one."""
    first = sources[0]
    if not isinstance(first.content, Path):
        return None
    root = Path(*first.content.parts[: -len(Path(first.name).parts)])
    return root if all(source.content == root / source.name for source in sources) else None
