"""Cutting a region out of an image, with as much of the original's detail as is asked for."""

from collections.abc import Callable
from math import ceil, log2

import numpy as np
from PIL import Image

from tagbox.core.arrays import Floats
from tagbox.core.geometry import clip
from tagbox.data.images import Picture, reduced_size

Region = tuple[int, int, int, int]
"""`xyxy` in whole pixels of the upright original."""


def pixel_region(xyxy: Floats, size_wh: tuple[int, int]) -> Region:
    """The pixels of an image that a box touches."""
    left, top, right, bottom = map(int, clip(np.r_[np.floor(xyxy[:2]), np.ceil(xyxy[2:])], size_wh))
    if left >= right or top >= bottom:
        raise ValueError(f"The box {xyxy} holds no pixel of an image of {size_wh[0]} x {size_wh[1]}.")
    return left, top, right, bottom


def cut_region(decode: Callable[[int], Picture], size_wh: tuple[int, int], region: Region, max_side: int) -> Picture:
    """A region as a picture of its own, of at most `max_side` pixels on its longer side.

    `decode` gives the whole image, reduced to a longer side. It is asked for the original's halved a whole number of
    times, so that regions of like size can share one decoding.
    """
    region_wh = region[2] - region[0], region[3] - region[1]
    halvings = max(int(log2(max(region_wh) / max_side)), 0)
    whole = Image.fromarray(decode(ceil(max(size_wh) / 2**halvings)).rgb)
    box = np.array(region) * np.tile(whole.size, 2) / np.tile(size_wh, 2)
    part = whole.resize(reduced_size(region_wh, max_side), Image.Resampling.BICUBIC, tuple(box.tolist()))
    return Picture(np.asarray(part), region_wh)
