import numpy as np
import pytest
from scipy.stats import norm

from tagbox.classic.confidence import SMOOTHING, FeatureCounts, indicative_features


def by_the_equations(positives, negatives):
    imagined = 1 + SMOOTHING * negatives.examples
    mu = (negatives.counts + imagined) / (negatives.examples + 2 * imagined)
    x, sigma = positives.counts / positives.examples, np.sqrt(mu * (1 - mu) / positives.examples)
    ranked = sorted(np.flatnonzero(x > mu), key=lambda f: norm.logpdf(x[f], mu[f], sigma[f]))
    z_star = (x[ranked[2]] - mu[ranked[2]]) / sigma[ranked[2]]
    return [f for f in ranked if x[f] > mu[f] + 0.75 * z_star * sigma[f]]


@pytest.mark.parametrize("seed", range(5))
def test_it_follows_equations_1_to_5(seed):
    rng = np.random.default_rng(seed)
    positives, negatives = FeatureCounts(rng.integers(0, 71, 150), 70), FeatureCounts(rng.integers(0, 6001, 150), 6000)
    assert indicative_features(positives, negatives).tolist() == by_the_equations(positives, negatives)


def test_a_weak_feature_type_lets_more_features_through():
    counts, negatives = np.arange(20, 40), FeatureCounts(np.full(20, 200), 1000)
    weak = indicative_features(FeatureCounts(counts, 100), negatives)
    strong = indicative_features(FeatureCounts(np.where(counts > 36, 100, counts), 100), negatives)
    assert strong.tolist() == [17, 18, 19]
    assert set(weak) > set(strong)


def test_features_that_are_rarer_in_positives_are_never_indicative():
    positives, negatives = FeatureCounts(np.array([0, 10, 3, 0]), 10), FeatureCounts(np.array([100, 0, 10, 0]), 100)
    assert indicative_features(positives, negatives, fewest=4).tolist() == [1, 2]
    assert len(indicative_features(FeatureCounts(np.zeros(4, int), 10), negatives, fewest=4)) == 0
