"""The record's corrections as a run needs them. They find their images by content, and their classes by name."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.core.boxes import Boxes
from tagbox.data.images import Skipped
from tagbox.data.tags import tag_key
from tagbox.output.record import WHOLE, Record
from tagbox.runner.findings import Findings, ImageFindings
from tagbox.runner.fitting import Job
from tagbox.runner.images import Corrections

_SET_ASIDE = "Corrections are set aside"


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
    """The findings with the record's boxes in place of ours, and with what is set aside. Nothing is learned."""
    by_digest = _by_digest(record, [item.name for item in findings.classes])
    images = [_corrected_image(image, by_digest.get(image.digest, {})) for image in findings.images]
    reviewed, doubts = {act.digest for _, _, act in record.standing.values() if act.source == WHOLE}, []
    for doubt in findings.doubts:
        if (image := images[doubt.image]).digest in reviewed and not doubt.tagged:  # The person saw no such object.
            images[doubt.image] = replace(image, uncertain=tuple(k for k in image.uncertain if k != doubt.label))
        elif doubt.label not in image.corrected:
            doubts.append(doubt)
    aside = sorted(set(_set_aside(findings, record, by_digest)))
    warnings = [warning for warning in findings.warnings if not warning.startswith(_SET_ASIDE)]
    for cause, count in Counter(item.cause for item in aside).items():
        example = next(item.name for item in aside if item.cause == cause)
        warnings.append(
            f"{_SET_ASIDE}, as {cause}: those of {count} {'images, such as' if count > 1 else 'image,'} {example}."
        )
    return replace(findings, images=images, doubts=doubts, set_aside=aside, warnings=warnings)


def _set_aside(findings: Findings, record: Record, used: Mapping[str, Mapping[int, Floats]]) -> Iterator[Skipped]:
    """A changed photo is no longer reported once it has been corrected anew."""
    digests = {image.source.name: image.digest for image in findings.images}
    present, classes = set(digests.values()), {tag_key(item.name) for item in findings.classes}
    for (digest, key), (name, rows, act) in record.standing.items():
        if digest in present:
            if rows and key not in classes:
                yield Skipped(act.image, f"no image has the tag '{name}'")
        elif act.image not in digests:
            yield Skipped(act.image, "no photo of this run has that content")
        elif digests[act.image] not in used:
            yield Skipped(act.image, "the photo has changed since")


def _by_digest(record: Record, classes: Sequence[str]) -> dict[str, dict[int, Floats]]:
    labels = {tag_key(name): label for label, name in enumerate(classes)}
    found: dict[str, dict[int, Floats]] = {}
    for (digest, name), correction in record.standing.items():
        if name in labels:
            found.setdefault(digest, {})[labels[name]] = np.reshape(correction.rows, (-1, 4))
    return found


def _corrected_image(image: ImageFindings, own: Mapping[int, Floats]) -> ImageFindings:
    """Of a correction that was withdrawn after the run, nothing is known until the next."""
    if not own and not image.corrected:
        return image
    ours = ~np.isin(image.candidates.labels, [*own, *image.corrected])
    drawn = Boxes.join(Boxes(xyxy, np.full(len(xyxy), k), np.ones(len(xyxy))) for k, xyxy in sorted(own.items()))
    withdrawn = set(image.corrected).difference(own)
    tags = set(image.tags).difference(own, withdrawn).union(withdrawn.intersection(image.given), drawn.labels.tolist())
    return replace(
        image,
        candidates=Boxes.join([image.candidates[ours], drawn]),
        kept=np.append(image.kept[ours], np.ones(len(drawn), bool)),
        tags=tuple(sorted(tags)),
        uncertain=tuple(sorted(withdrawn.union(image.uncertain).difference(own))),
        corrected=tuple(sorted(own)),
    )
