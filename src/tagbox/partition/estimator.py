"""Discriminative Context Partitioning as a scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from tagbox.core.arrays import Floats, Ints
from tagbox.errors import InputError
from tagbox.partition.problem import PartSVMs, Problem
from tagbox.partition.solvers import SOLVERS, best_split
from tagbox.partition.spaces import KERNELS, Space, make_feature_map

TOTAL_COST = 50.0
"""With `C="scale"`, C times the number of points times the mean squared length of the data's features."""
EXACT = 1e-8


class ContextPartitioner(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Split a set into the parts that are best separated from a second set, the context (Lampert, 2008).

    It minimises `J = sum_k |f_k|^2 / 2 + C sum_z sum_k l(1 + f_k(z)) + C sum_x l(1 - max_k f_k(x))` and gives each
    point to the part whose `f_k` is highest.

    Args:
        n_parts: K, the number of parts.
        kernel: "diffusion" (linear, plus the geometry of the neighbour graph), "linear", "rbf" or "precomputed".
            For the last, a point is its row of the kernel against all of X and then all of the context.
        gamma: The RBF kernel is `exp(-gamma |a - b|^2)`. "scale" is 1 over the total variance of X.
        C: The weight of the losses. "scale" makes the split independent of the unit and the number of points.
        loss: "squared_hinge" or "hinge".
        solver: "cccp", "annealing", "sgd", or "auto", which uses the first two in turn.
        n_init: Restarts. The one with the lowest J that leaves no part empty wins.
        max_iter: The most rounds of CCCP, or epochs of gradient descent, in a restart.
        random_state: A seed, a `RandomState` or None.

    Attributes:
        labels_: Each point's part. Part 0 is the largest.
        objective_: J.
        separations_: Each part's separation from the context (equation 1). They sum to `-objective_`.
        C_: The C that was used.
        n_iter_: The rounds or epochs that the winning restart took.
        n_features_in_: The width of X.
    """

    _CHOICES: ClassVar = {"kernel": KERNELS, "loss": ("squared_hinge", "hinge"), "solver": tuple(SOLVERS)}

    def __init__(
        self,
        n_parts: int = 2,
        *,
        kernel: str = "diffusion",
        gamma: float | str = "scale",
        C: float | str = "scale",
        loss: str = "squared_hinge",
        solver: str = "auto",
        n_init: int = 10,
        max_iter: int = 100,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_parts = n_parts
        self.kernel = kernel
        self.gamma = gamma
        self.C = C
        self.loss = loss
        self.solver = solver
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, *, context: ArrayLike | None = None) -> Self:
        """Split the rows of `X` against the rows of `context`. `y` is ignored."""
        data = _points(X, "X")
        space, problem, rng = self._pose(data, context)
        split = best_split(problem, self.solver, self.n_init, self.max_iter, rng)
        order = np.argsort(-np.bincount(split.latent), kind="stable")
        self._space, self._weights = space, split.model[order]
        self.labels_: Ints = np.argsort(order)[split.latent]
        self.separations_ = problem.separations(self._weights, self.labels_)
        self.objective_ = split.objectives[-1]
        self.C_ = problem.costs[0]
        self.n_iter_ = len(split.objectives)
        self.n_features_in_ = data.shape[1]
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """`f_k(x)`, a column a part. It is trained to be at least 1 on the part and at most -1 on the context."""
        check_is_fitted(self)
        return self._space.features(_points(X, "X", self.n_features_in_)) @ self._weights.T

    def predict(self, X: ArrayLike) -> Ints:
        """The best part for each row (equation 3)."""
        labels: Ints = self.decision_function(X).argmax(axis=1)
        return labels

    def separation_score(self, X: ArrayLike, labels: ArrayLike, *, context: ArrayLike) -> float:
        """The total separation of any split of `X` from `context` (equation 2); higher is better. Needs no `fit`.

        `labels` holds up to `n_parts` different values of any kind. Parts that it leaves empty count too.
        """
        _, problem, rng = self._pose(_points(X, "X"), context)
        names, parts = np.unique(np.asarray(labels), return_inverse=True)
        if np.shape(labels) != (problem.count,) or len(names) > self.n_parts:
            raise InputError(
                f"labels needs one of n_parts={self.n_parts} values for each of the {problem.count} rows of X, "
                f"but has shape {np.shape(labels)} and {len(names)} different values."
            )
        return -problem.objective(PartSVMs(problem, EXACT, rng).solve(problem.members(parts)), parts)

    def _pose(self, data: Floats, context: ArrayLike | None) -> tuple[Space, Problem, np.random.Generator]:
        self._check_parameters()
        if context is None:
            raise InputError("The context is missing. Pass the points to separate X from by name: fit(X, context=Z).")
        others = _points(context, "context", data.shape[1])
        if self.n_parts > len(data):
            raise InputError(f"{len(data)} points cannot make {self.n_parts} parts. Ask for fewer parts.")
        if (data == data[0]).all():
            raise InputError("All the points of X are the same, so there is nothing to split.")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        gamma = None if self.gamma == "scale" else float(self.gamma)
        feature_map = make_feature_map(self.kernel, data, others, gamma, self.n_parts, rng)
        space, rows = Space.around(feature_map, data, others, self.n_parts)
        cost = TOTAL_COST / _energy(rows, len(data)) if self.C == "scale" else float(self.C)
        return space, Problem(rows, len(data), self.n_parts, (cost, cost), self.loss == "squared_hinge"), rng

    def _check_parameters(self) -> None:
        for name, value in self.get_params().items():
            if name in self._CHOICES and value not in self._CHOICES[name]:
                raise InputError(f"{name} must be one of {', '.join(self._CHOICES[name])}, not {value!r}.")
            if name in ("n_parts", "n_init", "max_iter") and not _is_positive(value, Integral):
                raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
            if name in ("C", "gamma") and value != "scale" and not _is_positive(value, Real):
                raise InputError(f'{name} must be "scale" or a number above 0, not {value!r}.')


def _is_positive(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and bool(0 < float(value) < np.inf)  # type: ignore[arg-type]


def _energy(rows: Floats, count: int) -> float:
    """The number of rows times the mean squared length of the first `count`, the data."""
    return len(rows) * float(np.einsum("ij,ij->i", rows[:count], rows[:count]).mean(dtype=np.float64))


def _points(values: ArrayLike, name: str, width: int | None = None) -> Floats:
    """`values` as a checked array of floats, a row a point. It may be the caller's own array."""
    try:
        points: Floats = check_array(
            values,
            dtype=(np.float64, np.float32),
            ensure_all_finite=False,
            ensure_2d=False,
            allow_nd=True,
            ensure_min_samples=0,
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense table of numbers, a row a point: {error}") from error
    if not points.size:
        raise InputError(f"{name} is empty. It needs at least one point.")
    if points.ndim != 2:
        raise InputError(f"{name} has shape {points.shape}. It needs a row a point: use .reshape(len({name}), -1).")
    if width not in (None, points.shape[1]):
        raise InputError(f"{name} has {points.shape[1]} values a point, but the data to split has {width}.")
    bad = np.flatnonzero(~np.isfinite(points).all(axis=1))
    if len(bad):
        raise InputError(f"{name} holds NaN or infinity, first in row {bad[0]}. Drop such rows or fill them in.")
    return points
