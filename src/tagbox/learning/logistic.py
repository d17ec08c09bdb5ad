"""Linear models with a smooth loss, several at a time: a column of weights for each, with the bias last."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tagbox.core.arrays import Floats
from tagbox.core.kernels import kernel

STEPS = 20

Loss = Callable[[Floats], tuple[float, Floats]]
"""From contiguous float32 weights, with a row for each model, to the loss and its gradient in that shape."""
NEGLIGIBLE = 1e-5
"""A row whose slope is under this share of its cost adds nothing to a gradient. Most easy negatives are such."""


def apply(weights: Floats, features: Floats) -> Floats:
    """The scores of features under one model, or under each column."""
    return np.asarray(features @ weights[:-1] + weights[-1])


def penalty(weights: Floats) -> float:
    """`|w|^2 / 2`. The bias is free."""
    return float(np.square(weights[:-1]).sum() / 2)


def minimise(loss: Loss, start: Floats, steps: int = STEPS) -> Floats:
    """Descend on `penalty + loss` by L-BFGS. A few steps from a near start rank boxes as well as the optimum."""

    def value_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights = flat.astype(np.float32).reshape(start.T.shape)
        value, gradient = loss(weights)
        gradient[:, :-1] += weights[:, :-1]
        return value + penalty(weights.T), gradient.ravel().astype(np.float64)

    best = minimize(value_and_gradient, start.T.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": steps})
    return np.asarray(best.x.reshape(start.T.shape).T, np.float32, "C")


@kernel
def row_score(weights: Floats, row: Floats) -> np.float32:
    """`apply` for one model and one row, inside kernels."""
    total = np.float32(0)
    for index in range(len(row)):
        total += weights[index] * row[index]
    return total + np.float32(weights[-1])


@kernel
def add_row(gradient: Floats, row: Floats, slope: float) -> None:
    """Add the gradient of `slope * row_score`."""
    factor = np.float32(slope)
    for index in range(len(row)):
        gradient[index] += factor * row[index]
    gradient[-1] += factor


@kernel
def cross_entropy(score: float, target: float) -> tuple[float, float]:
    """The loss of one logit, and its slope."""
    odds = np.exp(-abs(score))
    return max(score, 0) + np.log1p(odds) - target * score, (1 if score > 0 else odds) / (1 + odds) - target


@kernel
def logistic_loss(weights: Floats, features: Floats, targets: Floats, costs: Floats) -> tuple[float, Floats]:
    """A `Loss`, in one pass over the rows, since reading them takes longer than the arithmetic."""
    value, gradient = 0.0, np.zeros_like(weights)
    for row in range(len(features)):
        for model in range(len(weights)):
            cost = float(costs[row, model])
            if cost != 0:
                loss, slope = cross_entropy(float(row_score(weights[model], features[row])), targets[row])
                value += cost * loss
                if abs(slope) > NEGLIGIBLE:
                    add_row(gradient[model], features[row], cost * slope)
    return value, gradient


def fit_logistic(features: Floats, targets: Floats, costs: Floats, steps: int = STEPS) -> Floats:
    """A model for each column of the (rows, models) `costs`, which are zero for the rows that it must not see."""
    rows = [np.asarray(part, np.float32, "C") for part in (features, targets, costs)]
    mean = np.full(len(features), 1 / len(features), np.float32) @ rows[0]

    def uncentred(weights: Floats) -> Floats:
        return np.column_stack([weights[:, :-1], weights[:, -1] - weights[:, :-1] @ mean])

    def centred_loss(weights: Floats) -> tuple[float, Floats]:
        """Centring frees the bias from the weights, which L-BFGS needs to be quick."""
        value, gradient = logistic_loss(uncentred(weights), *rows)
        gradient[:, :-1] -= gradient[:, -1:] * mean
        return value, gradient

    start = np.zeros((features.shape[1] + 1, costs.shape[1]), np.float32)
    return np.ascontiguousarray(uncentred(minimise(centred_loss, start, steps).T).T)


def fit_shift(offsets: Floats, terms: Floats, targets: Floats, costs: Floats, penalties: Floats) -> Floats:
    """What to add to the weights that give the logits `offsets`, where moving each has its own squared penalty."""
    scales = penalties**-0.5

    def value_and_gradient(shift: Floats) -> tuple[float, Floats]:
        scores = offsets + terms @ (shift * scales)
        value = costs @ (np.logaddexp(0, scores) - targets * scores) + shift @ shift / 2
        return float(value), costs * (expit(scores) - targets) @ terms * scales + shift

    return np.asarray(scales * minimize(value_and_gradient, np.zeros(len(scales)), jac=True, method="L-BFGS-B").x)


def fit_ridge(features: Floats, targets: Floats, costs: Floats, strength: float) -> Floats:
    """The (features and bias, targets, models) weights that minimise `strength * |w|^2` plus the mean squared error."""
    models = []
    for column in costs.T:
        shares = column / (column.sum() + 1e-12)
        centre, mean = shares @ features, shares @ targets
        rows, values = (
            (part - middle) * np.sqrt(shares)[:, None] for part, middle in ((features, centre), (targets, mean))
        )
        weights = np.linalg.solve(rows.T @ rows + strength * np.eye(len(centre), dtype=np.float32), rows.T @ values)
        models.append(np.vstack([weights, mean - centre @ weights]))
    return np.stack(models, axis=-1)
