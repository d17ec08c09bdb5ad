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
    height, width, depth = grid.shape
    margins = np.maximum((xyxy[:, 2:] - xyxy[:, :2]) * ring_width, [1 / width, 1 / height])
    inside = coverage(xyxy, (height, width))
    ring = coverage(xyxy + np.hstack([-margins, margins]), (height, width)) - inside
    rows = grid.reshape(-1, depth)
    return inside @ rows / np.maximum(inside.sum(1), 1e-6)[:, None], ring @ rows / np.maximum(ring.sum(1), 1)[:, None]


def _spans(starts: Floats, stops: Floats, count: int) -> Floats:
    edges = np.arange(count)
    lengths = np.minimum(stops[:, None] * count, edges + 1) - np.maximum(starts[:, None] * count, edges)
    return np.asarray(np.maximum(lengths, 0), np.float32)
