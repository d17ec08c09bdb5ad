"""The record's corrections as a run needs them. They find their images by content, and their classes by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.core.boxes import Boxes
from tagbox.data.tags import tag_key
from tagbox.output.record import Record
from tagbox.runner.findings import Findings, ImageFindings
from tagbox.runner.fitting import Job
from tagbox.runner.images import Corrections


def corrected_job(job: Job, record: Record) -> Job:
    """The job with the record's corrections in place of its own."""
    by_digest = _by_digest(record, job.dataset.classes)
    boxes = {
        (file.source.name, label): xyxy
        for file in job.images.files
        for label, xyxy in by_digest.get(file.digest, {}).items()
    }
    return replace(job, corrections=Corrections(boxes))


def corrected_findings(findings: Findings, record: Record) -> Findings:
    """The findings with the record's boxes in place of ours. Nothing is learned from them."""
    by_digest = _by_digest(record, [item.name for item in findings.classes])
    images = [_corrected_image(image, by_digest.get(image.digest, {})) for image in findings.images]
    doubts = [doubt for doubt in findings.doubts if doubt.label not in images[doubt.image].corrected]
    return replace(findings, images=images, doubts=doubts)


def _by_digest(record: Record, classes: Sequence[str]) -> dict[str, dict[int, Floats]]:
    labels = {tag_key(name): label for label, name in enumerate(classes)}
    found: dict[str, dict[int, Floats]] = {}
    for (digest, name), correction in record.standing.items():
        if name in labels:
            found.setdefault(digest, {})[labels[name]] = np.reshape(correction.rows, (-1, 4))
    return found


def _corrected_image(image: ImageFindings, own: Mapping[int, Floats]) -> ImageFindings:
    """The boxes of a correction that has been withdrawn since the run go too."""
    if not own and not image.corrected:
        return image
    ours = ~np.isin(image.candidates.labels, [*own, *image.corrected])
    drawn = Boxes.join(Boxes(xyxy, np.full(len(xyxy), k), np.ones(len(xyxy))) for k, xyxy in sorted(own.items()))
    return replace(
        image,
        candidates=Boxes.join([image.candidates[ours], drawn]),
        kept=np.append(image.kept[ours], np.ones(len(drawn), bool)),
        tags=tuple(sorted({*image.tags}.difference(own).union(drawn.labels.tolist()))),
        corrected=tuple(sorted(own)),
    )
