"""The statistical feature model of Ries et al. (sections 4.1 and 4.2), for any type of discrete feature."""

from dataclasses import dataclass

import numpy as np

from tagbox.core.arrays import Floats, Ints

ALPHA = 0.75
TOP = 5
SMOOTHING = 0.02
"""Imagined negative examples with the feature, and as many without: one, plus this share of the real ones."""


@dataclass(frozen=True, eq=False)
class FeatureCounts:
    """How many of `examples` hold each feature at least once."""

    counts: Ints
    examples: int


def indicative_features(positives: FeatureCounts, negatives: FeatureCounts, fewest: int = 0) -> Ints:
    """The positive features (equation 5), the most indicative first.

    If fewer than `fewest` pass the threshold, that many of the most indicative are returned instead. A feature that
    is no commoner in the positives is never among them.
    """
    imagined = 1 + SMOOTHING * negatives.examples
    mean = (negatives.counts + imagined) / (negatives.examples + 2 * imagined)
    deviation = np.sqrt(mean * (1 - mean) / positives.examples)
    z: Floats = (positives.counts / positives.examples - mean) / deviation
    commoner = np.flatnonzero(z > 0)
    if not len(commoner):
        return commoner
    log_density = -(z[commoner] ** 2) / 2 - np.log(deviation[commoner])  # Equation 1, less a constant.
    ranked = commoner[np.argsort(log_density, kind="stable")]
    reference = ranked[min(TOP, len(ranked)) // 2]
    passed = ranked[z[ranked] > ALPHA * z[reference]]  # Equations 2 to 4.
    return np.asarray(passed if len(passed) >= fewest else ranked[:fewest])
