"""A linear SVM whose constraints share slacks in groups, solved in the dual."""

import numpy as np
from scipy import sparse

from tagbox.data.arrays import Floats, Ints
from tagbox.data.kernels import kernel

MAX_PASSES = 500


def solve_svm(
    rows: sparse.csr_array, margins: Floats, groups: Ints, costs: Floats, duals: Floats, tolerance: float = 0.01
) -> Floats:
    """Minimise `|w|^2 / 2 + sum_g costs[g] * max(0, max_{i in g} margins[i] - rows[i] @ w)` and return `w`.

    `duals` holds a feasible start, a value a row (zeros will do), and is updated in place for the next call.
    """
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(len(costs) + 1))
    weights: Floats = np.asarray(rows.T @ duals, np.float64)
    _ascend((rows.indptr, rows.indices, rows.data), margins, order, starts, costs, duals, weights, tolerance)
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
def _ascend(
    rows: Csr, margins: Floats, order: Ints, starts: Ints, costs: Floats, duals: Floats, weights: Floats, tol: float
) -> None:
    """In each group, move dual mass from its least violated constraint to its most violated one."""
    scratch = np.zeros_like(weights)
    visits = np.arange(len(costs))
    state = 1
    for _ in range(MAX_PASSES):
        for k in range(len(visits) - 1, 0, -1):  # A fixed shuffle: the same result on any thread.
            state = state * 48271 % 2147483647
            visits[k], visits[state % (k + 1)] = visits[state % (k + 1)], visits[k]
        worst = 0.0
        for group in visits:
            members = order[starts[group] : starts[group + 1]]
            unused = costs[group] - duals[members].sum()
            up, high, down, low = SLACK, 0.0, SLACK, 0.0 if unused > 1e-12 else np.inf
            for row in members:
                violation = margins[row] - _dot(rows, row, weights)
                if violation > high:
                    up, high = row, violation
                if violation < low and duals[row] > 0:
                    down, low = row, violation
            if high - low <= 0:
                continue
            worst = max(worst, high - low)
            _add(rows, up, 1.0, scratch)
            _add(rows, down, -1.0, scratch)
            curvature = _dot(rows, up, scratch) - _dot(rows, down, scratch)
            _add(rows, down, 1.0, scratch)
            _add(rows, up, -1.0, scratch)
            amount = min((high - low) / max(curvature, 1e-12), unused if down == SLACK else duals[down])
            for row, change in ((up, amount), (down, -amount)):
                if row != SLACK:
                    duals[row] += change
                    _add(rows, row, change, weights)
        if worst < tol:
            break
