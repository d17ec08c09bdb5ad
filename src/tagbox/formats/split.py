"""A seeded split into training and validation images, which goes on from the sides that some already have."""

from collections.abc import Sequence

import numpy as np

from tagbox.core.arrays import Ints, Mask
from tagbox.core.boxes import BoxedImage
from tagbox.data.images import read_image
from tagbox.formats.copies import Sources, each_image

TRAIN, VAL, NEW = 0, 1, -1
OVERALL_WEIGHT = 10
"""How much more it matters to meet the share among all images than within a class."""


def near_duplicates(images: Sequence[BoxedImage], sources: Sources) -> Ints:
    """The number of each image's group of look-alikes."""
    from tagbox.data.lookalikes import SKETCH_SIDE, lookalike_groups, sketch  # scipy is slow to import.

    sketches = each_image(
        lambda _, source: sketch(read_image(source, SKETCH_SIDE).rgb), images, sources, "Finding near-duplicates"
    )
    return lookalike_groups(np.array(sketches))


def validation_mask(strata: Mask, groups: Ints, sides: Ints, share: float, seed: int) -> Mask:
    """Choose as nearly `share` of all images, and of each stratum, as whole groups allow.

    No stratum loses its last training image.

    Args:
        strata: (images, strata): an image's classes, or background. An image in none does not count.
        groups: The number of each image's group of near-duplicates, from 0.
        sides: TRAIN or VAL for an image that must stay there, else NEW. A new image joins its group.
        share: From 0 to 1.
        seed: The source of all randomness.
    """
    strata, count = np.column_stack([strata, strata.any(1)]), int(groups.max(initial=-1)) + 1
    in_train, in_val = (np.isin(np.arange(count), groups[sides == side]) for side in (TRAIN, VAL))
    held = np.where(sides == NEW, (in_val & ~in_train)[groups], sides == VAL)
    counts = np.zeros((count, strata.shape[1]), np.int64)
    np.add.at(counts, groups, strata)
    free = np.flatnonzero(~in_train & ~in_val & (counts[:, -1] > 0))
    free = np.random.default_rng(seed).permutation(free)
    chosen = free[_choose(counts[free], strata[held].sum(0), strata.sum(0), share)]
    return np.asarray(held | np.isin(groups, chosen))


def _choose(counts: Ints, taken: Ints, total: Ints, share: float) -> Mask:
    """Add or drop single groups for as long as that comes nearer: first without passing `share`, then freely."""
    wanted, chosen = share * total, np.zeros(len(counts), bool)
    weights = np.append(np.ones(len(total) - 1), OVERALL_WEIGHT) / np.maximum(total, 1)

    def cost(held: Ints) -> float:
        # Having no validation image at all counts as one more miss.
        return float((np.square(held - wanted) + 4 * (held == 0)) @ weights)

    for limit in (np.ceil(wanted), total):
        before = np.inf
        while cost(taken) < before:
            before = cost(taken)
            for group, own in enumerate(counts):
                trial = taken - own if chosen[group] else taken + own
                allowed = chosen[group] or ((trial <= limit) & (trial < total) | (own == 0)).all()
                if allowed and cost(trial) < cost(taken):
                    chosen[group], taken = not chosen[group], trial
    return chosen
