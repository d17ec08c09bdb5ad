"""Thresholds on scores of known distribution."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from tagbox.learning.thresholds import MOST_SCORES, PresenceScores, unlabelled_threshold


@pytest.mark.parametrize("share", [0.005, 0.02, 0.2])
def test_bounded_scores_give_the_false_alarms_and_misses_of_their_distributions(share):
    rng = np.random.default_rng(0)
    scores = PresenceScores.of(rng.normal(2, 1, 50_000), rng.normal(0, 1, 50_000))
    assert len(scores.positives) == len(scores.negatives) == MOST_SCORES
    threshold = scores.threshold(share)
    assert norm.sf(threshold) == pytest.approx(share, abs=0.004)
    assert scores.misses(threshold) == pytest.approx(norm.cdf(threshold - 2), abs=0.01)


@pytest.mark.parametrize("count", [5, 30, 100, 1000])
@pytest.mark.parametrize("tail", [2, 100], ids=["heavy tail", "normal"])
def test_allowing_fewer_false_alarms_never_lowers_the_threshold(count, tail):
    scores = PresenceScores.of(np.zeros(0), np.random.default_rng(0).standard_t(tail, count))
    thresholds = [scores.threshold(share) for share in (0, 1e-6, 0.001, 0.005, 0.015, 0.05, 0.2, 0.9, 1)]
    assert thresholds == sorted(thresholds, reverse=True)
    assert scores.negatives.max() <= thresholds[0] < np.inf


def test_the_threshold_moves_into_a_gap_but_past_no_positive():
    scores = PresenceScores.of(np.r_[3.0, np.full(99, 10)], np.array([0.0, 1]))
    assert (scores.threshold(), scores.misses(2)) == (2, 0)


@pytest.mark.parametrize("shown", [0, 10, 100, 190])
def test_without_negatives_it_parts_the_two_kinds_whatever_their_shares(shown):
    rng = np.random.default_rng(0)
    positives, negatives = expit(rng.normal(2, 0.5, 3 + shown)), expit(rng.normal(-2, 0.5, 200 - shown))
    threshold = unlabelled_threshold(positives[:3], np.r_[positives[3:], negatives])
    assert negatives.max() < threshold < positives.min()
