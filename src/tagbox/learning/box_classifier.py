"""A linear classifier of candidates, taught by the boxes that are chosen so far."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagbox.data.arrays import Floats, Ints
from tagbox.learning.choosing import Objects, Scene, overlaps
from tagbox.learning.folds import Folds
from tagbox.learning.logistic import fit_logistic

MOST_OBJECTS = 8
NEAR_MISSES, ELSEWHERE = 6, 3
CLEARLY_WORSE = 6.0
"""A box apart from the chosen ones may be one more object, unless it scores this much less."""
DRAWN_WEIGHT = 3.0


class Lesson(NamedTuple):
    """Some of an image's candidates, whether each is the object, and how much it counts."""

    image: int
    rows: Ints
    targets: Floats
    weights: Floats


def guessed_lesson(image: int, scene: Scene, scores: Floats, chosen: Objects) -> Lesson:
    """The chosen boxes against the best of their parts and surroundings, which is what teaches extent."""
    index, chances = chosen.rows[:MOST_OBJECTS], chosen.chances[:MOST_OBJECTS]
    ious, insides = (values.max(0) for values in overlaps(scene.xyxy[chosen.rows], scene.xyxy))
    order = np.argsort(-scores, kind="stable")
    near = order[((ious < 0.4) & (insides > 0.6))[order]][:NEAR_MISSES]
    far = np.flatnonzero((insides < 0.3) & (scores < scores.max() - CLEARLY_WORSE))[:ELSEWHERE]
    return _lesson(image, index, chances / chances.sum(), np.r_[near, far], 1 / NEAR_MISSES)


def drawn_lesson(image: int, scene: Scene, scores: Floats, drawn: Floats) -> Lesson:
    """The candidates that match the user's boxes against the best of all that do not."""
    ious = overlaps(drawn, scene.xyxy)[0]
    index = np.unique(ious.argmax(1)[ious.max(1) >= 0.4])
    order = np.argsort(-scores, kind="stable")
    wrong = order[ious.max(0)[order] < 0.4][: 2 * NEAR_MISSES]
    weights = np.full(len(index), DRAWN_WEIGHT / np.sqrt(max(len(index), 1)))
    return _lesson(image, index, weights, wrong, DRAWN_WEIGHT / NEAR_MISSES)


def negative_lesson(image: int, rows: Ints, weight: float) -> Lesson:
    """Candidates of an image that lacks the tag, which together count `weight`."""
    return _lesson(image, np.zeros(0, np.int64), np.zeros(0), rows, weight / len(rows))


def fit_box_classifier(scenes: Sequence[Scene], lessons: Sequence[Lesson], folds: Folds, cost: float) -> Floats:
    """A column of weights for each fold."""
    features = np.vstack([scenes[lesson.image].features[lesson.rows] for lesson in lessons])
    costs = np.vstack([lesson.weights[:, None] * folds.sees[lesson.image] for lesson in lessons]) * cost
    targets = np.concatenate([lesson.targets for lesson in lessons])
    return fit_logistic(features, targets.astype(np.float32), costs.astype(np.float32))


def _lesson(image: int, right: Ints, weights: Floats, wrong: Ints, wrong_weight: float) -> Lesson:
    targets = np.r_[np.ones(len(right)), np.zeros(len(wrong))]
    return Lesson(image, np.r_[right, wrong], targets, np.r_[weights, np.full(len(wrong), wrong_weight)])
