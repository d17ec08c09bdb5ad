"""Boxes from positive pixels, by Gaussian mixtures (Ries et al., section 4.4)."""

import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.core.kernels import kernel

MAX_COMPONENTS = 5
MIN_GAIN = 0.3
"""The least rise in log likelihood, a pixel, for which a component is added."""
PREFERENCE = 0.8
HALF_EXTENT = 1.6
"""A box reaches this many standard deviations from its component's mean."""
MAX_POINTS = 300
ITERATIONS = 25
MIN_VARIANCE = 1.0


def mixture_boxes(pixels: Mask, max_components: int = MAX_COMPONENTS) -> Floats:
    """A box for each component of the mixture that the gain rule picks, heaviest first, in pixels of the map."""
    points = np.argwhere(pixels)[:, ::-1] + 0.5
    if not len(points):
        return np.zeros((0, 4))
    points = points[np.random.default_rng(0).permutation(len(points))[:MAX_POINTS]]
    fits = [fit_mixture(points, _spread(points, k)) for k in range(1, min(max_components, len(points)) + 1)]
    _, weights, means, variances = fits[choose_components(np.array([fit[0] for fit in fits])) - 1]
    reach = HALF_EXTENT * np.sqrt(variances)
    return np.hstack([means - reach, means + reach])[np.argsort(-weights, kind="stable")]


def choose_components(likelihoods: Floats) -> int:
    """From the log likelihoods of 1, 2... components, the number with the largest gain, or a larger close to it."""
    chosen, best = 1, 0.0
    for count, gain in enumerate(np.diff(likelihoods), start=2):
        if gain >= max(MIN_GAIN, PREFERENCE * best):
            chosen, best = count, max(gain, best)
    return chosen


def _spread(points: Floats, count: int) -> Floats:
    """Starting means: the centres of equal slices along the wider axis."""
    order = np.argsort(points[:, points.var(axis=0).argmax()], kind="stable")
    return np.array([part.mean(axis=0) for part in np.array_split(points[order], count)])


@kernel
def fit_mixture(points: Floats, start: Floats) -> tuple[float, Floats, Floats, Floats]:
    """EM for axis-aligned Gaussians in the plane: mean log likelihood, weights, means and variances."""
    count = len(start)
    weights, means = np.full(count, 1 / count), start.copy()
    variances = np.full((count, 2), (points[:, 0].var() + points[:, 1].var()) / (2 * count) + MIN_VARIANCE)
    shares, likelihood = np.zeros(count), 0.0
    for _ in range(ITERATIONS):
        peaks = weights / (2 * np.pi * np.sqrt(variances[:, 0] * variances[:, 1]))
        mass, sums, squares, likelihood = np.full(count, 1e-9), np.zeros((count, 2)), np.zeros((count, 2)), 0.0
        for point in points:
            for k in range(count):
                dx, dy = point[0] - means[k, 0], point[1] - means[k, 1]
                shares[k] = peaks[k] * np.exp(-(dx * dx / variances[k, 0] + dy * dy / variances[k, 1]) / 2)
            density = shares.sum() + 1e-300
            likelihood += np.log(density) / len(points)
            for k in range(count):
                mass[k] += shares[k] / density
                for axis in range(2):
                    sums[k, axis] += shares[k] / density * point[axis]
                    squares[k, axis] += shares[k] / density * point[axis] ** 2
        weights, means = mass / len(points), sums / mass[:, None]
        variances = squares / mass[:, None] - means**2 + MIN_VARIANCE
    return likelihood, weights, means, variances
