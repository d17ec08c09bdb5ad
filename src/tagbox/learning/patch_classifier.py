"""A linear classifier of patches, taught by a rough map of where the class is and then by itself."""

from collections.abc import Sequence

import numpy as np

from tagbox.data.arrays import Floats, Mask
from tagbox.learning.logistic import apply, fit_logistic

COST = 300.0
SURE, UNLIKELY = 0.6, 0.2
"""Of the contrast. Patches between the two teach nothing."""
REFITS = 2
DRAWN_WEIGHT = 4.0

Labelled = tuple[Floats, Mask, Mask]
"""An image's patches, which of them are the object, and which are not."""


def fit_patch_classifier(
    tagged: Sequence[Floats], contrasts: Sequence[Floats], untagged: Sequence[Floats], drawn: Sequence[Labelled] = ()
) -> Floats:
    """The weights, from the patches of each image. `drawn` are labelled by the user's boxes."""
    guessed = [(rows, value >= SURE, value <= UNLIKELY) for rows, value in zip(tagged, contrasts, strict=True)]
    weights = _fit(guessed, untagged, drawn)
    for _ in range(REFITS):
        weights = _fit([_relabelled(rows, apply(weights, rows)) for rows in tagged], untagged, drawn)
    return weights


def _relabelled(rows: Floats, logits: Floats) -> Labelled:
    sure = logits >= min(logits.max(), 0.3 * logits.max())
    return rows, sure, (logits < -1) & ~sure


def _fit(guessed: Sequence[Labelled], untagged: Sequence[Floats], drawn: Sequence[Labelled]) -> Floats:
    """The object, its background and the untagged images weigh the same, and so does each image within them."""
    images, trust = [*guessed, *drawn], [1.0] * len(guessed) + [DRAWN_WEIGHT] * len(drawn)
    parts = [
        ([rows[sure] for rows, sure, _ in images], trust),
        ([rows[unlikely] for rows, _, unlikely in images], trust),
        (list(untagged), [1.0] * len(untagged)),
    ]
    costs = [
        np.full(len(rows), COST * weight / sum(weights) / max(len(rows), 1), np.float32)
        for part, weights in parts
        for rows, weight in zip(part, weights, strict=True)
    ]
    features = np.vstack([rows for part, _ in parts for rows in part])
    targets = np.arange(len(features)) < sum(map(len, parts[0][0]))
    return fit_logistic(features, targets.astype(np.float32), np.concatenate(costs)[:, None], steps=12)[:, 0]
