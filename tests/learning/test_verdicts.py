"""Chance, thresholds and doubtful tags, on scores of known distribution."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tagbox.learning.trust import fit_trust
from tagbox.learning.verdicts import auc_lead, held_out_auc, judge


def judged(positives, negatives):
    scores = np.concatenate([positives, negatives]).astype(float)
    tagged = np.arange(len(scores)) < len(positives)
    return judge(scores, tagged, fit_trust(scores, tagged, np.zeros_like(tagged)), np.asarray(positives, float))


def test_auc_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    positives, negatives = rng.integers(2, 9, 30), rng.integers(0, 7, 50)
    expected = roc_auc_score([1] * 30 + [0] * 50, np.concatenate([positives, negatives]))
    assert judged(positives, negatives).auc == pytest.approx(expected)


@pytest.mark.parametrize(
    ("count", "shift", "low", "high"), [(5, 0, 0.9, 1), (30, 0, 0.97, 1), (5, 2, 0, 0.03), (100, 0.8, 0, 0.03)]
)
def test_chance_is_unresolved_and_a_small_or_weak_class_is_not(count, shift, low, high):
    rng = np.random.default_rng(0)
    verdicts = [judged(rng.normal(shift, 1, count), rng.normal(0, 1, 60)) for _ in range(200)]
    assert low <= np.mean([verdict.unresolved is not None for verdict in verdicts]) <= high


def test_equal_scores_are_chance():
    assert "chance" in judged([1] * 9, [1] * 9).unresolved


def test_a_class_that_cannot_be_checked_is_kept():
    for verdict in (judged([1, 2, 3, 4, 5], []), judged([0, 1], [1, 2, 3, 4, 5]), judged([np.nan] * 5, [np.nan] * 5)):
        assert (verdict.unresolved, verdict.auc) == (None, None)
        assert np.isfinite(verdict.scores.threshold())
    assert judged([3, 3, 3], []).scores.threshold() < 3


@pytest.mark.parametrize(("count", "most"), [(30, 0.05), (500, 0.02)])
def test_fresh_negatives_seldom_pass_the_threshold(count, most):
    rng = np.random.default_rng(0)
    thresholds = [judged(rng.normal(2.5, 1, 30), rng.normal(0, 1, count)).scores.threshold() for _ in range(100)]
    assert (rng.normal(0, 1, (2000, 1)) > thresholds).mean() < most
    assert (rng.normal(2.5, 1, (2000, 1)) > thresholds).mean() > 0.5


def test_wrong_tags_are_named_both_ways_and_do_not_raise_the_threshold():
    rng = np.random.default_rng(0)
    positives, negatives = rng.normal(10, 1, 20), rng.normal(0, 1, 30)
    assert not len(judged(positives, negatives).doubted)
    positives[3], negatives[5] = 0.5, 11
    verdict = judged(positives, negatives)
    assert verdict.doubted.tolist() == [3, 25]
    assert 2.5 < verdict.scores.threshold() < 7.5


def test_unmeasured_and_infinite_scores():
    verdict = judged([5, 6, 7, 8, np.nan], [1, 2, 2, -np.inf, np.nan])
    assert (verdict.auc, verdict.negatives) == (1, 4)
    assert 2 < verdict.scores.threshold() < 5


def test_the_lead_in_auc_agrees_with_a_bootstrap():
    rng, tagged = np.random.default_rng(0), np.arange(200) < 70
    first = 2 * tagged + rng.normal(size=200)
    second = first + rng.normal(size=200)

    def gain(rows):
        return held_out_auc(first[rows], tagged[rows]) - held_out_auc(second[rows], tagged[rows])

    deviation = np.std([gain(rng.integers(200, size=200)) for _ in range(500)])
    assert auc_lead(first, second, tagged) == pytest.approx(gain(np.arange(200)) / deviation, rel=0.1)
    assert auc_lead(first, first, tagged) == auc_lead(first, second * np.nan, tagged) == 0
