"""Counting words in regions, and the pixels under the positive ones (Ries et al., section 5.2)."""

import cv2
import numpy as np

from tagbox.classic.pyramid import FLAT, Pyramid
from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.kernels import kernel

RANDOM_BOXES = 5
SHORTEST_SIDE = 0.25
"""The least width and height of a random box, as a share of the image's."""
BLUR = 3.0


def negative_regions(rng: np.random.Generator) -> Floats:
    """The whole image and `RANDOM_BOXES` boxes in it, in fractions of the image (section 7.1)."""
    sizes = rng.uniform(SHORTEST_SIDE, 1, (RANDOM_BOXES, 2))
    corners = rng.random((RANDOM_BOXES, 2)) * (1 - sizes)
    return np.vstack([[0, 0, 1, 1], np.hstack([corners, corners + sizes])])


def count_regions(pyramid: Pyramid, regions: Floats, size: int) -> Ints:
    """For each of `size` words, how many of the regions hold it at some scale."""
    counts = _count(pyramid.words, pyramid.cells_wh, regions, size)
    counts[FLAT] = 0
    return counts


@kernel
def _count(words: Ints, cells_wh: Ints, regions: Floats, size: int) -> Ints:
    counts = np.zeros(size, np.uint16)
    for left, top, right, bottom in regions:
        seen, start = np.zeros(size, np.uint8), 0
        for columns, rows in cells_wh:
            for y in range(round(top * rows), round(bottom * rows) - 1):
                first = start + y * (columns - 1)
                for word in words[first + round(left * columns) : first + max(round(right * columns) - 1, 0)]:
                    seen[word] = 1
            start += (columns - 1) * (rows - 1)
        counts += seen
    return counts


def word_votes(pyramid: Pyramid, positive: Mask, shape_hw: tuple[int, int]) -> Floats:
    """For each pixel of a map, how many positive words lie over it, at all scales."""
    height, width = shape_hw
    boxes = pyramid.boxes(np.flatnonzero(positive[pyramid.words]))
    left, top, right, bottom = np.rint(boxes * [width, height, width, height]).astype(np.int64).T
    steps = np.zeros((height + 1) * (width + 1))
    for y, x, sign in ((top, left, 1), (top, right, -1), (bottom, left, -1), (bottom, right, 1)):
        steps += sign * np.bincount(y * (width + 1) + x, minlength=len(steps))
    return np.asarray(cv2.integral(steps.reshape(height + 1, width + 1))[1:-1, 1:-1], np.float32)


def word_density(pyramid: Pyramid, positive: Mask, shape_hw: tuple[int, int]) -> Floats:
    """The votes, smoothed, from 0 to 1 at their peak."""
    votes = np.asarray(cv2.GaussianBlur(word_votes(pyramid, positive, shape_hw), (0, 0), BLUR), np.float32)
    return votes / max(float(votes.max()), 1e-6)
