"""A large image described tile by tile, in the same arrays as a small one."""

from dataclasses import dataclass

import numpy as np

from tagbox.core.arrays import Arrays, Floats, Pixels
from tagbox.core.vectors import unit
from tagbox.features.patches import resize
from tagbox.features.store import Describer


@dataclass(frozen=True)
class Tiling:
    """How an image is cut into tiles."""

    side: int = 1024  # Of a tile in pixels, roughly.
    most: int = 4  # Tiles along the longer side. Larger images are reduced first.
    margin: float = 0.125  # Proposals see this share of a tile beyond its edges, so an object on a seam is whole once.
    cut: float = 0.01  # A box this close to a tile's inner edge is taken to be cut by it.

    def counts(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        """How many tiles an image has, across and down."""
        side = max(self.side, max(size_wh) / self.most)
        return max(round(size_wh[0] / side), 1), max(round(size_wh[1] / side), 1)


@dataclass(frozen=True)
class _Tiled:
    each: Describer
    tiling: Tiling

    @property
    def key(self) -> str:
        return f"{self.tiling} {self.each.key}"

    @property
    def max_side(self) -> int:
        return self.tiling.side * self.tiling.most

    def prepare(self) -> None:
        self.each.prepare()


class TiledPatches(_Tiled):
    """The tiles' patch grids, joined into one."""

    def __call__(self, rgb: Pixels) -> Arrays:
        across, down = self.tiling.counts((rgb.shape[1], rgb.shape[0]))
        even = resize(rgb, (rgb.shape[1] // across * across, rgb.shape[0] // down * down))
        tiles = [[self.each(tile) for tile in np.hsplit(row, across)] for row in np.vsplit(even, down)]
        return {
            "patches": np.vstack([np.hstack([tile["patches"] for tile in row]) for row in tiles]),
            "whole": unit(np.mean([tile["whole"] for row in tiles for tile in row], axis=0)),
        }


class TiledProposals(_Tiled):
    """The boxes of the whole image, and of each tile those that are centred in it and not cut."""

    def __call__(self, rgb: Pixels) -> Arrays:
        across, down = self.tiling.counts((rgb.shape[1], rgb.shape[0]))
        cells = (np.array([x, y, x + 1, y + 1]) / ([across, down] * 2) for y in range(down) for x in range(across))
        parts = [self.each(rgb), *(self._tile(rgb, cell) for cell in cells)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _tile(self, rgb: Pixels, cell: Floats) -> Arrays:
        sides, reach = np.tile(rgb.shape[1::-1], 2), (cell[2:] - cell[:2]) * self.tiling.margin
        left, top, right, bottom = pixels = np.rint((cell + np.r_[-reach, reach]).clip(0, 1) * sides).astype(int)
        found, window = self.each(rgb[top:bottom, left:right]), pixels / sides
        at_edge = np.abs(found["xyxy"] - [0, 0, 1, 1]) < self.tiling.cut
        cut = (at_edge & (window != [0, 0, 1, 1])).any(1)
        xyxy = np.float32(found["xyxy"] * np.tile(window[2:] - window[:2], 2) + np.tile(window[:2], 2))
        found["xyxy"] = np.asarray(xyxy)
        centres = (found["xyxy"][:, :2] + found["xyxy"][:, 2:]) / 2
        own = ((centres >= cell[:2]) & (centres < cell[2:])).all(1) & ~cut
        return {name: array[own] for name, array in found.items()}
