"""An image as a grid of DINOv2 patches."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from tagbox.core.arrays import Arrays, Floats, Pixels
from tagbox.core.vectors import pack, unit, unpack
from tagbox.networks.runtime import OnnxBackend
from tagbox.networks.specs import DINOV2, Backend

PATCH_COUNT = 576
MAX_SIDE = 1024


@dataclass(frozen=True)
class PatchDescriber:
    """Gives `patches`, a packed (height, width, 384) grid, and `whole`, the class token."""

    backend: Backend = field(default_factory=OnnxBackend)
    max_side: int = MAX_SIDE
    count: int = PATCH_COUNT

    @property
    def key(self) -> str:
        return f"patches {self.count} {DINOV2.revision} {self.backend.key}"

    def prepare(self) -> None:
        self.backend.load(DINOV2)

    def __call__(self, rgb: Pixels) -> Arrays:
        height, width = grid_hw(rgb.shape[0], rgb.shape[1], self.count)
        tokens = self.backend.dinov2(resize(rgb, (width * DINOV2.patch, height * DINOV2.patch)))
        return {"patches": pack(tokens.patches).reshape(height, width, -1), "whole": unit(tokens.whole)}


def grid_hw(height: int, width: int, count: int) -> tuple[int, int]:
    """The grid of at most `count` patches that is closest to an image's shape."""
    short = max(round((count * min(height, width) / max(height, width)) ** 0.5), 4)
    return (short, count // short) if height <= width else (count // short, short)


def resize(rgb: Pixels, size_wh: tuple[int, int]) -> Pixels:
    """Resample as the networks' training did."""
    return np.asarray(Image.fromarray(rgb).resize(size_wh, Image.Resampling.BICUBIC))


def patch_grid(arrays: Arrays) -> Floats:
    """The (height, width, 384) unit vectors of a described image."""
    return unpack(arrays["patches"])
