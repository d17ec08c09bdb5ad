"""Which classes compete for objects. Two tags of an image may name two things, or one: "raccoon" and "animal"."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import iou
from tagbox.learning.verdicts import beats_chance, share_above
from tagbox.pipeline.settings import SelectionSettings

PRIOR_IMAGES = 2
"""Two classes count as having chosen different boxes in this many further images, so that one image cannot decide."""


def find_rivals(
    tagged: Mapping[int, Mask],
    presence: Mapping[int, Floats],
    best: Mapping[int, Mapping[int, Floats]],
    settings: SelectionSettings,
) -> dict[int, list[int]]:
    """The rivals of each class. All is by label.

    Args:
        tagged: (images,) which have the tag.
        presence: (images,) the class's held-out presence, or NaN.
        best: By tagged image, the box that the class chooses when it has no rivals.
        settings: The limits.
    """
    rivals: dict[int, list[int]] = {label: [] for label in tagged}
    for a, b in combinations([label for label in tagged if beats_chance(presence[label], tagged[label])], 2):
        both = np.flatnonzero(tagged[a] & tagged[b]).tolist()
        same = sum(iou(best[a][image][None], best[b][image][None]).item() > settings.rival_iou for image in both)
        seen = min(_seen_beside(presence[one], tagged[one], tagged[other]) for one, other in ((a, b), (b, a)))
        if seen >= settings.rival_auc and same / (len(both) + PRIOR_IMAGES) < settings.rival_share:
            rivals[a].append(b)
            rivals[b].append(a)
    return rivals


def _seen_beside(presence: Floats, tagged: Mask, other: Mask) -> float:
    """The AUC of a class in the images of another, or against them if they share none. 0 if it is in them all."""
    measured = ~np.isnan(presence)
    with_it, without = measured & tagged & (other | ~(tagged & other).any()), measured & other & ~tagged
    return share_above(presence[with_it], presence[without]) if with_it.any() and without.any() else 0
