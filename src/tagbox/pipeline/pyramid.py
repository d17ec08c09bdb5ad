"""The grids that the dense head reads: two layers of ResNet's cells and DINOv2's patches, each on a few main axes."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats
from tagbox.core.vectors import whitening_axes
from tagbox.pipeline.settings import Settings

STEP = 1 / 128
"""Of the stored values. A cell's vector has a length of about one, so hardly a value is clipped."""
NEIGHBOURS = ((1, 0), (-1, 0), (0, 1), (0, -1))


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

    def centres(self) -> Floats:
        """The middle of each cell, in reading order."""
        return np.asarray((np.indices(self.grids[0].shape[:2])[::-1].reshape(2, -1).T + 0.5) / self.size_wh)

    def features(self, points: Floats) -> Floats:
        """A row for each point."""
        return STEP * np.hstack(
            [_sampled(grid, points + np.array(shift) / self.size_wh) for grid, shift in self._taps()]
        )

    def apply(self, weights: Floats) -> Floats:
        """The (height, width, outputs) of a linear model of `features` at the `centres`, without forming those."""
        (height, width), start = self.grids[0].shape[:2], 0
        maps = np.tile(weights[-1], (height, width, 1))
        for grid, (right, down) in self._taps():
            depth = grid.shape[2]
            own = grid.astype(np.float32).reshape(-1, depth) @ (STEP * weights[start : start + depth])
            own = cv2.resize(own.reshape(*grid.shape[:2], -1), (width, height)).reshape(maps.shape)
            maps += own.take(np.arange(height) + down, 0, mode="clip").take(np.arange(width) + right, 1, mode="clip")
            start += depth
        return maps

    def _taps(self) -> list[tuple[NDArray[np.int8], tuple[int, int]]]:
        half = self.grids[0][..., : self.grids[0].shape[2] // 2]
        return [*((grid, (0, 0)) for grid in self.grids), *((half, shift) for shift in NEIGHBOURS)]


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


def _sampled(grid: NDArray[np.int8], points: Floats) -> Floats:
    """Bilinear interpolation. Beyond the outer cells' middles, their values go on."""
    last = np.array(grid.shape[1::-1]) - 1
    places = (points * (last + 1) - 0.5).clip(0, last)
    (left, top), (right, bottom) = np.floor(places).astype(int).T, np.ceil(places).astype(int).T
    across, down = (places % 1).astype(np.float32).T[..., None]
    upper, lower = (grid[row, left] * (1 - across) + grid[row, right] * across for row in (top, bottom))
    return np.asarray(upper * (1 - down) + lower * down)
