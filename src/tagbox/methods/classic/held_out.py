"""How well a class's model tells images apart that it has not seen."""

from collections.abc import Mapping, Sequence

import numpy as np

from tagbox.data.arrays import Floats, Ints
from tagbox.methods.classic.initial import Tagged
from tagbox.methods.classic.model import fit_class
from tagbox.methods.classic.views import View, spread

FOLDS = 3
MOST_NEGATIVES = 400
"""That a fold's model trains on."""
MOST_ROUNDS = 1


def held_out_presence(
    positives: Mapping[int, Tagged], negatives: Mapping[int, View], groups: Ints, rounds: int, seed: int
) -> Floats:
    """Each image's presence under a model fitted from the start without its group. NaN where there is none."""
    views = {**{index: item.view for index, item in positives.items()}, **negatives}
    folds = _folds(groups, list(views))
    presence = np.full(len(groups), np.nan)
    for fold in range(FOLDS):
        tagged = [item for index, item in positives.items() if folds[index] != fold]
        others = [view for index, view in negatives.items() if folds[index] != fold][:MOST_NEGATIVES]
        tested = [index for index in views if folds[index] == fold]
        if tagged and tested and bool(others) == bool(negatives):
            model, _ = fit_class(tagged, others, min(rounds, MOST_ROUNDS), seed)
            presence[tested] = spread(model.presence, [views[index] for index in tested])
    return presence


def _folds(groups: Ints, order: Sequence[int]) -> dict[int, int]:
    """Deal the groups out in turn, as their images come up."""
    turns = {group: turn for turn, group in enumerate(dict.fromkeys(groups[order].tolist()))}
    return {index: turns[groups[index]] % FOLDS for index in order}
