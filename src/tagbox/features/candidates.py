"""The most object-like of OWL-ViT's boxes, each described by both networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagbox.data.arrays import Arrays, Floats
from tagbox.data.grids import inside_and_ring
from tagbox.features.proposals import query_logits
from tagbox.features.vectors import unit, unpack, whitening_axes

KINDS = (
    *("object", "thing", "animal", "person", "vehicle", "logo", "sign", "flower", "tool", "toy"),
    *("bird", "building", "food", "bottle", "box", "hole", "stain", "label", "device", "ball"),
)
"""Asked for together, these stand for "any object" better than those words do."""
COUNT = 128
"""Of an image that is one tile. With more tiles it grows as their square root."""
BAG_SHARE = 0.375
"""The latent learner sees this share of an image's candidates, the most object-like."""
SHIFT_WEIGHT = 6
"""The network's shift is high for the one box that it would give for an object, whatever the query."""
WIDTHS = (128, 128, 64)
"""Values kept of a box's embedding, of its mean patch, and of that less the mean patch around it."""


def prompt(name: str) -> str:
    """The query for a class name."""
    return f"a photo of a {name.replace('_', ' ')}"


class Candidates(NamedTuple):
    """Boxes in shares of the image's sides, most object-like first.

    Attributes:
        logits: The network's, with a column for each of `KINDS` and then one for each class name.
    """

    xyxy: Floats
    objectness: Floats
    shift: Floats
    logits: Floats
    features: Floats

    def word_logits(self, label: int) -> Floats:
        """The columns of `KINDS`, and last that of one class's name."""
        return self.logits[:, [*range(len(KINDS)), len(KINDS) + label]]

    @property
    def bag(self) -> tuple[Floats, Floats]:
        """The features and log priors that the latent learner sees."""
        count = round(len(self.xyxy) * BAG_SHARE)
        return self.features[:count], self.objectness[:count]


def candidates(proposals: Arrays, grid: Floats, queries: Floats, tiles: int) -> Candidates:
    """`queries` are those of `KINDS`, then any others. The features still need a `Projection`."""
    logits, xyxy, shift = query_logits(proposals, queries), proposals["xyxy"], proposals["shift"]
    kinds = logits[:, : len(KINDS)]
    objectness = (kinds.mean(1) + kinds.max(1)) / 2 + SHIFT_WEIGHT * shift
    best = np.argsort(-objectness, kind="stable")[: round(COUNT * tiles**0.5)]
    inside, ring = map(unit, inside_and_ring(xyxy[best], grid))
    features = np.hstack([unpack(proposals["embeddings"][best]), inside, inside - ring])
    return Candidates(xyxy[best], objectness[best], shift[best], logits[best], features)


@dataclass(frozen=True, eq=False)
class Projection:
    """Each of the three views of a box on its main axes, half whitened and of unit length.

    Whitening brings out what tells look-alikes apart; doing it fully would bring out the noise too.
    """

    mean: Floats
    axes: Sequence[Floats]

    @classmethod
    def fit(cls, features: Floats, patch_width: int) -> "Projection":
        """From a sample of candidates."""
        views = zip(np.hsplit(features, [-2 * patch_width, -patch_width]), WIDTHS, strict=True)
        return cls(features.mean(0), [whitening_axes(view, width, 0.25) for view, width in views])

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Projection":
        """The inverse of `to_arrays`."""
        return cls(arrays["mean"], [arrays[f"axes {view}"] for view in range(len(WIDTHS))])

    def to_arrays(self) -> Arrays:
        """For a model file."""
        return {"mean": self.mean, **{f"axes {view}": axes for view, axes in enumerate(self.axes)}}

    def __call__(self, features: Floats) -> Floats:
        views = np.hsplit(features - self.mean, np.cumsum([len(axes) for axes in self.axes])[:-1])
        return np.hstack([unit(view @ axes) for view, axes in zip(views, self.axes, strict=True)])
