"""How good each class's unreviewed boxes are, from how the random draws fared before they were corrected."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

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
    """Of one class in one random draw: the boxes that were proposed, the right ones, and the person's."""

    boxes: int
    right: int
    objects: int


class ClassProgress(NamedTuple):
    """How far the review of a class is.

    Attributes:
        reviewed: The images in which it has been settled,
        total: and those together with the ones that wait.
        draws: The random draws that had a box or an object of the class.
        share: Of the unreviewed boxes, how many are right. None until a draw has had one.
        low: The lower end of an interval that holds the true share 9 times in 10,
        high: and its upper end.
        found: Of the objects, how many get a right box.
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
    tallies = {True: Counter[int](), False: Counter[int]()}
    for image in images.values():
        for label in image.subjects:
            tallies[label in image.open][label] += 1
    firsts = {act.digest: act for act in reversed(acts) if DRAW in act.notes and act.digest in images}
    draws = [(act.notes[DRAW], images[act.digest]) for act in acts if firsts.get(act.digest) is act]
    return [
        _progress(name, tallies[False][k], tallies[True][k], list(_outcomes(draws, name, k)))
        for k, name in enumerate(classes)
    ]


def estimate(outcomes: Sequence[Outcome]) -> tuple[float | None, float, float]:
    """The share of right boxes, and Jeffreys' interval for as many independent boxes as the draws are worth."""
    boxes, right, _ = _weighed(outcomes).T
    if not boxes.any():
        return None, 0.0, 1.0
    counts = np.array([outcome.boxes for outcome in outcomes])
    worth = boxes.sum() / (1 + CORRELATION * (np.average(counts, weights=boxes) - 1))
    share, tail = right.sum() / boxes.sum(), (1 - CONFIDENCE) / 2
    low, high = betaincinv(worth * share + 0.5, worth * (1 - share) + 0.5, [tail, 1 - tail])
    return float(share), float(min(low, share)), float(max(high, share))


def _weighed(outcomes: Sequence[Outcome]) -> Floats:
    ages = np.arange(len(outcomes))[::-1, None]
    return np.asarray(np.reshape(outcomes, (-1, 3)) * 0.5 ** (ages / HALF_LIFE))


def _progress(name: str, reviewed: int, waiting: int, outcomes: Sequence[Outcome]) -> ClassProgress:
    (share, low, high), (_, right, objects) = estimate(outcomes), _weighed(outcomes).sum(0).tolist()
    found = right / objects if objects else None
    good = min(low, found or 0) >= GOOD_ENOUGH
    return ClassProgress(name, reviewed, reviewed + waiting, len(outcomes), share, low, high, found, good)


def _outcomes(draws: Collection[tuple[dict[str, Floats], ReviewImage]], name: str, label: int) -> Iterator[Outcome]:
    """Judged by the person's boxes as they now stand, oldest draw first."""
    for proposed, image in draws:
        if name in proposed and label in image.found.corrected:
            own, xyxy = image.found.boxes, np.reshape(proposed[name], (-1, 5))[:, :4]
            objects = own.xyxy[own.labels == label]
            if len(xyxy) or len(objects):
                yield Outcome(len(xyxy), int(hits(iou(xyxy, objects)).sum()), len(objects))
