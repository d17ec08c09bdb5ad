"""Turning a method's findings into the boxes that tagbox stands by."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.core.boxes import Boxes
from tagbox.core.geometry import area, clip
from tagbox.features.store import Described
from tagbox.learning.thresholds import FALSE_ALARMS
from tagbox.learning.verdicts import judge
from tagbox.method import Evidence, Exhibit, Finding, LearnedClass
from tagbox.runner.completeness import absent_below
from tagbox.runner.findings import ClassFindings, ImageFindings
from tagbox.runner.images import FEWEST_IMAGES, DistinctImages
from tagbox.runner.knowledge import Knowledge

DOUBTED_WEIGHT = 0.1
"""A method's scores assume that the class is present. Where that is not believed, they shrink by this."""


def class_findings(
    name: str, learned: LearnedClass | None, label: int, knowledge: Knowledge, images: DistinctImages
) -> tuple[ClassFindings, list[int]]:
    """How well a class was learned, and the distinct images whose tag looks wrong."""
    tagged = knowledge.tags[:, label]
    if not tagged.any():  # It only holds its id for an output folder.
        return ClassFindings(name), []
    if learned is None:
        cause = f"it has too few images ({tagged.sum()}); a class needs {FEWEST_IMAGES} different readable ones"
        return ClassFindings(name, cause), []
    negatives = int((~tagged & ~np.isnan(learned.held_out)).sum())
    learned = knowledge.screening.completed(learned, tagged, knowledge.corrected[:, label])
    verdict = judge(learned.held_out, tagged, learned.trust, np.array([f.presence for f in learned.findings.values()]))
    item = ClassFindings(
        name,
        verdict.unresolved,
        verdict.auc,
        negatives=min(negatives, verdict.negatives),
        objectives=[float(value) for value in learned.objectives],
        exhibits=[_by_file(exhibit, images) for exhibit in learned.exhibits],
        notes={key: np.asarray(value).item() for key, value in learned.notes.items()},
        absent_below=absent_below(learned.held_out, tagged),
        scores=verdict.scores,
    )
    return item.allowing(FALSE_ALARMS), verdict.doubted.tolist()


def _by_file(exhibit: Exhibit, images: DistinctImages) -> Exhibit:
    return replace(exhibit, crops=tuple((images.first_file(place), xyxy) for place, xyxy in exhibit.crops))


def disbelieved(finding: Finding, most: int | None = None) -> Finding:
    """The finding with no box kept, low scores, and at most `most` candidates."""
    scores = finding.scores[:most] * DOUBTED_WEIGHT
    return Finding(finding.xyxy[:most], scores, np.zeros(len(scores), bool), finding.presence, finding.evidence)


def corrected_finding(xyxy: Floats, ours: Finding | None) -> Finding:
    """The user's boxes, certain and alone, in place of ours."""
    finding = Finding(xyxy, np.ones(len(xyxy)), np.ones(len(xyxy), bool), np.inf)
    return replace(finding, evidence=ours.evidence) if ours else finding


def detected(findings: Mapping[int, Finding], classes: Sequence[ClassFindings]) -> dict[int, Finding]:
    """The findings in an untagged image. A class whose presence does not pass its threshold keeps no box."""
    return {
        label: finding if classes[label].is_present(finding) else replace(disbelieved(finding, 1), evidence=Evidence())
        for label, finding in findings.items()
    }


def image_findings(
    image: Described, findings: Mapping[int, Finding], tags: Sequence[int] = (), corrected: Sequence[int] = ()
) -> ImageFindings:
    """The findings of every class in one image, clipped to it."""
    parts = findings.values()
    xyxy = clip(np.concatenate([np.zeros((0, 4)), *(part.xyxy.reshape(-1, 4) for part in parts)]), image.size_wh)
    labels = np.repeat(np.array(list(findings), np.int64), [len(part.scores) for part in parts])
    scores = np.concatenate([np.zeros(0), *(part.scores for part in parts)])
    kept = np.concatenate([np.zeros(0, bool), *(part.kept for part in parts)])
    seen = area(xyxy) > 0
    evidence = {label: finding.evidence for label, finding in findings.items() if finding.evidence.maps}
    candidates = Boxes(xyxy[seen], labels[seen], scores[seen])
    return ImageFindings(
        image.source, image.digest, image.size_wh, candidates, kept[seen], tuple(tags), tuple(corrected), evidence
    )
