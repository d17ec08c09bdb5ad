"""Models that have not seen the image that they score, so that no image confirms its own first guess."""

from dataclasses import dataclass

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask

FOLDS = 3


@dataclass(frozen=True, eq=False)
class Folds:
    """Which of `FOLDS` models each image is held out of. Near duplicates share a fold.

    Attributes:
        sees: (images, FOLDS) whether a model may train on an image.
    """

    of: Ints
    sees: Mask

    @classmethod
    def deal(cls, groups: Ints, tagged: Mask) -> "Folds":
        """Deal the groups out in turn, the tagged first. A side that is all one group is held out of no model."""
        order = np.argsort(~tagged, kind="stable")
        turns = {group: turn for turn, group in enumerate(dict.fromkeys(groups[order].tolist()))}
        of = np.array([turns[group] % FOLDS for group in groups.tolist()])
        sees = of[:, None] != np.arange(FOLDS)
        for side in (tagged, ~tagged):
            sees[side] |= ~sees[side].any(0)
        return cls(of, sees)

    @property
    def held_out(self) -> Mask:
        """The images that their own fold's model did not see."""
        return np.asarray(~self.sees[np.arange(len(self.of)), self.of])

    def model(self, weights: Floats, image: int) -> Floats:
        """The column of `weights` that did not see an image."""
        return weights[:, self.of[image]]
