"""How good each class's unreviewed boxes are, from how the random draws fared before they were corrected."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.stats import betabinom

from tagbox.core.arrays import Floats
from tagbox.core.geometry import hits, iou
from tagbox.output.record import Act
from tagbox.review.images import DRAW, ReviewImage

CONFIDENCE = 0.9
GOOD_ENOUGH = 0.8
"""A class needs no more review once this share of its boxes is surely right, and of its objects found."""
HALF_LIFE = 20
"""The model keeps learning, so a draw counts half after this many later ones."""
CORRELATION = 0.5
"""Between the boxes of one image, which tend to be right or wrong together."""


class Outcome(NamedTuple):
    """Of one class in one random draw: the boxes proposed, the right ones, their scores' sum, and the objects."""

    boxes: int
    right: int
    scores: float
    objects: int


class Estimate(NamedTuple):
    """Of a class's unreviewed images.

    Attributes:
        share: How many of the boxes are right. None until a draw has had one, and when none is left.
        low: The lower end of an interval that holds the true share 9 times in 10,
        high: and its upper end.
        found: How many of the objects get a right box. None until a draw has had one.
    """

    share: float | None
    low: float
    high: float
    found: float | None


class ClassProgress(NamedTuple):
    """How far the review of a class is. It includes the fields of an `Estimate`.

    Attributes:
        reviewed: The images in which it has been settled,
        total: and those together with the ones that wait.
        draws: The random draws that had a box or an object of the class.
        good_enough: Whether it is safe to stop.
    """

    name: str
    reviewed: int
    total: int
    draws: int
    share: float | None
    low: float
    high: float
    found: float | None
    good_enough: bool


def class_progress(
    classes: Sequence[str], images: Mapping[str, ReviewImage], acts: Sequence[Act]
) -> list[ClassProgress]:
    """For each class."""
    reviewed, waiting = Counter[int](), defaultdict[int, list[Floats]](list)
    for image in images.values():
        reviewed.update(image.subjects - image.open)
        for label in image.subjects & image.open:
            waiting[label].append(image.proposed.scores[image.proposed.labels == label])
    firsts = {act.digest: act for act in reversed(acts) if DRAW in act.notes and act.digest in images}
    draws, rows = [(act, images[act.digest]) for act in acts if firsts.get(act.digest) is act], []
    for label, name in enumerate(classes):
        outcomes, total = list(_outcomes(draws, name, label)), reviewed[label] + len(waiting[label])
        own = estimate(outcomes, waiting[label])
        good = min(own.low, own.found or 0) >= GOOD_ENOUGH
        rows.append(ClassProgress(name, reviewed[label], total, len(outcomes), *own, good))
    return rows


def estimate(outcomes: Sequence[Outcome], waiting: Sequence[Floats]) -> Estimate:
    """From the draws, oldest first, and the scores of the boxes in each image that waits.

    The interval is the beta-binomial prediction, with Jeffreys' prior, for the boxes that wait. Those are no longer
    what the draws were taken from: the queue removes the worst, the grid the best, and learning changes the rest. So
    it also covers the share moved by as much as the mean score has moved.
    """
    table, weights = np.reshape(outcomes, (-1, 4)), 0.5 ** (np.arange(len(outcomes))[::-1] / HALF_LIFE)
    (boxes, right, scores, objects), counts = (weights @ table).tolist(), np.array([len(each) for each in waiting])
    found = right / objects if objects else None
    if not boxes or not counts.any():
        return Estimate(None, 0.0, 1.0, found)
    share, tail = right / boxes, (1 - CONFIDENCE) / 2
    moved = np.clip(share + np.concatenate(waiting).mean() - scores / boxes, 0, 1)
    ends, seen, left = np.sort([share, moved]), _independent(table[:, 0], weights), ceil(_independent(counts, 1))
    low, high = betabinom.ppf([tail, 1 - tail], left, seen * ends + 0.5, seen * (1 - ends) + 0.5) / left
    return Estimate(share, float(min(low, share)), float(max(high, share)), found)


def _independent(counts: Floats, weights: Floats | float) -> float:
    """How many independent boxes some images with these counts of boxes are worth, by Kish's design effect."""
    return float((counts * weights).sum() / (1 + CORRELATION * (np.average(counts, weights=counts * weights) - 1)))


def _outcomes(draws: Sequence[tuple[Act, ReviewImage]], name: str, label: int) -> Iterator[Outcome]:
    """Judged by the person's boxes as they now stand, oldest draw first."""
    for act, image in draws:
        if name in act.notes[DRAW] and label in image.found.corrected:
            own, rows = image.found.boxes, np.reshape(act.notes[DRAW][name], (-1, 5))
            objects = own.xyxy[own.labels == label]
            if len(rows) or len(objects):
                yield Outcome(len(rows), int(hits(iou(rows[:, :4], objects)).sum()), rows[:, 4].sum(), len(objects))
