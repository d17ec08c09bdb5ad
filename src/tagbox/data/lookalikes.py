"""Groups of near-duplicate images, such as frames of one clip, from their pixels."""

import numpy as np
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tagbox.core.arrays import Floats, Ints, Pixels

SKETCH_SIDE = 64
"""Images need no more pixels a side than this for `sketch`."""

_GRID = 12
_THRESHOLDS = (0.88, 0.94, 0.97, 0.99, 0.997)
_BLOCK = 512


def sketch(rgb: Pixels) -> Floats:
    """A unit vector of the picture's coarse layout, which size, compression and exposure hardly change."""
    small = np.asarray(Image.fromarray(rgb).resize((_GRID, _GRID), Image.Resampling.BILINEAR), np.float32)
    small = small - small.mean((0, 1))
    # Bright above and dark below is what most photographs share, so it should not make two alike.
    layout = (small - 0.7 * small.mean(1, keepdims=True)).ravel()
    unit: Floats = layout / max(float(np.linalg.norm(layout)), 1e-3)
    return unit


def lookalike_groups(sketches: Floats) -> Ints:
    """A group number for each sketch. Chains of look-alikes are one group, so a slow pan stays together.

    A fixed camera makes everything alike, so the test tightens until no group holds over half of the images.
    """
    for threshold in _THRESHOLDS:
        groups = _chains(sketches, threshold)
        if np.bincount(groups, minlength=1).max() <= max(len(groups) / 2, 1):
            break
    return groups


def _chains(sketches: Floats, threshold: float) -> Ints:
    """Connected components, joined a block of rows at a time so that memory stays linear."""
    count = len(sketches)
    groups: Ints = np.arange(count)
    for start in range(0, count, _BLOCK):
        alike = sketches[start : start + _BLOCK] @ sketches[start:].T >= threshold
        rows, columns = np.nonzero(alike & (groups[start : start + _BLOCK, None] != groups[start:]))
        links = coo_array((np.ones(len(rows), bool), (groups[start + rows], groups[start + columns])), (count, count))
        groups = connected_components(links, directed=False)[1][groups]
    return np.unique(groups, return_inverse=True)[1]
