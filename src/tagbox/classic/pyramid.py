"""An image as grids of visual words, one grid a scale."""

from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Ints

FLAT = 0
"""The word of a place with next to no gradient. It is evidence of nothing."""


class Pyramid(NamedTuple):
    """Every level covers the whole image with cells, and holds a word for each 2 x 2 of them.

    Attributes:
        words: The levels' words, row by row, finest level first.
        cells_wh: (levels, 2) the size of each level. It has one word fewer than cells along each side.
    """

    words: Ints
    cells_wh: Ints

    def boxes(self, indices: Ints) -> Floats:
        """The cells under some of the words, as `xyxy` in fractions of the image."""
        starts = np.cumsum([0, *(self.cells_wh - 1).prod(axis=1)])
        levels = np.searchsorted(starts, indices, side="right") - 1
        y, x = np.divmod(indices - starts[levels], self.cells_wh[levels, 0] - 1)
        return np.asarray(np.stack([x, y, x + 2, y + 2], axis=1) / np.tile(self.cells_wh[levels], 2))
