"""Finding a model's classes in untagged images."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tagbox import progress
from tagbox.data.images import ImageSource
from tagbox.runner.completeness import undecided
from tagbox.runner.findings import Findings
from tagbox.runner.images import DistinctImages
from tagbox.runner.model import Model
from tagbox.runner.outcomes import detected, image_findings
from tagbox.runner.runner import Runner

FEWEST_NEGATIVES = 10
"""With fewer, a new image without the object outscores them all too often."""


def predict_images(runner: Runner, model: Model, images: DistinctImages) -> Findings:
    """The boxes of each class whose presence passes its threshold."""
    found = runner.method.detect(model.parameters, images.distinct, model.labels, runner.store)
    pairs = zip(progress.track(found, "Finding objects", len(images.distinct)), images.distinct, strict=True)
    distinct = [
        replace(image_findings(image, detected(findings, model.classes)), uncertain=undecided(findings, model.classes))
        for findings, image in pairs
    ]
    weak = [item.name for item in model.classes if item.threshold is not None and item.negatives < FEWEST_NEGATIVES]
    warning = (
        f"The model saw fewer than {FEWEST_NEGATIVES} images without {', '.join(weak)}, so it may box images that "
        "lack the object. Annotate again with more --background images."
    )
    return Findings(
        root=_shared_root([file.source for file in images.files]),
        classes=[replace(item, exhibits=()) for item in model.classes],
        images=[
            replace(distinct[at], source=file.source) for file, at in zip(images.files, images.places, strict=True)
        ],
        predicted=True,
        skipped=images.skipped,
        settings={"method": model.method},
        warnings=[warning] if weak else [],
    )


def _shared_root(sources: Sequence[ImageSource]) -> Path | None:
    """The folder for which `root / name` is each file, if there is one."""
    first = sources[0]
    if not isinstance(first.content, Path):
        return None
    root = Path(*first.content.parts[: -len(Path(first.name).parts)])
    return root if all(source.content == root / source.name for source in sources) else None
