"""Linear models with a smooth loss, several at a time: a column of weights for each, with the bias last."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tagbox.core.arrays import Floats

STEPS = 20

Loss = Callable[[Floats], tuple[float, Floats]]
"""From the (rows, models) scores to the loss and its gradient."""


def apply(weights: Floats, features: Floats) -> Floats:
    """The scores of features under one model, or under each column."""
    return np.asarray(features @ weights[:-1] + weights[-1])


def penalty(weights: Floats) -> float:
    """`|w|^2 / 2`. The bias is free."""
    return float(np.square(weights[:-1]).sum() / 2)


def minimise(features: Floats, loss: Loss, start: Floats, steps: int = STEPS) -> Floats:
    """Descend on `penalty + loss` by L-BFGS. A few steps from a near start rank boxes as well as the optimum."""

    def value_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights = flat.astype(np.float32).reshape(start.shape)
        value, slopes = loss(apply(weights, features))
        gradient = np.vstack([(slopes.T.astype(np.float32) @ features).T + weights[:-1], slopes.sum(0)])
        return value + penalty(weights), gradient.ravel().astype(np.float64)

    best = minimize(value_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": steps})
    return np.asarray(best.x, np.float32).reshape(start.shape)


def log_loss(scores: Floats, targets: Floats, costs: Floats) -> tuple[float, Floats]:
    """The weighted cross-entropy of logits, and its gradient."""
    value = (costs * (np.logaddexp(0, scores) - targets * scores)).sum(dtype=np.float64)
    return float(value), costs * (expit(scores) - targets)


def fit_logistic(features: Floats, targets: Floats, costs: Floats, steps: int = STEPS) -> Floats:
    """A model for each column of the (rows, models) `costs`, which are zero for the rows that it must not see."""
    mean = features.mean(0)  # Centring frees the bias from the weights, which L-BFGS needs to be quick.
    start = np.zeros((features.shape[1] + 1, costs.shape[1]), np.float32)
    weights = minimise(features - mean, lambda scores: log_loss(scores, targets[:, None], costs), start, steps)
    weights[-1] -= mean @ weights[:-1]
    return weights


def fit_shift(offsets: Floats, terms: Floats, targets: Floats, costs: Floats, penalties: Floats) -> Floats:
    """What to add to the weights that give the logits `offsets`, where moving each has its own squared penalty."""
    scales = penalties**-0.5

    def value_and_gradient(shift: Floats) -> tuple[float, Floats]:
        value, slopes = log_loss(offsets + terms @ (shift * scales), targets, costs)
        return value + float(shift @ shift) / 2, slopes @ terms * scales + shift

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
