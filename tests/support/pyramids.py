"""Random word pyramids, and slow ways to read them."""

import numpy as np

from tagbox.classic.pyramid import Pyramid

CELLS_WH = np.array([[34, 24], [29, 20], [24, 17], [20, 14], [17, 12], [14, 10]])


def random_pyramid(rng, size, cells_wh=CELLS_WH):
    """Words from 1 to `size - 1`."""
    return Pyramid(rng.integers(1, size, (cells_wh - 1).prod(axis=1).sum()).astype(np.uint16), cells_wh)


def grids(pyramid):
    """A view of each level's words, as rows and columns."""
    parts = np.split(pyramid.words, np.cumsum((pyramid.cells_wh - 1).prod(axis=1))[:-1])
    return [part.reshape(rows - 1, columns - 1) for part, (columns, rows) in zip(parts, pyramid.cells_wh, strict=True)]
