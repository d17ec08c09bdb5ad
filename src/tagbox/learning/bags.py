"""The latent learner for candidates that can be listed: each image is a bag of them, and only the bag has a tag.

It is the latent SVM of Ries et al. made smooth: the maximum over boxes becomes a log-sum-exp, so that several
objects can share a tag, and the hinge becomes a log loss, so that an image's score is a probability.
"""

from collections.abc import Sequence

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.kernels import kernel
from tagbox.learning.alternation import Solution, alternate
from tagbox.learning.logistic import NEGLIGIBLE, add_row, apply, cross_entropy, minimise, penalty, row_score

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
    first = bags.shares(bags.priors[:, None] + np.zeros_like(costs[0]) + hints)
    return alternate(first, solve=bags.solve, infer=bags.infer, objective=bags.objective, rounds=rounds)


class _Bags:
    def __init__(self, features: Sequence[Floats], priors: Sequence[Floats], tagged: Mask, costs: Floats) -> None:
        self.features, self.tagged, self.costs = np.vstack(features, dtype=np.float32), tagged, costs
        self.sizes = np.array([len(prior) for prior in priors])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.priors = np.concatenate([prior - np.logaddexp.reduce(prior) for prior in priors], dtype=np.float32)
        self.weights: Floats = np.zeros((self.features.shape[1] + 1, costs.shape[1]), np.float32)

    def infer(self, weights: Floats) -> Floats:
        return self.shares(apply(weights, self.features) + self.priors[:, None])

    def objective(self, weights: Floats, _: Floats) -> float:
        return penalty(weights) + self._loss(np.ascontiguousarray(weights.T), self.costs)[0]

    def solve(self, fixed: Floats) -> Floats:
        """A tagged bag's score is replaced by its tangent at `fixed`, a mean row's, which makes the loss convex."""
        spans = [slice(start, start + size) for start, size in zip(self.starts, self.sizes, strict=True)]
        means = np.array([fixed[spans[bag]].T @ self.features[spans[bag]] for bag in np.flatnonzero(self.tagged)])
        offsets = np.add.reduceat(fixed * (self.priors[:, None] - np.log(fixed + 1e-30)), self.starts)[self.tagged]
        untagged_costs = self.costs * ~self.tagged[:, None]

        def loss(weights: Floats) -> tuple[float, Floats]:
            value, gradient = self._loss(weights, untagged_costs)
            return value + _add_tangents(weights, gradient, means, offsets, self.costs[self.tagged]), gradient

        self.weights = minimise(loss, self.weights, STEPS)
        return self.weights

    def shares(self, scores: Floats) -> Floats:
        """Each candidate's share of its bag's sum of exponentials."""
        masses = np.exp(scores - np.repeat(np.maximum.reduceat(scores, self.starts), self.sizes, axis=0))
        return np.asarray(masses / np.repeat(np.add.reduceat(masses, self.starts), self.sizes, axis=0), np.float32)

    def _loss(self, weights: Floats, costs: Floats) -> tuple[float, Floats]:
        return _bag_loss(weights, self.features, self.priors, self.starts, self.sizes, self.tagged, costs)


@kernel
def _bag_loss(
    weights: Floats, features: Floats, priors: Floats, starts: Ints, sizes: Ints, tagged: Mask, costs: Floats
) -> tuple[float, Floats]:
    value, gradient, masses = 0.0, np.zeros_like(weights), np.empty(sizes.max(), np.float32)
    for bag in range(len(starts)):
        start, size = starts[bag], sizes[bag]
        for model in range(len(weights)):
            cost = float(costs[bag, model])
            if cost != 0:
                for row in range(size):
                    masses[row] = row_score(weights[model], features[start + row]) + priors[start + row]
                peak, total = masses[:size].max(), 0.0
                for row in range(size):
                    masses[row] = np.exp(masses[row] - peak)
                    total += masses[row]
                loss, slope = cross_entropy(peak + np.log(total), 1.0 if tagged[bag] else 0.0)
                value += cost * loss
                for row in range(size):
                    share = slope * masses[row] / total
                    if abs(share) > NEGLIGIBLE:
                        add_row(gradient[model], features[start + row], cost * share)
    return value, gradient


@kernel
def _add_tangents(weights: Floats, gradient: Floats, means: Floats, offsets: Floats, costs: Floats) -> float:
    """The loss of tagged bags, from their (bags, models, features) means. Its gradient is added to `gradient`."""
    value = 0.0
    for bag, model in np.ndindex(len(costs), len(weights)):
        row, cost = means[bag, model], float(costs[bag, model])
        loss, slope = cross_entropy(float(row_score(weights[model], row) + offsets[bag, model]), 1.0)
        value += cost * loss
        add_row(gradient[model], row, cost * slope)
    return value
