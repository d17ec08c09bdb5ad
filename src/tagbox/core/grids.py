"""Boxes on a grid of patches. Boxes here are in shares of the image's sides."""

import numpy as np

from tagbox.core.arrays import Floats


def coverage(xyxy: Floats, grid_hw: tuple[int, int]) -> Floats:
    """The share of each patch (columns, in reading order) that each box (rows) covers."""
    down, across = _spans(xyxy[:, 1], xyxy[:, 3], grid_hw[0]), _spans(xyxy[:, 0], xyxy[:, 2], grid_hw[1])
    return (down[:, :, None] * across[:, None]).reshape(len(xyxy), grid_hw[0] * grid_hw[1])


def inside_and_ring(xyxy: Floats, grid: Floats, ring_width: float) -> tuple[Floats, Floats]:
    """The mean of an (height, width, n) grid in each box, and in the ring around it. A missing ring gives zeros.

    The ring is `ring_width` times the size of the box wide, and at least one patch.
    """
    margins = np.maximum((xyxy[:, 2:] - xyxy[:, :2]) * ring_width, [1 / grid.shape[1], 1 / len(grid)])
    (inner, area), (outer, wider) = box_sums(xyxy, grid), box_sums(xyxy + np.hstack([-margins, margins]), grid)
    return inner / np.maximum(area, 1e-6), (outer - inner) / np.maximum(wider - area, 1)


def box_sums(xyxy: Floats, grid: Floats) -> tuple[Floats, Floats]:
    """The sum of an (height, width, n) grid over each box (rows), and a column of their areas in patches."""
    height, width, depth = grid.shape
    down, across = _spans(xyxy[:, 1], xyxy[:, 3], height), _spans(xyxy[:, 0], xyxy[:, 2], width)
    columns = (down @ grid.reshape(height, -1)).reshape(len(xyxy), width, depth)
    return (across[:, None] @ columns)[:, 0], (down.sum(1) * across.sum(1))[:, None]


def _spans(starts: Floats, stops: Floats, count: int) -> Floats:
    edges = np.arange(count)
    lengths = np.minimum(stops[:, None] * count, edges + 1) - np.maximum(starts[:, None] * count, edges)
    return np.asarray(np.maximum(lengths, 0), np.float32)
