"""Coordinates in which points are close if a random walk among neighbours passes easily between them."""

import numpy as np
from scipy.linalg import eigh
from scipy.special import softmax
from sklearn.neighbors import NearestNeighbors

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.partition.problem import sample_rows

LANDMARKS = 2000, 1000
"""The most rows of data and of context in the graph. Other rows are placed by their neighbours in it."""
NEIGHBOURS = 12
SHARPNESS = 13.0
NEAREST = 0.5
"""Closer pairs, in units of the local scale, weigh no more, or two near copies would look like a group."""
TELEPORT = 1e-3
"""The share of edge weight that is spread over all pairs, which keeps a few outliers from looking like a group."""
TIME = 6.0
"""How long the walk lasts, in lifetimes of the modes that cut the data."""
SPARE_MODES = 30


class DiffusionMap:
    """The slowest modes of a walk over data and context. Each cut of the data has variance near 1."""

    def __init__(self, data: Floats, context: Floats, parts: int, rng: np.random.Generator) -> None:
        data, context = sample_rows(data, LANDMARKS[0], rng), sample_rows(context, LANDMARKS[1], rng)
        landmarks, first = np.unique(np.vstack([data, context]).astype(np.float64), axis=0, return_index=True)
        self.origin = landmarks.mean(axis=0)
        self.finder = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(landmarks)), algorithm="brute")
        distances, neighbours = self.finder.fit(landmarks - self.origin).kneighbors(landmarks - self.origin)
        self.scales = distances[:, -1]
        graph = np.zeros((len(landmarks), len(landmarks)))
        np.put_along_axis(graph, neighbours, np.exp(self._log_weights(distances, neighbours)), axis=1)
        np.fill_diagonal(graph, 0)
        graph = np.maximum(graph, graph.T) + TELEPORT * graph.mean()
        self.coordinates = _slow_modes(graph, first < len(data), parts)

    def __call__(self, points: Floats) -> Floats:
        """Where one step of the walk takes each point, on average."""
        distances, neighbours = self.finder.kneighbors(points - self.origin)
        steps = softmax(self._log_weights(distances, neighbours), axis=1)
        placed: Floats = np.einsum("ij,ijk->ik", steps, self.coordinates[neighbours])
        return placed

    def _log_weights(self, distances: Floats, neighbours: Ints) -> Floats:
        """A Gaussian whose width follows the density at both ends of an edge."""
        widths = np.maximum(distances[:, -1:] * self.scales[neighbours], np.finfo(np.float32).tiny)
        exponents: Floats = -SHARPNESS * np.maximum(distances**2 / widths, NEAREST)
        return exponents


def _slow_modes(graph: Floats, is_data: Mask, parts: int) -> Floats:
    """The walk's eigenvectors, weighted. Those that cut the data into `parts` count alike; faster ones fade."""
    size, roots = len(graph), np.sqrt(graph.sum(axis=1))
    wanted = max(size - 1 - parts - SPARE_MODES, 0), size - 2  # The last one is constant.
    values, vectors = eigh(graph / roots / roots[:, None], subset_by_index=wanted, overwrite_a=True)
    rates, modes = np.maximum(1 - values[::-1], 1e-12), vectors[:, ::-1] / roots[:, None]
    mass = roots[is_data] ** 2
    modes = (modes - np.average(modes[is_data], axis=0, weights=mass)) * np.sqrt(mass.sum())
    # A mode that only cuts the context, or the data from it, hardly varies within the data and does not count.
    cuts = np.cumsum(np.average(modes[is_data] ** 2, axis=0, weights=mass))
    first, last = rates.take(np.searchsorted(cuts, [0.5, max(parts - 1.5, 0.5)]), mode="clip")
    # Slower modes, which set some of the data apart along with the context, stand out most for two parts.
    gains = TIME / 2 * (1 - rates / rates.clip(first, last))
    damped: Floats = modes * np.exp(np.minimum(gains, gains / max(parts - 1, 1)))
    return damped
