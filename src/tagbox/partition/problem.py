"""Lampert's objective on explicit features, and its convex step: one SVM a part, each against the context."""

from dataclasses import dataclass

import numpy as np

from tagbox.core.arrays import Floats, Ints
from tagbox.core.kernels import kernel

MAX_PASSES = 2000


@dataclass(frozen=True, eq=False)
class Problem:
    """What to split. A model is an array of weights, a row a part; there is no bias.

    Attributes:
        rows: float32 features of the data, then of the context.
        count: How many rows are data.
        parts: K.
        costs: The factor C on the loss of a data row, and on that of a context row.
        squared: Whether the hinge loss is squared.
    """

    rows: Floats
    count: int
    parts: int
    costs: tuple[float, float]
    squared: bool

    @property
    def data(self) -> Floats:
        """The rows to split."""
        return self.rows[: self.count]

    @property
    def context(self) -> Floats:
        """The rows to separate them from."""
        return self.rows[self.count :]

    def loss(self, violations: Floats) -> Floats:
        """The hinge loss, or its square, of each violation of the margin."""
        return np.asarray(np.maximum(violations.astype(np.float64), 0) ** (2 if self.squared else 1))

    def scores(self, weights: Floats) -> Floats:
        """The score of each point (columns) for each part (rows)."""
        return weights @ self.data.T

    def assign(self, weights: Floats) -> Ints:
        """Each point's best part (equation 3)."""
        labels: Ints = self.scores(weights).argmax(axis=0)
        return labels

    def members(self, labels: Ints) -> Floats:
        """1 where a point (column) belongs to a part (row), else 0."""
        return np.equal.outer(np.arange(self.parts), labels).astype(np.float64)

    def separations(self, weights: Floats, labels: Ints) -> Floats:
        """How well each part's function separates it from the context (equation 1)."""
        inside = (self.members(labels) * self.loss(1 - self.scores(weights))).sum(axis=1)
        outside = self.loss(1 + weights @ self.context.T).sum(axis=1)
        norms = np.square(weights, dtype=np.float64).sum(axis=1)
        separations: Floats = -norms / 2 - self.costs[0] * inside - self.costs[1] * outside
        return separations

    def objective(self, weights: Floats, labels: Ints) -> float:
        """An upper bound on the objective J, which is tight for the labels that `assign` gives."""
        return -float(self.separations(weights, labels).sum())

    def sample(self, most: int, rng: np.random.Generator) -> Problem:
        """A problem with at most `most` rows of each kind and about the same objective."""
        if max(self.count, len(self.context)) <= most:
            return self
        data, context = sample_rows(self.data, most, rng), sample_rows(self.context, most, rng)
        costs = self.costs[0] * self.count / len(data), self.costs[1] * len(self.context) / len(context)
        return Problem(np.vstack([data, context]), len(data), self.parts, costs, self.squared)


def margins(scores: Floats) -> Floats:
    """How far the best score of each column is above the second best."""
    gaps: Floats = np.ptp(np.sort(scores, axis=0)[-2:], axis=0)
    return gaps


def sample_rows(rows: Floats, most: int, rng: np.random.Generator) -> Floats:
    """All the rows, or `most` of them at random."""
    return rows if len(rows) <= most else rows[rng.choice(len(rows), most, replace=False)]


class PartSVMs:
    """The parts' SVMs, solved by dual coordinate descent. Each call starts from the one before."""

    def __init__(self, problem: Problem, tolerance: float, rng: np.random.Generator) -> None:
        self.problem, self.tolerance, self.rng = problem, tolerance, rng
        self.norms = np.einsum("ij,ij->i", problem.rows, problem.rows)
        self.duals = np.zeros((problem.parts, len(problem.rows)))
        self.weights = np.zeros((problem.parts, problem.rows.shape[1]), np.float32)

    def solve(self, members: Floats) -> Floats:
        """The best weights when each point counts for each part by its share in `members` (equation 2's maxima)."""
        problem = self.problem
        outside = np.full(len(problem.context), problem.costs[1])
        for shares, duals, weights in zip(members, self.duals, self.weights, strict=True):
            costs = np.concatenate([problem.costs[0] * shares, outside])
            for _ in range(MAX_PASSES):
                order = self.rng.permutation(np.flatnonzero((costs > 0) | (duals > 0)))
                gap = _sweep(problem.rows, self.norms, problem.count, costs, problem.squared, order, duals, weights)
                if gap <= self.tolerance:
                    break
        return self.weights.copy()


@kernel
def dot(a: Floats, b: Floats) -> float:
    """The inner product of two float32 vectors."""
    total = np.float32(0)
    for j in range(len(a)):
        total += a[j] * b[j]
    return float(total)


@kernel
def add(target: Floats, amount: float, row: Floats) -> None:
    """Add a multiple of one float32 vector to another."""
    factor = np.float32(amount)
    for j in range(len(row)):
        target[j] += factor * row[j]


@kernel
def _sweep(
    rows: Floats, norms: Floats, count: int, costs: Floats, squared: bool, order: Ints, duals: Floats, weights: Floats
) -> float:
    """Optimise each dual in `order`. Returns the duality gap that was met on the way, relative to the objective."""
    gap, losses = 0.0, 0.0
    for i in order:
        sign, cost, old, new = 1.0 if i < count else -1.0, costs[i], duals[i], 0.0
        if cost > 0:
            violation = 1 - sign * dot(weights, rows[i])
            loss = cost * max(violation, 0.0) * (violation if squared else 1.0)
            losses += loss
            if squared:
                new = max(0.0, 2 * cost * (violation + old * norms[i]) / (1 + 2 * cost * norms[i]))
                gap += loss - old * violation + old * old / (4 * cost)
            else:
                new = min(max(0.0, old + violation / max(norms[i], 1e-30)), cost)
                gap += loss - old * violation if old <= cost else np.inf
        else:
            gap = np.inf  # The row has left the part, so its dual was not feasible.
        if new != old:
            duals[i] = new
            add(weights, sign * (new - old), rows[i])
    return gap / (losses + dot(weights, weights) / 2)
