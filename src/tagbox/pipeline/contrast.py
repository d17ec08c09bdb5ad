"""What is common in tagged images and rare elsewhere, for patches that are compared by cosine."""

from collections.abc import Sequence

import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.pipeline.settings import EvidenceSettings


def best_matches(patches: Floats, images: Sequence[Floats]) -> Floats:
    """The best cosine that each patch (columns) finds in each image (rows)."""
    return np.array([(image @ patches.T).max(0) for image in images])


def contrast(
    patches: Floats, backdrop: Floats, tagged: Sequence[Floats], untagged: Sequence[Floats], settings: EvidenceSettings
) -> Floats:
    """How much each patch of a tagged image speaks for the tag: 1 for the best, and 0 or less for background.

    `tagged` are the patches of other tagged images, and `untagged` those of negatives. Either list may be empty.
    """
    scores = settings.backdrop_weight * (settings.usual_backdrop - backdrop)
    if tagged:
        scores = scores + _mean_of_best(best_matches(patches, tagged), settings.tagged_share)
    if untagged:
        scores = scores - _mean_of_best(best_matches(patches, untagged), settings.untagged_share)
    floor = min(np.median(scores), 0) if tagged and untagged else np.quantile(scores, 0.25)
    return np.asarray((scores - floor) / max(scores.max() - floor, 1e-6))


def bag_contrast(
    rows: Floats, others: Sequence[Floats], tagged: Mask, usable: Mask, settings: EvidenceSettings
) -> Floats:
    """The contrast of a bag's rows, in standard deviations, against each choice of `others` (columns of `usable`)."""
    matches, columns = best_matches(rows, others), np.zeros((usable.shape[1], len(rows)), np.float32)
    for column, seen in zip(columns, usable.T, strict=True):
        if (seen & tagged).any() and (seen & ~tagged).any():
            column += _mean_of_best(matches[seen & tagged], settings.tagged_share)
            column -= _mean_of_best(matches[seen & ~tagged], settings.untagged_share)
    return np.asarray(np.transpose(columns) / (np.std(columns, axis=1) + 1e-6))


def _mean_of_best(matches: Floats, share: float) -> Floats:
    return np.asarray(np.sort(matches, axis=0)[-max(round(len(matches) * share), 1) :].mean(0))
