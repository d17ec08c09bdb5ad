"""Stage 11: which classes to learn again on tiles, and from which images."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tagbox.core.arrays import Ints, Mask
from tagbox.core.geometry import area
from tagbox.learning.verdicts import beats_chance, held_out_auc
from tagbox.method import LearnedClass, Task
from tagbox.pipeline.settings import ZoomSettings


def needs_zoom(task: Task, label: int, learned: LearnedClass, settings: ZoomSettings) -> bool:
    """Whether a class's photos have several tiles, and its objects are small or were not found."""
    sizes = np.array([task.images[index].size_wh for index in learned.findings])
    if np.median([np.prod(settings.tiling.counts(size_wh)) for size_wh in sizes.tolist()]) < 2:
        return False
    shares = area(np.array([finding.xyxy[0] for finding in learned.findings.values()])) / sizes.prod(1)
    auc = held_out_auc(learned.held_out, task.tags[:, label])
    return bool(np.median(shares) < settings.small**2 or (auc is not None and auc < settings.weak_auc))


def does_better(tiled: LearnedClass, whole: LearnedClass, tagged: Mask) -> bool:
    """Whether a class is resolved on tiles but not on whole images, or else has best boxes that score higher there."""

    def merit(learned: LearnedClass) -> tuple[bool, float]:
        best = [finding.scores[0] for finding in learned.findings.values()]
        return beats_chance(learned.held_out, tagged), float(np.mean(best))

    return merit(tiled) > merit(whole)


def zoomed_task(task: Task, classes: Mapping[int, LearnedClass], settings: ZoomSettings) -> tuple[Task, Ints]:
    """The task of these classes alone, and the images to tile: theirs, and as many that looked most like them."""
    tags = task.tags & np.isin(np.arange(len(task.classes)), list(classes))
    corrections = {key: xyxy for key, xyxy in task.corrections.items() if key[1] in classes}
    untagged = np.flatnonzero(~tags.any(1))
    likeness = np.nan_to_num([learned.held_out[untagged] for learned in classes.values()]).max(0)
    negatives = untagged[np.argsort(-likeness, kind="stable")[: max(tags.sum(0).max(), settings.fewest_negatives)]]
    return replace(task, tags=tags, corrections=corrections), np.union1d(np.flatnonzero(tags.any(1)), negatives)
