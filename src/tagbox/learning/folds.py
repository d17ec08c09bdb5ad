"""Models that have not seen the image that they score, so that no image confirms its own first guess."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask

FOLDS = 3


@dataclass(frozen=True, eq=False)
class Folds:
    """Which of several models each image is held out of. Near duplicates share a fold.

    Attributes:
        sees: (images, models) whether a model may train on an image.
        general: How many of the models, from the first, serve new images.
    """

    of: Ints
    sees: Mask
    general: int = FOLDS

    @classmethod
    def single(cls, images: int) -> Folds:
        """One model, which sees every image."""
        return cls(np.zeros(images, np.int64), np.ones((images, 1), bool), 1)

    @classmethod
    def deal(cls, groups: Ints, tagged: Mask) -> Folds:
        """Deal the groups out in turn, the tagged first. A side that is all one group is held out of no model."""
        order = np.argsort(~tagged, kind="stable")
        turns = {group: turn for turn, group in enumerate(dict.fromkeys(groups[order].tolist()))}
        of = np.array([turns[group] % FOLDS for group in groups.tolist()])
        sees = of[:, None] != np.arange(FOLDS)
        for side in (tagged, ~tagged):
            sees[side] |= ~sees[side].any(0)
        return cls(of, sees)

    def sharing(self, images: Ints, groups: Ints) -> Folds:
        """Let every model see the few `images` that the user boxed, and add `FOLDS` models to hold those out of."""
        if not len(images):
            return self
        of, further = self.of.copy(), np.ones((len(self.of), FOLDS), bool)
        own = Folds.deal(groups[images], np.ones(len(images), bool)).of
        of[images], further[images, own] = self.general + own, False
        sees = self.sees | np.isin(np.arange(len(of)), images)[:, None]
        return Folds(of, np.hstack([sees, further]), self.general)

    @property
    def held_out(self) -> Mask:
        """The images that their own fold's model did not see."""
        return np.asarray(~self.sees[np.arange(len(self.of)), self.of])

    def model(self, weights: Floats, image: int) -> Floats:
        """The column of `weights` that did not see an image."""
        return weights[..., self.of[image]]


class Folded(NamedTuple):
    """A linear model for each of some folds, along the last axis of `weights`."""

    folds: Folds
    weights: Floats

    def held_out(self, image: int) -> Floats:
        """The model that did not see an image."""
        return self.folds.model(self.weights, image)

    def mean(self) -> Floats:
        """The model for new images."""
        return np.asarray(self.weights[..., : self.folds.general].mean(-1))
