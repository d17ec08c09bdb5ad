"""The presence that an untagged image must exceed, and the misses that this costs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtri

from tagbox.core.arrays import Floats

FALSE_ALARMS = 0.015
"""The share is met on average, so this leaves a margin under 2%."""
MOST_SCORES = 1000
NORMAL_WEIGHT = 5
"""The normal distribution counts as much as this many scores above a quantile."""
FEWEST_FOR_A_SPREAD = 20
RAREST = 1e-4
"""The normal distribution's tail is followed only this far, so that a share of 0 has a finite threshold."""
WEAKEST = 0.05
"""Without negatives, the threshold gives up this share of the tagged images."""


@dataclass(frozen=True, eq=False)
class PresenceScores:
    """A class's held-out scores in images with it and without, ascending. Model files store them."""

    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, positives: Floats, negatives: Floats) -> PresenceScores:
        """With at most `MOST_SCORES` a side, at evenly spaced ranks."""
        return cls(_thinned(positives), _thinned(negatives))

    def threshold(self, false_alarms: float = FALSE_ALARMS) -> float:
        """What this share of new negatives passes, moved halfway to the next positive, which costs no held-out one.

        Without negatives, it lets in what looks as good as the weakest positives.
        """
        if not len(self.negatives):
            weakest = np.quantile(self.positives, WEAKEST) if len(self.positives) else 0.0
            return float(np.nextafter(weakest, -np.inf))
        limit = _upper_quantile(self.negatives, false_alarms)
        above = self.positives[self.positives > limit]
        return float(limit + above[0]) / 2 if len(above) else limit

    def misses(self, threshold: float) -> float:
        """The share of images with the class that do not pass."""
        return float(np.mean(self.positives <= threshold))


def unlabelled_threshold(positives: Floats, unlabelled: Floats) -> float:
    """For chances, with no known negative: midway in log odds from the likely negatives to the typical positive.

    The former are the lower of the two groups into which Otsu's method splits the unlabelled scores.
    """
    tagged, others = (np.sort(logit(side.clip(1e-4, 1 - 1e-4))) for side in (positives, unlabelled))
    sizes = np.arange(1, len(others) + 1)
    lower = np.cumsum(others) / sizes
    between = np.square(lower - others.mean()) * sizes / np.maximum(len(others) - sizes, 1)
    return float(expit((lower[between.argmax()] + np.median(tagged)) / 2))


def _upper_quantile(scores: Floats, share: float) -> float:
    """The conformal quantile rests on the few scores above it, so it is shrunk towards a normal distribution's.

    An outlying score loses weight as the share falls, so the larger shares' quantiles bound the result from below.
    """
    shares = np.maximum(share, np.arange(len(scores) + 1) / (len(scores) + 1))
    conformal = np.quantile(scores, 1 - shares, method="weibull")
    if len(scores) < FEWEST_FOR_A_SPREAD:
        return float(conformal[0])
    normal = np.median(scores) - ndtri(shares.clip(RAREST, 1 - RAREST)) * scores.std()
    shrunk = conformal + (normal - conformal) * NORMAL_WEIGHT / (shares * len(scores) + NORMAL_WEIGHT)
    return float(shrunk.max(initial=-np.inf if share else conformal[0]))


def _thinned(scores: Floats) -> Floats:
    ranks = np.linspace(0, len(scores) - 1, min(len(scores), MOST_SCORES)).round().astype(np.int64)
    return np.sort(scores)[ranks]
