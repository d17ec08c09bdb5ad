"""A seeded split into training and validation images."""

import numpy as np

from tagbox.core.arrays import Ints, Mask


def validation_mask(shows: Mask, groups: Ints, share: float, seed: int) -> Mask:
    """Choose about `share` of each class, and of the background, without parting a group.

    Every class keeps an image for training, and gets one for validation if it can spare it.

    Args:
        shows: (images, classes), whether the image has a box of the class.
        groups: The number of each image's group of near-duplicates, from 0.
        share: From 0 to 1.
        seed: The source of all randomness.
    """
    strata = np.column_stack([shows, ~shows.any(1)])
    counts = np.zeros((int(groups.max(initial=-1)) + 1, strata.shape[1]), int)
    np.add.at(counts, groups, strata)
    total, taken = counts.sum(0), np.zeros(strata.shape[1], int)
    chosen = np.zeros(len(counts), bool)
    order = np.random.default_rng(seed).permutation(len(counts))
    for stratum in np.argsort(total, kind="stable") if share else ():
        members = order[(counts[order, stratum] > 0) & ~chosen[order]]
        smallest = members[np.argsort(counts[members, stratum], kind="stable")]
        for wanted, options in ((share * total[stratum], members), (None, smallest)):
            for group in options:
                closer = taken[stratum] + counts[group, stratum] / 2 < wanted if wanted else not taken[stratum]
                if closer and ((taken + counts[group] < total) | (counts[group] == 0)).all():
                    chosen[group], taken = True, taken + counts[group]
    return chosen[groups]
