"""Which images a detector must not be trained on, since it would learn an object without a box as background."""

from collections.abc import Iterator

import numpy as np

from tagbox.core.arrays import Mask
from tagbox.data.images import Skipped
from tagbox.runner.findings import Findings, ImageFindings

LIKELY = 0.3
"""A dropped candidate with this score is a likely further object."""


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
    dropped = image.candidates[~exported]
    return list(np.unique(dropped.labels[dropped.scores >= LIKELY]).tolist())
