"""Lampert's three ways to minimise the objective J, and the restarts around them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
from scipy.special import softmax
from sklearn.cluster import kmeans_plusplus

from tagbox import progress
from tagbox.core.arrays import Floats, Ints
from tagbox.core.kernels import kernel
from tagbox.errors import InputError
from tagbox.learning.alternation import Solution, alternate
from tagbox.partition.problem import PartSVMs, Problem, add, dot, margins

SEARCH_ROWS = 4000
"""Restarts see at most this many rows of data, and of context. The winner is then refined on all rows."""
TOLERANCE = 1e-4
TEMPERATURES = np.geomspace(1.0, 0.1, 16)
SGD_STEPS = 30_000
SGD_LEAST_EPOCHS = 5

Split = Solution[Floats, Ints]
Solver = Callable[[Problem, Ints, int, np.random.Generator], Split]
"""Given the labels to start from and the most rounds, a local minimum of J."""


def cccp(problem: Problem, labels: Ints, rounds: int, rng: np.random.Generator) -> Split:
    """Alternate between training each part's SVM and moving each point to its best part."""
    machines = PartSVMs(problem, TOLERANCE, rng)
    return alternate(
        labels,
        solve=lambda labels: machines.solve(problem.members(labels)),
        infer=problem.assign,
        objective=problem.objective,
        rounds=rounds,
        tolerance=TOLERANCE,
    )


def anneal(problem: Problem, labels: Ints, rounds: int, rng: np.random.Generator) -> Split:
    """Soften J's maximum to a Gibbs distribution that shares each point among the parts, cool it, and end in CCCP.

    Temperatures are in units of the median margin. So one schedule fits every C and kernel,
    and two parts that are about to merge cool faster.
    """
    # The plain hinge puts a point on the margin of every part that has a share of it, which hides the best one.
    machines = PartSVMs(replace(problem, squared=True), 10 * TOLERANCE, rng)
    weights = machines.solve(problem.members(labels))
    for temperature in TEMPERATURES:
        scores = problem.scores(weights).astype(np.float64)
        shares = softmax(scores / (temperature * np.median(margins(scores)) + 1e-12), axis=0)
        weights = machines.solve(np.where(shares > 1e-6, shares, 0))
    return cccp(problem, problem.assign(weights), rounds, rng)


def descend(problem: Problem, labels: Ints, rounds: int, rng: np.random.Generator) -> Split:
    """Stochastic gradient descent on J. The first epoch keeps the given labels, which tells the parts apart."""
    size = len(problem.rows)
    weights = np.zeros((problem.parts, problem.rows.shape[1]), np.float32)
    costs = problem.costs[0] * size, problem.costs[1] * size
    objectives = []
    for epoch in range(min(rounds, max(SGD_STEPS // size, SGD_LEAST_EPOCHS))):
        held = np.full(problem.count, -1) if epoch else labels
        _epoch(problem.rows, held, costs, problem.squared, rng.permutation(size), epoch * size, weights)
        labels = problem.assign(weights)
        objectives.append(problem.objective(weights, labels))
    return Solution(weights, labels, objectives)


SOLVERS: dict[str, tuple[Solver, ...]] = {
    "auto": (cccp, cccp, anneal),
    "cccp": (cccp,),
    "annealing": (anneal,),
    "sgd": (descend,),
}
"""What the restarts use in turn."""


def best_split(problem: Problem, solver: str, restarts: int, rounds: int, rng: np.random.Generator) -> Split:
    """Of the restarts that leave no part empty, the one with the lowest J."""
    sample = problem.sample(max(SEARCH_ROWS, problem.parts), rng)
    starts = progress.track(islice(_starts(sample, rng), restarts), "Trying splits", restarts)
    splits = [solve(sample, labels, rounds, rng) for labels, solve in zip(starts, cycle(SOLVERS[solver]))]
    refine = descend if solver == "sgd" else cccp  # Annealing again would forget the split.
    for split in sorted(filter(_is_whole, splits), key=lambda split: split.objectives[-1]):
        if sample is not problem:
            split = refine(problem, problem.assign(split.model), rounds, rng)
        if _is_whole(split):
            return split
    raise InputError(
        f"Every split into {problem.parts} parts that was tried left a part empty: the data does not divide that far "
        "against this context. Ask for fewer parts, or try another context or the rbf kernel."
    )


def _is_whole(split: Split) -> bool:
    return len(np.unique(split.latent)) == len(split.model)


def _starts(problem: Problem, rng: np.random.Generator) -> Iterator[Ints]:
    """First labels: in turn around far-apart seeds, around random seeds (which gives more even parts), and random."""
    while True:
        far_apart, _ = kmeans_plusplus(problem.data, problem.parts, random_state=int(rng.integers(2**31)))
        for seeds in (far_apart, rng.choice(problem.data, problem.parts, replace=False)):
            yield (problem.data @ seeds.T - np.square(seeds).sum(axis=1) / 2).argmax(axis=1)
        yield rng.permutation(problem.count) % problem.parts


@kernel
def _epoch(
    rows: Floats, held: Ints, costs: tuple[float, float], squared: bool, order: Ints, steps: int, weights: Floats
) -> None:
    """A step of size 1 / t for each row. A data row moves its `held` part, or else its best; context moves all."""
    for i in order:
        steps += 1
        weights *= np.float32(1 - 1 / steps)
        if i >= len(held):
            for part in weights:
                _step(part, rows[i], -1.0, costs[1] / steps, squared)
            continue
        best, top = held[i], -np.inf
        for k in range(len(weights) if best < 0 else 0):
            score = dot(weights[k], rows[i])
            if score > top:
                best, top = k, score
        _step(weights[best], rows[i], 1.0, costs[0] / steps, squared)


@kernel
def _step(weights: Floats, row: Floats, sign: float, rate: float, squared: bool) -> None:
    """Follow one row's gradient, but not past its margin, so that the large early steps are safe."""
    violation = 1 - sign * dot(weights, row)
    if violation > 0:
        amount = rate * (2 * violation if squared else 1.0)
        add(weights, sign * min(amount, violation / max(dot(row, row), 1e-30)), row)
