"""Box arithmetic. Boxes are rows of `xyxy`: zero-based and half-open."""

import numpy as np

from tagbox.core.arrays import Floats, Mask

MIN_IOU = 0.5
"""A box that overlaps an object by this much is right."""


def area(xyxy: Floats) -> Floats:
    """The area of each box."""
    return (xyxy[..., 2] - xyxy[..., 0]) * (xyxy[..., 3] - xyxy[..., 1])


def intersection(a: Floats, b: Floats) -> Floats:
    """The area shared by each box of `a` (rows) and each of `b` (columns)."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def iou(a: Floats, b: Floats) -> Floats:
    """Intersection over union of each box of `a` (rows) with each of `b` (columns)."""
    shared = intersection(a, b)
    return np.asarray(shared / np.maximum(area(a)[:, None] + area(b) - shared, 1e-12))


def containment(a: Floats, b: Floats) -> Floats:
    """Intersection over the smaller area, of each box of `a` (rows) with each of `b` (columns)."""
    return np.asarray(intersection(a, b) / np.maximum(np.minimum.outer(area(a), area(b)), 1e-12))


def clip(xyxy: Floats, size_wh: tuple[float, float]) -> Floats:
    """The boxes cut to the image."""
    return np.clip(xyxy, 0, np.tile(size_wh, 2))


def hits(overlap: Floats) -> Mask:
    """Which boxes (rows of IoU) are right: each in turn takes the free object that it overlaps most, if by enough."""
    free, taken = overlap.copy(), np.zeros(len(overlap), bool)
    for row in np.flatnonzero((overlap >= MIN_IOU).any(1)):
        best = free[row].argmax()
        if free[row, best] >= MIN_IOU:
            taken[row], free[:, best] = True, 0
    return taken
