"""Weighing cues anew, so that they put the user's own boxes first."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from tagbox.data.arrays import Floats

STIFFNESS = 3.0
"""How many images it takes to move a weight far from where it starts."""


def refit_weights(start: Floats, images: Sequence[tuple[Floats, Floats]]) -> Floats:
    """Raise the right candidates' softmax, from each image's (candidates, cues) and IoU with the user's boxes."""
    examples = [(rows, np.log(np.clip(ious - 0.45, 1e-9, 0.3))) for rows, ious in images if ious.max() >= 0.5]
    if not examples:
        return start
    stiffness = STIFFNESS * np.mean([rows.var(0) for rows, _ in examples], axis=0) + 1e-3

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, gradient = stiffness @ (weights - start) ** 2 / 2, stiffness * (weights - start)
        for rows, rightness in examples:
            scores = rows @ weights
            value += np.logaddexp.reduce(scores) - np.logaddexp.reduce(scores + rightness)
            gradient += (softmax(scores) - softmax(scores + rightness)) @ rows
        return float(value), gradient

    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x)
