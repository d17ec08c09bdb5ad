"""The latent learner for candidates that can be listed: each image is a bag of them, and only the bag has a tag.

It is the latent SVM of Ries et al. made smooth: the maximum over boxes becomes a log-sum-exp, so that several
objects can share a tag, and the hinge becomes a log loss, so that an image's score is a probability.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats, Mask
from tagbox.learning.alternation import Solution, alternate
from tagbox.learning.logistic import apply, log_loss, minimise, penalty

STEPS = 8
"""The steps of L-BFGS in each round. The next round goes on from there."""


def bag_score(scores: Floats, priors: Floats) -> Floats:
    """An image's logit from those of its candidates (rows), for each model."""
    return np.asarray(np.logaddexp.reduce(scores.T + priors, axis=-1) - np.logaddexp.reduce(priors))


def fit_bags(
    features: Sequence[Floats],
    priors: Sequence[Floats],
    tagged: Mask,
    costs: Floats,
    rounds: int,
    hints: Floats | float = 0,
) -> Solution[Floats, Floats]:
    """Minimise `|w|^2 / 2 + sum_i costs[i] * log_loss(bag_score_i)` by CCCP, for each column of `costs`.

    The latent value is how each tagged image shares its tag among its candidates. It starts at the priors
    plus `hints`, which has a row for each candidate and a column for each model.
    """
    bags = _Bags(features, priors, tagged, costs)
    first = bags.pool(apply(bags.weights, bags.features) + hints)[1]
    return alternate(first, solve=bags.solve, infer=bags.infer, objective=bags.objective, rounds=rounds)


class _Bags:
    def __init__(self, features: Sequence[Floats], priors: Sequence[Floats], tagged: Mask, costs: Floats) -> None:
        self.features, self.tagged, self.costs = np.vstack(features), tagged[:, None], costs
        self.sizes = np.array([len(prior) for prior in priors])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.priors = np.concatenate([prior - np.logaddexp.reduce(prior) for prior in priors])[:, None]
        self.weights: Floats = np.zeros((self.features.shape[1] + 1, costs.shape[1]), np.float32)

    def infer(self, weights: Floats) -> Floats:
        return self.pool(apply(weights, self.features))[1]

    def objective(self, weights: Floats, _: Floats) -> float:
        totals = self.pool(apply(weights, self.features))[0]
        return penalty(weights) + log_loss(totals, self.tagged.astype(np.float32), self.costs)[0]

    def solve(self, fixed: Floats) -> Floats:
        """A tagged bag's score is replaced by its tangent at `fixed`, which makes the loss convex."""
        offsets = np.add.reduceat(fixed * (self.priors - np.log(fixed + 1e-30)), self.starts)
        is_fixed = self._spread(self.tagged)

        def loss(scores: Floats) -> tuple[float, Floats]:
            totals, shares = self.pool(scores)
            totals = np.where(self.tagged, np.add.reduceat(fixed * scores, self.starts) + offsets, totals)
            value, slopes = log_loss(totals, self.tagged.astype(np.float32), self.costs)
            return value, np.where(is_fixed, fixed, shares) * self._spread(slopes)

        self.weights = minimise(self.features, loss, self.weights, STEPS)
        return self.weights

    def pool(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each bag's log-sum-exp, and each candidate's share of it."""
        scores = scores + self.priors
        peaks = np.maximum.reduceat(scores, self.starts)
        masses = np.exp(scores - self._spread(peaks))
        sums = np.add.reduceat(masses, self.starts)
        return peaks + np.log(sums), masses / self._spread(sums)

    def _spread(self, by_bag: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(by_bag, self.sizes, axis=0)
