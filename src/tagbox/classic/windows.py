"""The search for the best bag-of-words window of a pyramid, through integral images (Ries et al., section 6.5).

A window is a row `level, x, y, width, height`, in cells. One of zero width stands for the empty prediction.
"""

from typing import NamedTuple

import numpy as np

from tagbox.classic.pyramid import Pyramid
from tagbox.core.arrays import Floats, Ints
from tagbox.core.kernels import kernel


class OverlapLimits(NamedTuple):
    """Admits the windows whose largest IoU with `boxes`, in fractions of the image, is from `least` to `most`."""

    boxes: Floats
    least: float
    most: float


FREE = OverlapLimits(np.zeros((0, 4)), 0.0, 1.0)
RUN = 512
"""Windows that are tested together."""


def best_window(pyramid: Pyramid, weights: Floats, shapes: Ints, limits: OverlapLimits = FREE) -> tuple[float, Ints]:
    """The admitted window, of one of `shapes`, whose words' weights have the largest sum. Ties go to coarser levels."""
    return _search(pyramid.words, pyramid.cells_wh, weights, shapes, *limits)


def window_box(pyramid: Pyramid, window: Ints) -> Floats:
    """A window as `xyxy` in fractions of the image."""
    level, x, y, width, height = window
    return np.asarray(np.array([x, y, x + width, y + height]) / np.tile(pyramid.cells_wh[level], 2))


def window_words(pyramid: Pyramid, window: Ints) -> Ints:
    """The words whose cells lie in a window."""
    return _words_inside(pyramid.words, pyramid.cells_wh, window)


@kernel
def _words_inside(words: Ints, cells_wh: Ints, window: Ints) -> Ints:
    level, x, y, width, height = window
    start = ((cells_wh[:level, 0] - 1) * (cells_wh[:level, 1] - 1)).sum()
    columns, rows = cells_wh[level] - 1
    grid = words[start : start + rows * columns].reshape(rows, columns)
    return grid[y : y + max(height - 1, 0), x : x + max(width - 1, 0)].flatten()


@kernel
def _integral(grid: Ints, weights: Floats) -> Floats:
    sums = np.zeros((grid.shape[0] + 1, grid.shape[1] + 1), np.float32)
    for y in range(grid.shape[0]):
        row, above, below, total = grid[y], sums[y, 1:], sums[y + 1, 1:], np.float32(0)
        for x in range(len(row)):
            total += weights[row[x]]
            below[x] = above[x] + total
    return sums


@kernel
def _overlap(x0: float, y0: float, x1: float, y1: float, boxes: Floats) -> float:
    largest = 0.0
    for k in range(len(boxes)):
        left, top, right, bottom = boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3]
        shared = max(min(x1, right) - max(x0, left), 0) * max(min(y1, bottom) - max(y0, top), 0)
        largest = max(largest, shared / ((x1 - x0) * (y1 - y0) + (right - left) * (bottom - top) - shared))
    return largest


@kernel
def _any_above(a: Floats, b: Floats, c: Floats, d: Floats, bar: np.float32) -> bool:
    """Whether any window of a run beats `bar`. Having no branch, this loop vectorises, and it rules out most runs."""
    count = np.int32(0)
    for k in range(len(d)):
        count += np.int32(d[k] - c[k] - b[k] + a[k] > bar)
    return bool(count)


@kernel
def _search(
    words: Ints, cells_wh: Ints, weights: Floats, shapes: Ints, boxes: Floats, least: float, most: float
) -> tuple[float, Ints]:
    best, window, end = np.float32(-np.inf), np.zeros(5, np.int64), len(words)
    for level in range(len(cells_wh) - 1, -1, -1):
        columns, rows = cells_wh[level]
        start = end - (rows - 1) * (columns - 1)
        sums, end = _integral(words[start:end].reshape(rows - 1, columns - 1), weights).ravel(), start
        for width, height in shapes:
            across, down = width - 1, (height - 1) * columns
            count = len(sums) - down - across if width <= columns else 0
            for first in range(0, count, RUN):  # Runs wrap around the rows; the windows that do so are passed over.
                a, b, c = sums[first:], sums[first + across :], sums[first + down :]
                d = sums[first + down + across :][:RUN]
                for k in range(len(d) if _any_above(a, b, c, d, best) else 0):
                    score = d[k] - c[k] - b[k] + a[k]
                    if score > best:
                        y, x = divmod(first + k, columns)
                        overlap = _overlap(x / columns, y / rows, (x + width) / columns, (y + height) / rows, boxes)
                        if x + width <= columns and least <= overlap <= most:
                            best, window[:] = score, (level, x, y, width, height)
    return float(best), window
