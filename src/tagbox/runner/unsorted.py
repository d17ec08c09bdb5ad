"""The boxes of unsorted images, which are predicted until the user has reviewed them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tagbox.learning.thresholds import unlabelled_threshold
from tagbox.method import Finding, LearnedClass
from tagbox.runner.completeness import NEVER_ABSENT, undecided
from tagbox.runner.findings import ClassFindings, best_score
from tagbox.runner.images import DistinctImages
from tagbox.runner.knowledge import Knowledge
from tagbox.runner.model import Model
from tagbox.runner.predicting import find_classes
from tagbox.runner.runner import Runner


def find_unknown(
    runner: Runner, model: Model, images: DistinctImages, knowledge: Knowledge, state: object
) -> dict[int, dict[int, Finding]]:
    """By place and label, a finding for each trained class that nobody has ruled in or out."""
    unknown, places = knowledge.unknown, np.flatnonzero(knowledge.unknown.any(1)).tolist()
    found = find_classes(runner, model, [images.distinct[place] for place in places], state) if places else ()
    return {
        place: {label: finding for label, finding in findings.items() if unknown[place, label]}
        for findings, place in zip(found, places, strict=True)
    }


def without_negatives(item: ClassFindings, learned: LearnedClass, unsorted: Sequence[Finding]) -> ClassFindings:
    """A class that goes by its best box's score, and is clearly absent nowhere.

    Its presence model was taught to reject the stand-ins that show the object too, so it ranks them poorly.
    """
    tagged, others = (np.array(list(map(best_score, side))) for side in (learned.findings.values(), unsorted))
    threshold, notes = unlabelled_threshold(tagged, others), {**item.notes, "few negatives": True}
    return replace(item, by_box_score=True, threshold=threshold, absent_below=NEVER_ABSENT, scores=None, notes=notes)


def unsettled(findings: Mapping[int, Finding], classes: Sequence[ClassFindings], unknown: Sequence[int]) -> set[int]:
    """The `unknown` classes that an image is not found to show and does not clearly lack, as no unresolved one is."""
    return {label for label in unknown if classes[label].unresolved}.union(undecided(findings, classes))
