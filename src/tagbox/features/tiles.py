"""A large image described tile by tile, in the same arrays as a small one."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tagbox.data.arrays import Arrays, Floats, Pixels
from tagbox.features.patches import MAX_SIDE, PatchDescriber, resize
from tagbox.features.proposals import ProposalDescriber
from tagbox.features.vectors import unit

MOST_TILES = 4
"""Along the longer side. Larger images are reduced first."""
MARGIN = 0.125
"""Proposals see this share of a tile beyond each of its edges, so that an object on a seam is whole in one."""
CUT = 0.01
"""A box this close to a tile's inner edge is taken to be cut by it."""


def tile_counts(size_wh: tuple[int, int]) -> tuple[int, int]:
    """How many tiles of about `MAX_SIDE` pixels an image has, across and down."""
    side = max(MAX_SIDE, max(size_wh) / MOST_TILES)
    return max(round(size_wh[0] / side), 1), max(round(size_wh[1] / side), 1)


@dataclass(frozen=True)
class TiledPatches:
    """The tiles' patch grids, joined into one."""

    each: PatchDescriber
    max_side: int = MAX_SIDE * MOST_TILES

    @property
    def key(self) -> str:
        return f"tiled {self.each.key}"

    def prepare(self) -> None:
        self.each.prepare()

    def __call__(self, rgb: Pixels) -> Arrays:
        across, down = tile_counts((rgb.shape[1], rgb.shape[0]))
        even = resize(rgb, (rgb.shape[1] // across * across, rgb.shape[0] // down * down))
        tiles = [[self.each(tile) for tile in np.hsplit(row, across)] for row in np.vsplit(even, down)]
        return {
            "patches": np.vstack([np.hstack([tile["patches"] for tile in row]) for row in tiles]),
            "whole": unit(np.mean([tile["whole"] for row in tiles for tile in row], axis=0)),
        }


@dataclass(frozen=True)
class TiledProposals:
    """The boxes of the whole image, and of each tile those that are centred in it and not cut."""

    each: ProposalDescriber
    max_side: int = MAX_SIDE * MOST_TILES

    @property
    def key(self) -> str:
        return f"tiled {MARGIN} {CUT} {self.each.key}"

    def prepare(self) -> None:
        self.each.prepare()

    def __call__(self, rgb: Pixels) -> Arrays:
        parts = [self.each(rgb), *(self._tile(rgb, cell) for cell in _cells(rgb))]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _tile(self, rgb: Pixels, cell: Floats) -> Arrays:
        sides, reach = np.tile(rgb.shape[1::-1], 2), (cell[2:] - cell[:2]) * MARGIN
        left, top, right, bottom = pixels = np.rint((cell + np.r_[-reach, reach]).clip(0, 1) * sides).astype(int)
        found, window = self.each(rgb[top:bottom, left:right]), pixels / sides
        at_edge = np.abs(found["xyxy"] - [0, 0, 1, 1]) < CUT
        cut = (at_edge & (window != [0, 0, 1, 1])).any(1)
        xyxy = np.float32(found["xyxy"] * np.tile(window[2:] - window[:2], 2) + np.tile(window[:2], 2))
        found["xyxy"] = np.asarray(xyxy)
        centres = (found["xyxy"][:, :2] + found["xyxy"][:, 2:]) / 2
        own = ((centres >= cell[:2]) & (centres < cell[2:])).all(1) & ~cut
        return {name: array[own] for name, array in found.items()}


def _cells(rgb: Pixels) -> Iterator[Floats]:
    across, down = tile_counts((rgb.shape[1], rgb.shape[0]))
    return (np.array([x, y, x + 1, y + 1]) / ([across, down] * 2) for y in range(down) for x in range(across))
