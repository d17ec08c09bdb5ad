"""The smooth latent learner, and the logistic models and folds that it stands on."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from tagbox.learning.bags import bag_score, fit_bags
from tagbox.learning.folds import FOLDS, Folds
from tagbox.learning.logistic import apply, fit_logistic


@pytest.fixture
def problem():
    """The last candidate of each tagged bag is the object, though the priors favour the first."""
    rng, tagged = np.random.default_rng(0), np.arange(40) < 20
    features = [rng.normal(0, 0.3, (rng.integers(3, 9), 6)).astype(np.float32) for _ in tagged]
    for rows in features[:20]:
        rows[-1, 0] += 2
    priors = [np.linspace(0.5, 0, len(rows), dtype=np.float32) for rows in features]
    return features, priors, tagged, rng.uniform(1, 3, (40, 2)).astype(np.float32)


def test_the_objective_falls_and_is_the_stated_one(problem):
    solution = fit_bags(*problem, rounds=8)
    total = np.square(solution.model[:-1]).sum() / 2
    for rows, prior, tagged, costs in zip(*problem, strict=True):
        chance = expit(np.log(softmax(prior) @ np.exp(apply(solution.model, rows))))
        total -= costs @ np.log(chance if tagged else 1 - chance)
    assert len(solution.objectives) > 2
    assert (np.diff(solution.objectives) < 0).all()
    assert solution.objectives[-1] == pytest.approx(total, rel=1e-4)


def test_it_finds_the_objects_from_the_tags(problem):
    features, priors, tagged, _ = problem
    weights = fit_bags(*problem, rounds=8).model[:, 0]
    assert all(apply(weights, rows).argmax() == len(rows) - 1 for rows in features[:20])
    scores = [bag_score(apply(weights, rows), prior) for rows, prior in zip(features, priors, strict=True)]
    assert (np.greater(scores, 0) == tagged).all()


def test_each_logistic_model_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(1, 1, (80, 5)).astype(np.float32)
    targets = (features[:, 0] + rng.normal(size=80) > 1).astype(np.float32)
    costs = (rng.uniform(0, 2, (80, 3)) * (rng.random((80, 3)) > 0.3)).astype(np.float32)
    for weights, column in zip(fit_logistic(features, targets, costs, steps=100).T, costs.T, strict=True):
        expected = LogisticRegression(tol=1e-8).fit(features, targets, column)
        np.testing.assert_allclose(weights, np.r_[expected.coef_[0], expected.intercept_], atol=0.01)


def test_near_duplicates_are_held_out_together():
    groups = np.random.default_rng(0).integers(0, 12, 40)
    folds = Folds.deal(groups, groups < 5)
    assert folds.held_out.all()
    assert set(folds.of[groups < 5]) == set(range(FOLDS))
    assert all(not folds.sees[groups == group, fold].any() for group, fold in zip(groups, folds.of, strict=True))


def test_a_class_that_is_one_scene_trains_every_model_and_is_not_held_out():
    tagged = np.arange(8) < 3
    folds = Folds.deal(np.r_[0, 0, 0, 1:6], tagged)
    assert folds.sees[tagged].all()
    assert (folds.held_out == ~tagged).all()
