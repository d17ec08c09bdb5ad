"""What is common in tagged images and rare elsewhere, for patches that are compared by cosine."""

from collections.abc import Sequence

import numpy as np

from tagbox.data.arrays import Floats, Mask

BACKDROP_WEIGHT = 0.5
"""Context that always comes with the object, such as water, is told from it by reaching the image's border."""
USUAL_BACKDROP = 0.3


def best_matches(patches: Floats, images: Sequence[Floats]) -> Floats:
    """The best cosine that each patch (columns) finds in each image (rows)."""
    return np.array([(image @ patches.T).max(0) for image in images])


def contrast(patches: Floats, backdrop: Floats, tagged: Sequence[Floats], untagged: Sequence[Floats]) -> Floats:
    """How much each patch of a tagged image speaks for the tag: 1 for the best, and 0 or less for background.

    Half of the other `tagged` images must match it, since some show another side of the object or are tagged
    wrongly. A match in a sixth of the `untagged` ones is enough to count against it. Either list may be empty.
    """
    scores = BACKDROP_WEIGHT * (USUAL_BACKDROP - backdrop)
    if tagged:
        scores = scores + _mean_of_best(best_matches(patches, tagged), 1 / 2)
    if untagged:
        scores = scores - _mean_of_best(best_matches(patches, untagged), 1 / 6)
    floor = min(np.median(scores), 0) if tagged and untagged else np.quantile(scores, 0.25)
    return np.asarray((scores - floor) / max(scores.max() - floor, 1e-6))


def bag_contrast(rows: Floats, others: Sequence[Floats], tagged: Mask, usable: Mask) -> Floats:
    """The same test for any kind of candidate, in deviations, on each choice of `others` (columns of `usable`)."""
    matches, columns = best_matches(rows, others), []
    for seen in usable.T:
        sides = matches[seen & tagged], matches[seen & ~tagged]
        both = all(map(len, sides))
        columns.append(_mean_of_best(sides[0], 1 / 2) - _mean_of_best(sides[1], 1 / 6) if both else 0 * matches[0])
    return np.asarray(np.transpose(columns) / (np.std(columns, axis=1) + 1e-6))


def _mean_of_best(matches: Floats, share: float) -> Floats:
    return np.asarray(np.sort(matches, axis=0)[-max(round(len(matches) * share), 1) :].mean(0))
