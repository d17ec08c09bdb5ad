"""A quick latent model of which images show a class, on bags of patches. It only has to rank the negatives."""

from collections.abc import Sequence

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.learning.bags import bag_score, fit_bags
from tagbox.learning.folds import FOLDS
from tagbox.learning.logistic import apply

COST = 1000
ROUNDS = 3


def fit_likeness(positives: Sequence[Floats], negatives: Sequence[Floats]) -> Floats:
    """A model (column) for each fold. The negatives are dealt out in turn, and no model sees its own."""
    bags = [*positives, *negatives]
    tagged = np.arange(len(bags)) < len(positives)
    sees = np.arange(len(negatives))[:, None] % FOLDS != np.arange(FOLDS)
    costs = COST * np.vstack([np.full((len(positives), FOLDS), 1 / len(positives)), sees / len(negatives)])
    mean = np.mean([bag.mean(0) for bag in bags], axis=0)
    priors = [np.zeros(len(bag), np.float32) for bag in bags]
    weights = fit_bags([bag - mean for bag in bags], priors, tagged, costs.astype(np.float32), ROUNDS).model
    return np.vstack([weights[:-1], weights[-1] - mean @ weights[:-1]])


def likeness(models: Floats, bag: Floats, turn: int) -> Floats:
    """Each class's score of the negative that was dealt at `turn`. `models` is (weights, classes, folds)."""
    return bag_score(apply(models[..., turn % FOLDS], bag), np.zeros(len(bag), np.float32))
