"""How much wider or narrower than ours the user draws a box."""

from collections.abc import Iterable

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.core.geometry import iou

SAME_OBJECT = 0.3
PRIOR_BOXES = 1
"""A margin of zero counts as this many boxes, so that one careless box does not decide."""
FEWEST_IMAGES = 2
"""One image cannot tell how the user draws from how our boxes happened to err in it."""


def fit_margins(pairs: Iterable[tuple[Floats, Floats]]) -> Floats:
    """What to add to either side of our boxes, in shares of width and height, from ours and the user's by image."""
    ratios = []
    for ours, theirs in pairs:
        overlaps = iou(theirs, ours)
        matched = overlaps.max(1) > SAME_OBJECT
        ratios.append(_sizes(theirs[matched]) / _sizes(ours[overlaps.argmax(1)[matched]]))
    if len(ratios) < FEWEST_IMAGES or not len(found := np.vstack(ratios)):
        return np.zeros(2)
    return np.asarray((np.median(found, axis=0) - 1) / 2 * len(found) / (len(found) + PRIOR_BOXES))


def with_margins(xyxy: Floats, margins: Floats) -> Floats:
    """The boxes as the user would draw them."""
    return np.asarray(xyxy + np.tile(_sizes(xyxy) * margins, 2) * [-1, -1, 1, 1])


def _sizes(xyxy: Floats) -> Floats:
    return xyxy[:, 2:] - xyxy[:, :2]
