"""Each kernel as an explicit map to features, so that one set of linear solvers serves them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack, solve_triangular
from sklearn.metrics.pairwise import rbf_kernel

from tagbox.core.arrays import Floats, Ints
from tagbox.errors import InputError
from tagbox.partition.diffusion import DiffusionMap

KERNELS = ("diffusion", "linear", "rbf", "precomputed")
MAX_KERNEL_ROWS = 12_000
CHUNK = 2048
CONTEXT_PULL = 0.3
"""The origin moves from the data's mean towards the context's by this share of their distance, or of the data's
deviation if that is less, and by less for more than two parts. Further out, J is lowest when parts merge."""
LINEAR_SHARE = 0.2
"""The variance of the points themselves, beside about 1 for their diffusion coordinates. It grows with the number of
parts, since the graph seldom has many clear cuts and the surplus parts would be left empty."""

FeatureMap = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class Space:
    """A kernel's feature map, centred."""

    feature_map: FeatureMap
    origin: Floats

    @classmethod
    def around(cls, feature_map: FeatureMap, data: Floats, context: Floats, parts: int) -> tuple[Space, Floats]:
        """The space centred for these points, and their features: the data's, then the context's."""
        # Taking out one point first keeps a large offset from using up float32's digits.
        anchor = feature_map(data[:1].astype(np.float64))[0]
        rows = cls(feature_map, anchor).features(data, context)
        means = [part.mean(axis=0, dtype=np.float64) for part in np.split(rows, [len(data)])]
        way = means[1] - means[0]
        reach = np.sqrt(_variance(rows[: len(data)]) / max(float(way @ way), 1e-300))
        shift = means[0] + CONTEXT_PULL / np.sqrt(max(parts - 1, 1)) * min(reach, 1) * way
        rows -= shift
        return cls(feature_map, anchor + shift), rows

    def features(self, *blocks: Floats) -> Floats:
        """The float32 features of the rows of all `blocks`."""
        rows = np.empty((sum(map(len, blocks)), len(self.origin)), np.float32)
        done = 0
        for chunk in (block[start : start + CHUNK] for block in blocks for start in range(0, len(block), CHUNK)):
            rows[done : done + len(chunk)] = self.feature_map(chunk.astype(np.float64)) - self.origin
            done += len(chunk)
        return rows


def make_feature_map(
    kernel: str, data: Floats, context: Floats, gamma: float | None, parts: int, rng: np.random.Generator
) -> FeatureMap:
    """A function from points to features whose inner products are the kernel. None for `gamma` picks one."""
    if kernel == "linear":
        return np.asarray
    spread = _variance(data) or 1.0
    if kernel == "diffusion":
        scale = max(parts - 1, 1) * np.sqrt(LINEAR_SHARE / spread)
        return partial(_beside, DiffusionMap(data, context, parts, rng), scale)
    _check_size(len(data) + len(context))
    points = np.vstack([data, context], dtype=np.float64)
    if kernel == "precomputed":
        return _from_matrix(points)
    gamma = gamma or 1 / spread
    mean = points.mean(axis=0)
    pivots, factor = _factorise(rbf_kernel(points - mean, gamma=gamma))
    return partial(_through_rbf, points[pivots] - mean, mean, gamma, factor)


def _variance(points: Floats) -> float:
    """The mean squared distance from the mean, estimated from evenly spaced rows if there are many."""
    return float(points[:: len(points) // MAX_KERNEL_ROWS + 1].var(axis=0, dtype=np.float64).sum())


def _beside(diffusion: DiffusionMap, scale: float, points: Floats) -> Floats:
    return np.hstack([diffusion(points), scale * points])


def _through_rbf(pivots: Floats, mean: Floats, gamma: float, factor: Floats, points: Floats) -> Floats:
    return _whiten(factor, rbf_kernel(points - mean, pivots, gamma=gamma))


def _through_columns(pivots: Ints, factor: Floats, kernel_rows: Floats) -> Floats:
    return _whiten(factor, kernel_rows[:, pivots])


def _whiten(factor: Floats, similarities: Floats) -> Floats:
    features: Floats = solve_triangular(factor, similarities.T, lower=True, check_finite=False).T
    return features


def _factorise(matrix: Floats) -> tuple[Ints, Floats]:
    """The rows that span a kernel matrix, and the Cholesky factor of their block (in its lower triangle)."""
    factor, order, rank, _ = lapack.dpstrf(matrix.T, tol=1e-7 * abs(matrix.diagonal().max()), lower=True)
    return order[:rank] - 1, np.asfortranarray(factor[:rank, :rank])


def _from_matrix(matrix: Floats) -> FeatureMap:
    if matrix.shape[1] != len(matrix):
        raise InputError(
            f"A precomputed kernel needs a column for each of the {len(matrix)} rows of X and context, X's first, "
            f"but there are {matrix.shape[1]}. Pass K[:n] as X and K[n:] as context."
        )
    pivots, factor = _factorise(matrix)
    feature_map = partial(_through_columns, pivots, factor)
    features = feature_map(matrix)
    if not len(pivots) or np.abs(features @ features.T - matrix).max() > 1e-3 * matrix.diagonal().max():
        raise InputError(
            "The precomputed kernel is not symmetric and positive semi-definite. "
            "Pass inner products, not distances, with the columns in the order of the rows."
        )
    return feature_map


def _check_size(rows: int) -> None:
    if rows > MAX_KERNEL_ROWS:
        raise InputError(
            f"The kernel matrix of {rows:,} points would take {rows**2 * 8 / 1e9:,.1f} GB of memory, several times "
            f"over; the limit is {MAX_KERNEL_ROWS:,} points. Use the diffusion or linear kernel, or fit on a sample "
            "and predict the rest."
        )
