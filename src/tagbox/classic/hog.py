"""Histograms of oriented gradients, as Felzenszwalb et al. (2010, section 6) define them."""

import numpy as np

from tagbox.core.arrays import Floats, Ints, Pixels
from tagbox.core.kernels import kernel

CELL = 8
"""Pixels along a cell's side."""
DIRECTIONS = 18
ORIENTATIONS = DIRECTIONS // 2
VALUES = DIRECTIONS + ORIENTATIONS + 4
CLIP = 0.2

_COSINES = tuple(np.cos(np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS).astype(np.float32))
_SINES = tuple(np.sin(np.arange(ORIENTATIONS) * np.pi / ORIENTATIONS).astype(np.float32))


def hog_cells(rgb: Pixels, noise: float) -> Floats:
    """(rows, columns, 31) for an image whose sides are multiples of `CELL`.

    A cell holds 18 contrast-sensitive values, 9 insensitive ones and 4 of texture. Border cells are kept: pixels and
    cell energies are repeated outwards. `noise` is added to each block's energy, so that blocks much weaker than it
    stay faint.
    """
    planes = np.pad(rgb.transpose(2, 0, 1), ((0, 0), (1, 1), (1, 1)), mode="edge")
    histograms = np.ascontiguousarray(_vote(np.ascontiguousarray(planes))[1:-1, 1:-1])
    folded = histograms[..., :ORIENTATIONS] + histograms[..., ORIENTATIONS:]
    energy = np.pad(np.einsum("yxo,yxo->yx", folded, folded), 1, mode="edge")
    blocks = energy[:-1, :-1] + energy[:-1, 1:] + energy[1:, :-1] + energy[1:, 1:]
    return _normalise(histograms, 1 / np.sqrt(blocks + np.float32(noise)))


def join_cells(cells: Floats) -> Floats:
    """(rows - 1, columns - 1, 124): every 2 x 2 cells as one descriptor (Ries et al., section 5.2)."""
    return np.concatenate([cells[:-1, :-1], cells[:-1, 1:], cells[1:, :-1], cells[1:, 1:]], axis=2)


@kernel
def _strongest_gradients(planes: Pixels, y: int, dx: Floats, dy: Floats, squared: Floats) -> None:
    """Along one row, the gradient of the channel where it is strongest."""
    squared[:] = -1
    for plane in planes:
        above, left, right, below = plane[y, 1:], plane[y + 1], plane[y + 1, 2:], plane[y + 2, 1:]
        for x in range(len(dx)):
            across, down = np.float32(right[x]) - np.float32(left[x]), np.float32(below[x]) - np.float32(above[x])
            strength = across * across + down * down
            stronger = strength > squared[x]
            dx[x] = across if stronger else dx[x]
            dy[x] = down if stronger else dy[x]
            squared[x] = max(strength, squared[x])


@kernel
def _snap(dx: Floats, dy: Floats, directions: Ints) -> None:
    """The nearest of the 18 directions to each gradient."""
    for x in range(len(dx)):
        best, direction = np.float32(0), np.int32(0)
        for k in range(ORIENTATIONS):
            along = _COSINES[k] * dx[x] + _SINES[k] * dy[x]
            if abs(along) > best:
                best, direction = abs(along), np.int32(k if along > 0 else k + ORIENTATIONS)
        directions[x] = direction


@kernel
def _vote(planes: Pixels) -> Floats:
    """Share each pixel's magnitude bilinearly among four cells. Planes and cells have a border of one."""
    height, width = planes.shape[1] - 2, planes.shape[2] - 2
    histograms = np.zeros((height // CELL + 2, (width // CELL + 2) * DIRECTIONS), np.float32)
    dx, dy, squared = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    directions, line = np.zeros(width, np.uint32), np.zeros(histograms.shape[1], np.float32)
    positions = (np.arange(max(height, width)) + 0.5) / CELL + 0.5
    shares, offsets = (positions % 1).astype(np.float32), (positions // 1 * DIRECTIONS).astype(np.uint32)
    for y in range(height):
        _strongest_gradients(planes, y, dx, dy, squared)
        _snap(dx, dy, directions)
        magnitudes = np.sqrt(squared)
        for x in range(width):
            slot, right = offsets[x] + directions[x], magnitudes[x] * shares[x]
            line[slot] += magnitudes[x] - right
            line[slot + np.uint32(DIRECTIONS)] += right
        upper, lower, share = histograms[int(positions[y])], histograms[int(positions[y]) + 1], shares[y]
        for k in range(len(line)):
            upper[k] += line[k] - line[k] * share
            lower[k] += line[k] * share
        line[:] = 0
    return histograms.reshape(len(histograms), -1, DIRECTIONS)


@kernel
def _normalise(histograms: Floats, gains: Floats) -> Floats:
    """Scale each cell by its four blocks' gains, clip, and sum over the blocks or over the directions."""
    rows, columns, _ = histograms.shape
    cells = np.zeros((rows, columns, VALUES), np.float32)
    clip, half = np.float32(CLIP), np.float32(0.5)
    for y in range(rows):
        for x in range(columns):
            for block in range(4):
                gain, texture = gains[y + block // 2, x + block % 2], np.float32(0)
                for k in range(DIRECTIONS):
                    value = min(histograms[y, x, k] * gain, clip)
                    cells[y, x, k] += half * value
                    texture += value
                for k in range(ORIENTATIONS):
                    value = histograms[y, x, k] + histograms[y, x, k + ORIENTATIONS]
                    cells[y, x, DIRECTIONS + k] += half * min(value * gain, clip)
                cells[y, x, DIRECTIONS + ORIENTATIONS + block] = texture * np.float32(DIRECTIONS**-0.5)
    return cells
