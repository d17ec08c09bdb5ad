"""The grids that the dense head reads: two layers of ResNet's cells and DINOv2's patches, each on a few main axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats, Ints
from tagbox.core.kernels import kernel
from tagbox.core.vectors import whitening_axes
from tagbox.pipeline.settings import Settings

STEP = 1 / 128
"""Of the stored values. A cell's vector has a length of about one, so hardly a value is clipped."""
NEIGHBOURS = ((1, 0), (-1, 0), (0, 1), (0, -1))


class _Tap(NamedTuple):
    """The columns of a point's features that come from the first values of a grid, so many cells away."""

    grid: NDArray[np.int8]
    start: int
    stop: int
    right: int
    down: int


@dataclass(frozen=True, eq=False)
class Pyramid:
    """(height, width, depth) grids over one image, the finest first. Points are in shares of the image's sides.

    A point's features are its values in each grid, and the first half of the finest grid's values one cell to each
    side of it. Those tell the middle of an object from its edge.
    """

    grids: Sequence[NDArray[np.int8]]

    @property
    def size_wh(self) -> Floats:
        """The cells across and down."""
        return np.array(self.grids[0].shape[1::-1], np.float32)

    def centres(self, cells: Ints) -> Floats:
        """The middles of some cells, which are numbered in reading order."""
        return np.asarray((np.column_stack(np.divmod(cells, self.grids[0].shape[1])[::-1]) + 0.5) / self.size_wh)

    def features(self, points: Floats) -> Floats:
        """A row for each point."""
        taps, (height, width) = self._taps(), self.grids[0].shape[:2]
        rows = np.empty((len(points), taps[-1].stop), np.float32)
        for grid, start, stop, right, down in taps:
            _sample(grid, points.astype(np.float64, "C"), right / width, down / height, rows, start, stop)
        return rows

    def apply(self, weights: Floats) -> Floats:
        """The (height, width) scores of a linear model of `features` at the `centres`, without forming those."""
        scaled, shape = (STEP * weights).astype(np.float32), self.grids[0].shape[:2]
        scores = np.full(shape, weights[-1], np.float32)
        for grid, start, stop, right, down in self._taps():
            scores += cv2.resize(_scores(grid, scaled[start:stop], right, down), shape[::-1])
        return scores

    def _taps(self) -> list[_Tap]:
        taps, finest, start = [], self.grids[0], 0
        for grid, shift in [*((grid, (0, 0)) for grid in self.grids), *((finest, shift) for shift in NEIGHBOURS)]:
            taps.append(_Tap(grid, start, start := start + grid.shape[2] // (2 if any(shift) else 1), *shift))
        return taps


@dataclass(frozen=True, eq=False)
class PyramidEncoder:
    """For each grid, the mean of its raw vectors and their main axes, half whitened, the strongest first."""

    means: list[Floats]
    axes: list[Floats]

    @classmethod
    def fit(cls, images: Sequence[Sequence[Floats]], settings: Settings) -> PyramidEncoder:
        """Learn from the raw grids of some images."""
        means, axes = [], []
        for grids, width in zip(zip(*images, strict=True), settings.fine.widths, strict=True):
            rows = np.vstack([grid.reshape(-1, grid.shape[2])[:: 1 + grid[..., 0].size // 700] for grid in grids])
            main = whitening_axes(rows, width, settings.features.whitening)[:, ::-1]
            means.append(rows.mean(0))
            axes.append(main / (np.linalg.norm((rows - means[-1]) @ main, axis=1).mean() + 1e-6))
        return cls(means, axes)

    def __call__(self, raw: Sequence[Floats]) -> Pyramid:
        """The pyramid of an image's raw grids."""
        grids = []
        for grid, mean, axes in zip(raw, self.means, self.axes, strict=True):
            values = (grid.reshape(-1, len(mean)) @ axes - mean @ axes) / STEP
            grids.append(np.rint(values).clip(-127, 127).astype(np.int8).reshape(*grid.shape[:2], -1))
        return Pyramid(grids)


@kernel
def _sample(
    grid: NDArray[np.int8], points: Floats, right: float, down: float, rows: Floats, start: int, stop: int
) -> None:
    """Interpolate the grid's first values into some columns of `rows`. The outer cells' values go on outwards."""
    height, width = grid.shape[:2]
    for point in range(len(points)):
        x = min(max((points[point, 0] + right) * width - 0.5, 0.0), width - 1.0)
        y = min(max((points[point, 1] + down) * height - 0.5, 0.0), height - 1.0)
        row = rows[point, start:stop]
        row[:] = 0
        for top, share_y in ((int(y), 1 - y % 1), (min(int(y) + 1, height - 1), y % 1)):
            for left, share_x in ((int(x), 1 - x % 1), (min(int(x) + 1, width - 1), x % 1)):
                cell, share = grid[top, left], np.float32(STEP * share_x * share_y)
                for index in range(len(row)):
                    row[index] += share * np.float32(cell[index])


@kernel
def _scores(grid: NDArray[np.int8], weights: Floats, right: int, down: int) -> Floats:
    """For each cell, the weighted sum of the first values of the cell that is so many cells away."""
    height, width = grid.shape[:2]
    scores = np.empty((height, width), np.float32)
    for y in range(height):
        top = min(max(y + down, 0), height - 1)
        for x in range(width):
            left, total = min(max(x + right, 0), width - 1), np.float32(0)
            for index in range(len(weights)):
                total += np.float32(grid[top, left, index]) * weights[index]
            scores[y, x] = total
    return scores
