"""How well a class's model tells images apart that it has not seen."""

from collections.abc import Mapping

import numpy as np

from tagbox.classic.image_features import ImageFeatures
from tagbox.classic.initial import TaggedImage
from tagbox.classic.model import fit_class
from tagbox.compute.threads import batched_map
from tagbox.core.arrays import Floats, Ints
from tagbox.learning.folds import FOLDS, Folds

MOST_NEGATIVES = 400
"""A fold's model trains on at most this many negative images."""
MOST_ROUNDS = 1


def held_out_presence(
    positives: Mapping[int, TaggedImage], negatives: Mapping[int, ImageFeatures], groups: Ints, rounds: int, seed: int
) -> Floats:
    """Each image's presence under a model fitted from the start without its group. NaN where there is none."""
    images = {**{index: item.features for index, item in positives.items()}, **negatives}
    folds = Folds.deal(groups, np.isin(np.arange(len(groups)), list(positives))).of
    presence = np.full(len(groups), np.nan)
    for fold in range(FOLDS):
        tagged = [item for index, item in positives.items() if folds[index] != fold]
        others = [features for index, features in negatives.items() if folds[index] != fold][:MOST_NEGATIVES]
        tested = [index for index in images if folds[index] == fold]
        if tagged and tested and bool(others) == bool(negatives):
            model, _ = fit_class(tagged, others, min(rounds, MOST_ROUNDS), seed)
            presence[tested] = batched_map(model.presence, [images[index] for index in tested])
    return presence
