"""A linear SVM whose constraints share slacks in groups, solved in the dual."""

import numpy as np
from scipy import sparse

from tagbox.core.arrays import Floats, Ints
from tagbox.core.kernels import kernel

MAX_SWEEPS = 50
"""Passes over every group. After each, up to `MAX_PASSES` more visit only the groups that are still moving."""
MAX_PASSES = 30


def solve_svm(
    rows: sparse.csr_array, margins: Floats, groups: Ints, costs: Floats, duals: Floats, tolerance: float = 0.01
) -> Floats:
    """Minimise `|w|^2 / 2 + sum_g costs[g] * max(0, max_{i in g} margins[i] - rows[i] @ w)` and return `w`.

    `duals` holds a feasible start, a value a row (zeros will do), and is updated in place for the next call.
    """
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(len(costs) + 1))
    weights: Floats = np.asarray(rows.T @ duals, np.float64)
    # Unsigned indices spare the compiled loops a test for negative ones.
    matrix = rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), rows.data
    _ascend(matrix, margins, order, starts, costs, duals, weights, tolerance)
    return weights


Csr = tuple[Ints, Ints, Floats]
SLACK = -1
"""Stands for a group's empty constraint, `slack >= 0`, which holds the cost that its rows leave unused."""


@kernel
def _dot(rows: Csr, row: int, weights: Floats) -> float:
    starts, columns, values = rows
    total = 0.0
    if row != SLACK:
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * weights[columns[k]]
    return total


@kernel
def _add(rows: Csr, row: int, amount: float, weights: Floats) -> None:
    starts, columns, values = rows
    if row != SLACK:
        for k in range(starts[row], starts[row + 1]):
            weights[columns[k]] += amount * values[k]


@kernel
def _squared_distance(rows: Csr, a: int, b: int, zeros: Floats) -> float:
    """The squared distance between two rows. `zeros` is scratch space, and is left as it was."""
    _add(rows, a, 1.0, zeros)
    _add(rows, b, -1.0, zeros)
    distance = _dot(rows, a, zeros) - _dot(rows, b, zeros)
    _add(rows, b, 1.0, zeros)
    _add(rows, a, -1.0, zeros)
    return distance


@kernel
def _step(
    rows: Csr, margins: Floats, members: Ints, cost: float, duals: Floats, weights: Floats, zeros: Floats, sweep: bool
) -> float:
    """Move dual mass from a group's least violated constraint to its most violated one. Returns their gap.

    Outside a sweep, constraints that hold no mass are passed over.
    """
    unused = cost
    for row in members:
        unused -= duals[row]
    up, high, down, low = SLACK, 0.0, SLACK, 0.0 if unused > 1e-12 else np.inf
    for row in members:
        if sweep or duals[row] > 0:
            violation = margins[row] - _dot(rows, row, weights)
            if violation > high:
                up, high = row, violation
            if violation < low and duals[row] > 0:
                down, low = row, violation
    if high <= low:
        return 0.0
    curvature = max(_squared_distance(rows, up, down, zeros), 1e-12)
    amount = min((high - low) / curvature, unused if down == SLACK else duals[down])
    for row, change in ((up, amount), (down, -amount)):
        if row != SLACK:
            duals[row] += change
            _add(rows, row, change, weights)
    return high - low


@kernel
def _ascend(
    rows: Csr, margins: Floats, order: Ints, starts: Ints, costs: Floats, duals: Floats, weights: Floats, tol: float
) -> None:
    """Coordinate ascent with shrinking, until no group's gap reaches `tol`."""
    zeros, gaps, state = np.zeros_like(weights), np.zeros(len(costs)), 1
    for _ in range(MAX_SWEEPS):
        visits = np.arange(len(costs))
        for count in range(MAX_PASSES):
            for k in range(len(visits) - 1, 0, -1):  # A fixed shuffle: the same result on any thread.
                state = state * 48271 % 2147483647
                visits[k], visits[state % (k + 1)] = visits[state % (k + 1)], visits[k]
            for group in visits:
                members = order[starts[group] : starts[group + 1]]
                gaps[group] = _step(rows, margins, members, costs[group], duals, weights, zeros, count == 0)
            if not (gaps[visits] >= tol).any():
                if count == 0:
                    return
                break
            visits = visits[gaps[visits] > 0]
