"""The training examples that an image gives a classifier of candidates, and that classifier."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Ints
from tagbox.core.geometry import containment, iou
from tagbox.learning.folds import Folded, Folds
from tagbox.learning.logistic import fit_logistic
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.selection import Ranking
from tagbox.pipeline.settings import SelfTrainingSettings


class Examples(NamedTuple):
    """Some of an image's candidates, whether each is the object, and how much it counts."""

    image: int
    rows: Ints
    targets: Floats
    weights: Floats


def guessed_examples(
    image: int, xyxy: Floats, ranking: Ranking, chances: Floats, settings: SelfTrainingSettings
) -> Examples:
    """The likely objects against the best of their parts and surroundings, which is what teaches extent."""
    scores, likely = ranking.scores, chances >= settings.least_chance
    objects, weights = ranking.rows[likely], chances[likely]
    ious, insides = iou(xyxy[objects], xyxy).max(0), containment(xyxy[objects], xyxy).max(0)
    order = np.argsort(-scores, kind="stable")
    near = order[((ious < settings.near_iou) & (insides > settings.near_inside))[order]][: settings.near_misses]
    far = np.flatnonzero((insides < settings.far_inside) & (scores < scores.max() - settings.far_gap))
    wrong = np.r_[near, far[: settings.far_misses]]
    return _examples(image, objects, weights / weights.sum(), wrong, 1 / settings.near_misses)


def corrected_examples(
    image: int, xyxy: Floats, scores: Floats, corrections: Floats, settings: SelfTrainingSettings
) -> Examples:
    """The candidates that match the user's boxes against the best of all that do not."""
    ious, order = iou(corrections, xyxy), np.argsort(-scores, kind="stable")
    right = np.unique(ious.argmax(1)[ious.max(1) >= settings.near_iou])
    wrong = order[ious.max(0)[order] < settings.near_iou][: 2 * settings.near_misses]
    weights = np.full(len(right), settings.correction_weight / np.sqrt(max(len(right), 1)))
    return _examples(image, right, weights, wrong, settings.correction_weight / settings.near_misses)


def negatives(rows: Mapping[int, Ints], weight: float) -> list[Examples]:
    """Candidates of untagged images, by image, which all together count `weight`."""
    return [Examples(i, r, np.zeros(len(r)), np.full(len(r), weight / len(rows) / len(r))) for i, r in rows.items()]


def fit_box_classifier(
    candidates: Sequence[Candidates], examples: Sequence[Examples], folds: Folds, cost: float
) -> Folded:
    """A classifier for each fold."""
    features = np.vstack([candidates[each.image].features[each.rows] for each in examples])
    costs = np.vstack([each.weights[:, None] * folds.sees[each.image] for each in examples]) * cost
    targets = np.concatenate([each.targets for each in examples])
    return Folded(folds, fit_logistic(features, targets.astype(np.float32), costs.astype(np.float32)))


def _examples(image: int, right: Ints, weights: Floats, wrong: Ints, wrong_weight: float) -> Examples:
    rows = np.concatenate([right, wrong])
    targets = np.repeat([1.0, 0.0], [len(right), len(wrong)])
    return Examples(image, rows, targets, np.concatenate([weights, np.full(len(wrong), wrong_weight)]))
