import numpy as np
import pytest
from scipy import sparse

from tagbox.classic.latent_svm import ChosenBoxes, fit_latent_svm
from tagbox.classic.svm import solve_svm

COSTS = (0.5, 0.2)


class Bags:
    """Images of eight boxes each, searched exhaustively. In a positive image, box 0 is the object."""

    def __init__(self, count, *, positive, seed, form=np.asarray):
        rng = np.random.default_rng(seed)
        self.features = rng.normal(size=(count, 8, 6)).astype(np.float32) / 2
        self.features[:, 0, 0] += 3 * positive
        self.features[..., -1] = 1
        self.offsets = rng.normal(size=(count, 8)) / 4
        self.form = form

    def pick(self, choices):
        images = np.arange(len(choices))
        return ChosenBoxes(choices, self.form(self.features[images, choices]), self.offsets[images, choices])

    def scores(self, weights):
        return self.features @ weights + self.offsets

    def __call__(self, weights):
        return self.pick(self.scores(weights).argmax(axis=1))


def half_right(positives):
    return positives.pick(np.arange(len(positives.offsets)) % 2)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_cutting_planes_reach_the_optimum_over_all_boxes(form):
    positives, negatives = Bags(20, positive=True, seed=0, form=form), Bags(30, positive=False, seed=1, form=form)
    first = half_right(positives)
    rows = sparse.vstack([sparse.csr_array(first.features), sparse.csr_array(-negatives.features.reshape(-1, 6))])
    margins = np.concatenate([1 - first.offsets, 1 + negatives.offsets.ravel()])
    groups = np.concatenate([np.arange(20), 20 + np.repeat(np.arange(30), 8)])
    exact = solve_svm(rows.tocsr(), margins, groups, np.repeat(COSTS, (20, 30)), np.zeros(260), tolerance=1e-6)
    solution = fit_latent_svm(first, positives, negatives, costs=COSTS, rounds=1)
    np.testing.assert_allclose(solution.model, exact, atol=0.04)


def test_it_moves_wrong_boxes_onto_the_object_and_reports_the_true_objective():
    positives, negatives = Bags(20, positive=True, seed=2), Bags(30, positive=False, seed=3)
    solution = fit_latent_svm(half_right(positives), positives, negatives, costs=COSTS, rounds=10)
    weights = solution.model
    expected = (
        weights @ weights / 2
        + COSTS[0] * np.maximum(1 - positives.scores(weights).max(axis=1), 0).sum()
        + COSTS[1] * np.maximum(1 + negatives.scores(weights).max(axis=1), 0).sum()
    )
    assert (solution.latent.choices == 0).all()
    assert 1 < len(solution.objectives) < 10
    assert solution.objectives == sorted(solution.objectives, reverse=True)
    assert solution.objectives[-1] == pytest.approx(expected)


def test_it_runs_without_negatives():
    positives = Bags(10, positive=True, seed=4)
    solution = fit_latent_svm(half_right(positives), positives, Bags(0, positive=False, seed=5), costs=COSTS, rounds=3)
    assert solution.latent.scores(solution.model).min() > 0.5
