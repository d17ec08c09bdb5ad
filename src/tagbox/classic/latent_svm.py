"""The latent SVM of Ries et al. (section 6), for any kind of box search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagbox.classic.svm import solve_svm
from tagbox.core.arrays import Floats, Ints
from tagbox.learning.alternation import Solution, alternate

MAX_CUTS = 30
CUT_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class ChosenBoxes:
    """One box for each example.

    Attributes:
        choices: Which box, a row an example, in whatever terms the search likes.
        features: A row an example, dense or sparse. A bias is a constant column.
        offsets: What each box scores before the model is added: a prior, or zeros.
    """

    choices: Ints
    features: Floats | sparse.csr_array
    offsets: Floats

    def scores(self, weights: Floats) -> Floats:
        """Each box's score under a model."""
        return np.asarray(self.features @ weights + self.offsets)


Search = Callable[[Floats], ChosenBoxes]
"""Given weights, the best-scoring box of each example."""


def fit_latent_svm(
    first: ChosenBoxes, positives: Search, negatives: Search, *, costs: tuple[float, float], rounds: int
) -> Solution[Floats, ChosenBoxes]:
    """Learn weights and the positives' boxes together by CCCP (Algorithm 1), starting from the boxes `first`.

    The objective (equations 10 to 12) is `|w|^2 / 2`, plus `costs[0]` times the hinge loss of each positive's best
    box, plus `costs[1]` times that of each negative image's best box.
    """
    planes = _CuttingPlanes(first, negatives, costs)
    return alternate(first, solve=planes.solve, infer=positives, objective=planes.objective, rounds=rounds)


class _CuttingPlanes:
    """The convex step (section 6.5.1). Constraints from negatives stay valid, so they carry over between rounds."""

    def __init__(self, first: ChosenBoxes, negatives: Search, costs: tuple[float, float]) -> None:
        self.search = negatives
        self.hardest = negatives(np.zeros(first.features.shape[1]))
        self.count = len(first.offsets)
        self.costs = np.repeat(np.array(costs, float), (self.count, len(self.hardest.offsets)))
        self.rows = sparse.csr_array((0, first.features.shape[1]), dtype=np.float32)
        self.margins: Floats = np.zeros(0)
        self.images: Ints = np.zeros(0, np.int64)
        self.duals: Floats = np.zeros(self.count)
        self._add(np.arange(len(self.hardest.offsets)))

    def solve(self, positives: ChosenBoxes) -> Floats:
        """The best weights for fixed positive boxes."""
        fixed = sparse.csr_array(positives.features, dtype=np.float32)
        for _ in range(MAX_CUTS):
            rows = sparse.vstack([fixed, self.rows], format="csr")
            margins = np.concatenate([1 - positives.offsets, self.margins])  # Equation 15.
            groups = np.concatenate([np.arange(self.count), self.count + self.images])
            weights = solve_svm(rows, margins, groups, self.costs, self.duals)
            self.hardest = self.search(weights)
            slacks = np.zeros(len(self.hardest.offsets))
            np.maximum.at(slacks, self.images, self.margins - self.rows @ weights)
            violated = np.flatnonzero(1 + self.hardest.scores(weights) > slacks + CUT_TOLERANCE)
            if not len(violated):
                break
            self._add(violated)
        return weights

    def objective(self, weights: Floats, positives: ChosenBoxes) -> float:
        """The full objective at the weights that `solve` last returned."""
        losses = np.concatenate([1 - positives.scores(weights), 1 + self.hardest.scores(weights)])
        return float(weights @ weights / 2 + self.costs @ np.maximum(losses, 0))

    def _add(self, images: Ints) -> None:
        """Constrain the hardest boxes of these negative images (equation 16)."""
        rows = -sparse.csr_array(self.hardest.features[images], dtype=np.float32)
        self.rows = sparse.vstack([self.rows, rows], format="csr")
        self.margins = np.concatenate([self.margins, 1 + self.hardest.offsets[images]])
        self.images = np.concatenate([self.images, images])
        self.duals = np.concatenate([self.duals, np.zeros(len(images))])
