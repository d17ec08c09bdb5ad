"""Which images a detector must not be trained on, since it would learn an object without a box as background."""

import sys
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.data.images import Skipped
from tagbox.method import Finding
from tagbox.runner.findings import ClassFindings, Findings, ImageFindings

LIKELY = 0.5
"""An image likely has a further object if one of its dropped candidates is right with this chance."""
UNLIKELY = 0.05
"""A class is clearly absent from an image if a smaller share of the images with such a presence have its tag."""
NEVER_ABSENT = -sys.float_info.max
"""No presence is this low. JSON has no infinity."""


def absent_below(held_out: Floats, tagged: Mask) -> float | None:
    """The presence at which the isotonic regression of the tag on held-out presence crosses `UNLIKELY`."""
    measured = np.isfinite(held_out)
    order = np.argsort(-held_out[measured], kind="stable")
    if not len(order):
        return None
    last = int(np.cumsum(tagged[measured][order] - UNLIKELY).argmax())
    return float(held_out[measured][order[last : last + 2]].mean())


def undecided(findings: Mapping[int, Finding], classes: Sequence[ClassFindings]) -> tuple[int, ...]:
    """The classes that an untagged image is not found to show, but does not clearly lack."""
    levels = ((label, found, classes[label]) for label, found in findings.items())
    return tuple(
        label
        for label, found, item in levels
        if item.absent_below is not None and item.presence(found) > item.absent_below and not item.is_present(found)
    )


def incomplete_images(findings: Findings, min_score: float | None, strict: bool = True) -> Iterator[Skipped]:
    """The images whose exported boxes are not believed complete, with the cause.

    Args:
        min_score: As for `Findings.keeping`.
        strict: If False, only an image with a tag that has no box counts.
    """
    for image, exported in zip(findings.images, findings.keeping(min_score).images, strict=True):
        causes = {"it is tagged {}, but has no box for that": exported.unresolved}
        if strict:
            below = image.candidates.labels[image.kept & ~exported.kept].tolist()
            causes = {f"a box of {{}} scores below {min_score}": below, **causes}
            causes["{} is neither clearly present nor clearly absent"] = list(image.uncertain)
            causes["it likely shows a further {}"] = _further(image, exported.kept)
        if cause := next((cause for cause, labels in causes.items() if labels), None):
            names = ", ".join(f"'{findings.classes[label].name}'" for label in sorted(set(causes[cause])))
            yield Skipped(image.source.name, cause.format(names))


def _further(image: ImageFindings, exported: Mask) -> list[int]:
    """The class of the best dropped candidate, if a further object is likely. A score is the chance of being right."""
    dropped = image.candidates[~exported]
    return [int(dropped.labels[dropped.scores.argmax()])] if 1 - np.prod(1 - dropped.scores) >= LIKELY else []
