"""How likely each tag, and each lack of one, is to be right."""

import numpy as np
import scipy  # It loads `stats`, which is slow to import, on first use.
from scipy.optimize import minimize
from scipy.special import expit

from tagbox.core.arrays import Floats, Mask

FEWEST = 4
LEAST_SEPARATION = 0.9
"""Typical tagged and untagged images must lie this many deviations apart. A weaker model errs more than the tags."""
STEEPNESS = 2.5
"""The slope over the one that Gaussian scores would give. Wrong tags widen the spread, which would hide them."""
MOST_LOGITS = 20.0
MOST_WRONG = 0.4


def fit_trust(held_out: Floats, tagged: Mask, corrected: Mask) -> Floats:
    """The chance that each image's tag is right, from presence scores by models that did not see the image.

    The chance that an image shows the class is logistic in its score, and tags are given or left off wrongly at two
    rates, which are fitted by maximum likelihood. Clean tags give rates near zero, and so trust near one.
    An image that the user `corrected`, or whose score is NaN, is trusted fully.
    """
    result, measured = np.ones(len(tagged)), np.isfinite(held_out)
    scores, tags = held_out[measured], tagged[measured]
    if min(tags.sum(), (~tags).sum()) < FEWEST:
        return result
    high, low = np.median(scores[tags]), np.median(scores[~tags])
    deviations = [scipy.stats.median_abs_deviation(scores[side], scale="normal") for side in (tags, ~tags)]
    variance = np.mean(np.square(deviations)) + 1e-12
    if high - low > LEAST_SEPARATION * variance**0.5:
        slope = min(STEEPNESS * (high - low) / variance, MOST_LOGITS / (high - low))
        typical = np.where(tags, scores >= high, scores <= low)
        result[measured] = np.where(
            typical | corrected[measured], 1, _posterior(slope * (scores - (high + low) / 2), tags)
        )
    return result


def _posterior(logits: Floats, tags: Mask) -> Floats:
    odds = min(tags.sum() / (~tags).sum(), 1)

    def likelihoods(parameters: Floats) -> tuple[Floats, Floats]:
        shows, given, left_off = expit(logits + parameters[0]), parameters[1] * odds, parameters[2]
        right = np.where(tags, shows * (1 - left_off), (1 - shows) * (1 - given))
        return right + 1e-9, np.where(tags, (1 - shows) * given, shows * left_off)

    bounds = [(-MOST_LOGITS / 2, MOST_LOGITS / 2), (0, MOST_WRONG), (0, MOST_WRONG)]
    best = minimize(lambda parameters: -np.log(np.add(*likelihoods(parameters))).sum(), [0, 0.1, 0.1], bounds=bounds)
    right, wrong = likelihoods(best.x)
    return np.asarray(right / (right + wrong))
