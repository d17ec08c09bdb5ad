"""From the scores of an image's candidates to its objects. Boxes are in shares of the image's sides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from tagbox.data.arrays import Floats, Ints
from tagbox.data.geometry import area, intersection

MAX_IOU, MAX_INSIDE = 0.3, 0.8
"""A box that overlaps a better one by more, or lies in or around it, is the same object."""
DILUTION = 0.5
MOST_OBJECTS = 60
REACH = 10.0
"""How far below the best score candidates are still considered."""
SAME_BOX = 0.45
ODDS = {"bias": -1.2, "behind": -0.15, "strength": 0.4, "likeness": 1.0, "size gap": -0.4, "crowding": 1.3}
"""The log odds that a box after the first is one more object."""
KEEP = 0.3
"""The probability above which keeping a box raises the expected F1: about half of the F1 to be had."""
CERTAINTY = {"bias": 1.2, "first": 0.95, "odds": 0.35, "score": 0.4}
"""The log odds that a box is right, by logistic regression on the benchmark sets."""


class Scene(NamedTuple):
    """An image's candidates."""

    xyxy: Floats
    features: Floats


class Habits(NamedTuple):
    """What is usual in a class's images: the best box's score, and the log of how many boxes come near it."""

    score: float
    crowding: float


class Objects(NamedTuple):
    """Candidates that are apart from each other, best first, and how likely each is one more object."""

    rows: Ints
    chances: Floats

    def above(self, chance: float) -> "Objects":
        """The first, and those at least this likely."""
        likely = self.chances >= chance
        return Objects(self.rows[likely], self.chances[likely])


def overlaps(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """For each pair of boxes, the intersection over their union and over the smaller one."""
    shared, first, second = intersection(a, b), area(a)[:, None] + 1e-12, area(b) + 1e-12
    return shared / (first + second - shared), shared / np.minimum(first, second)


def inherited(xyxy: Floats, scores: Floats) -> Floats:
    """Each box's score, or if better that of a box inside it, less `DILUTION` times the log of their areas' ratio.

    A model of tags favours an object's most telling part. That part speaks for the whole object too.
    """
    areas = area(xyxy) + 1e-9
    holds = intersection(xyxy, xyxy) > MAX_INSIDE * areas
    diluted = scores - DILUTION * np.maximum(np.log(areas)[:, None] - np.log(areas), 0)
    return np.asarray(np.maximum(np.where(holds, diluted, -np.inf).max(1), scores))


def distinct(xyxy: Floats, scores: Floats) -> Ints:
    """The best box of each object, best first."""
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= scores[order[0]] - REACH]
    ious, insides = overlaps(xyxy[order], xyxy[order])
    clashes, alive, found = (ious > MAX_IOU) | (insides > MAX_INSIDE), np.ones(len(order), bool), []
    for rank in range(len(order)):
        if alive[rank]:
            found.append(rank)
            alive &= ~clashes[rank]
    return np.asarray(order[found[:MOST_OBJECTS]])


def habits(rankings: Sequence[Floats]) -> Habits:
    """From the scores of the `distinct` boxes in each image."""
    crowds = [np.log(np.exp(np.minimum(scores - scores[0] + 2, 0)).sum()) for scores in rankings]
    return Habits(float(np.median([scores[0] for scores in rankings])), float(np.mean(crowds)))


def traits(scene: Scene, scores: Floats, index: Ints, usual: Habits) -> dict[str, Floats | float]:
    """The terms of `ODDS`. Objects of one class in one image tend to look alike and to be of a size."""
    sizes = np.log(area(scene.xyxy[index]) + 1e-7)
    return {
        "bias": 1.0,
        "behind": scores[index[0]] - scores[index],
        "strength": scores[index] - usual.score,
        "likeness": scene.features[index] @ scene.features[index[0]],
        "size gap": np.abs(sizes - sizes[0]),
        "crowding": usual.crowding,
    }


def objects(scene: Scene, scores: Floats, index: Ints, usual: Habits) -> Objects:
    """Judge the `distinct` boxes. The image has the tag, so the first is an object."""
    chances = expit(sum(ODDS[name] * value for name, value in traits(scene, scores, index, usual).items()))
    return Objects(index, np.r_[1.0, chances[1:]])


def certainty(scores: Floats, chosen: Objects) -> Floats:
    """How likely each box is to overlap an object of the class by half or more, if the image's tag is right."""
    odds = np.r_[CERTAINTY["first"], CERTAINTY["odds"] * logit(chosen.chances[1:].clip(1e-4, 1 - 1e-4))]
    return np.asarray(expit(CERTAINTY["bias"] + odds + CERTAINTY["score"] * scores[chosen.rows]))


def averaged(xyxy: Floats, scores: Floats, index: Ints) -> Floats:
    """Each chosen box averaged with those that nearly coincide with it, the better ones counting more."""
    weights = (overlaps(xyxy[index], xyxy)[0] > SAME_BOX) * np.exp(np.minimum(scores - scores[index, None], 0))
    weights[np.arange(len(index)), index] = 1
    return np.asarray(weights @ xyxy / weights.sum(1, keepdims=True))


def claims(xyxy: Floats, scores: Floats) -> Floats:
    """For the scores of each class (rows), the chance that each box is its best object."""
    masses = np.exp(scores - scores.max(1, keepdims=True))
    return np.asarray(masses / masses.sum(1, keepdims=True) @ (overlaps(xyxy, xyxy)[0] > 0.5))
