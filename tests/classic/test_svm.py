import numpy as np
import pytest
from scipy import optimize, sparse

from tagbox.classic.svm import solve_svm


def problem(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(30, 6)) * (rng.random((30, 6)) < 0.6)
    rows[0], rows[1] = 0, rows[2]  # An empty constraint and a repeated one.
    return rows.astype(np.float32), rng.uniform(-0.5, 2, 30), rng.integers(0, 11, 30), rng.uniform(0.1, 3, 12)


def objective(weights, rows, margins, groups, costs):
    slacks = [max([0, *(margins - rows @ weights)[groups == group]]) for group in range(len(costs))]
    return weights @ weights / 2 + costs @ slacks


def quadratic_programme(rows, margins, groups, costs):
    width = rows.shape[1]
    result = optimize.minimize(
        lambda x: x[:width] @ x[:width] / 2 + costs @ x[width:],
        np.zeros(width + len(costs)),
        jac=lambda x: np.concatenate([x[:width], costs]),
        bounds=[(None, None)] * width + [(0, None)] * len(costs),
        constraints=optimize.LinearConstraint(np.hstack([rows, np.eye(len(costs))[groups]]), margins),
        method="SLSQP",
        tol=1e-10,
    )
    return result.x[:width]


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_a_general_solver(seed):
    rows, *rest = problem(seed)
    weights = solve_svm(sparse.csr_array(rows), *rest, np.zeros(30), tolerance=1e-6)
    np.testing.assert_allclose(weights, quadratic_programme(rows, *rest), atol=2e-3)


def test_the_duals_are_feasible_and_close_the_gap():
    rows, margins, groups, costs = problem(7)
    duals = np.zeros(30)
    weights = solve_svm(sparse.csr_array(rows), margins, groups, costs, duals, tolerance=1e-5)
    assert duals.min() >= 0
    assert (np.bincount(groups, duals, len(costs)) <= costs + 1e-9).all()
    dual_value = duals @ margins - weights @ weights / 2
    assert objective(weights, rows, margins, groups, costs) == pytest.approx(dual_value, rel=1e-3)


def test_a_start_from_another_problem_reaches_the_same_weights():
    rows, margins, groups, costs = problem(8)
    duals = np.zeros(30)
    solve_svm(sparse.csr_array(rows[::-1]), margins, groups, costs, duals)
    warm = solve_svm(sparse.csr_array(rows), margins, groups, costs, duals, tolerance=1e-6)
    np.testing.assert_allclose(warm, quadratic_programme(rows, margins, groups, costs), atol=2e-3)
