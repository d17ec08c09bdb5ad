import numpy as np
import pytest
from sklearn.svm import LinearSVC

from tagbox.partition.problem import PartSVMs, Problem


def make_problem(squared, count=30, others=20):
    rows = np.random.default_rng(0).normal(size=(count + others, 5)).astype(np.float32)
    rows[count:] += 1
    return Problem(rows, count, 2, (0.7, 0.4), squared)


@pytest.mark.parametrize("squared", [True, False])
def test_the_convex_step_matches_liblinear_from_any_warm_start(squared):
    problem, rng = make_problem(squared), np.random.default_rng(1)
    machines = PartSVMs(problem, 1e-8, rng)
    signs = np.repeat([1, -1], (30, 20))
    for members in (problem.members(rng.integers(2, size=30)), rng.dirichlet((1, 1), 30).T, np.eye(2, 30)):
        for shares, weights in zip(members, machines.solve(members), strict=True):
            costs = np.concatenate([0.7 * shares, np.full(20, 0.4)])
            oracle = LinearSVC(loss="squared_hinge" if squared else "hinge", fit_intercept=False, tol=1e-8)
            oracle.set_params(max_iter=10**6).fit(problem.rows[costs > 0], signs[costs > 0], costs[costs > 0])
            np.testing.assert_allclose(weights, oracle.coef_[0], atol=2e-3)


def test_equation_one_by_hand():
    problem = Problem(np.array([[1.0], [-0.25], [0.5]], np.float32), 2, 2, (1.0, 3.0), True)
    weights = np.array([[2.0], [-2.0]], np.float32)
    assert problem.assign(weights).tolist() == [0, 1]
    assert problem.separations(weights, np.array([0, 1])).tolist() == [-2 - 0 - 3 * 2**2, -2 - 0.5**2 - 0]


def test_a_sample_has_about_the_same_objective():
    problem = make_problem(True, 4000, 3000)
    sample = problem.sample(1000, np.random.default_rng(0))
    weights = np.eye(2, 5, dtype=np.float32) / 2
    assert len(sample.rows) == 2000
    assert sample.objective(weights, sample.assign(weights)) == pytest.approx(
        problem.objective(weights, problem.assign(weights)), rel=0.06
    )
