"""An image's patches, summarised by a few prototypes so that images can be matched against each other."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats
from tagbox.core.grids import coverage
from tagbox.core.vectors import pack, unit, unpack

LAYOUT_CELLS = np.array([(x, y, x + 1, y + 1) for y in range(3) for x in range(3)]) / 3


class Prototypes(NamedTuple):
    """A summary of an image's patches. `Prototypes()` is the empty case.

    Attributes:
        packed: The prototypes, a row each.
        backdrop: For each, from 0 to 1, how like it is to the image's border and to most of its area.
        layout: The mean patch of each ninth of the image, in one row.
    """

    packed: NDArray[np.int8] = np.zeros((0, 0), np.int8)
    backdrop: Floats = np.zeros(0)
    layout: Floats = np.zeros(0)

    def vectors(self) -> Floats:
        """The prototypes as unit rows."""
        return unpack(self.packed)


def find_prototypes(grid: Floats, density: float) -> Prototypes:
    """Up to `density` times the square root of the number of patches.

    Farthest-point sampling gives small, rare things prototypes of their own; one Lloyd step then denoises them.
    """
    height, width, depth = grid.shape
    patches = grid.reshape(-1, depth)
    nearest = _farthest_points(patches, round(density * len(patches) ** 0.5))
    members = (nearest == np.unique(nearest)[:, None]).astype(np.float32)
    prototypes = unit(members @ patches)
    border = np.pad(np.zeros((height - 2, width - 2), np.float32), 1, constant_values=1).ravel()
    shares = members @ (border / border.sum() + 1 / len(patches)) / 2
    backdrop = np.sqrt(np.maximum(prototypes @ prototypes.T, 0) ** 2 @ shares)
    layout = coverage(LAYOUT_CELLS, (height, width)) @ patches / len(patches)
    return Prototypes(pack(prototypes), backdrop, layout.ravel())


def _farthest_points(patches: Floats, count: int) -> NDArray[np.int64]:
    """For each patch, which of `count` far-apart patches is nearest."""
    best, nearest = patches @ patches[(patches @ patches.sum(0)).argmax()], np.zeros(len(patches), np.int64)
    for index in range(1, count):
        cosines = patches @ patches[best.argmin()]
        nearest[cosines > best] = index
        np.maximum(best, cosines, out=best)
    return nearest
