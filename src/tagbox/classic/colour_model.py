"""Which colours belong to the object (Ries et al., section 5.1)."""

from collections.abc import Iterable

import cv2
import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask, Pixels
from tagbox.core.kernels import kernel

TOLERANCE = 20
"""How far, of 255 in any of R, G and B, a filled pixel may be from its seed."""
MIN_RATIO = 1.0
"""How likely a colour must be on the object, over how likely it is in the background."""
SMALL_REGION = 0.01
"""Each image's filled region counts the same, unless it is below this share of the image."""
UNSEEN = 1e-5
CLOSING = 5


def histogram(bins: Ints, colours: int) -> Floats:
    """The share of each colour among some pixels."""
    return (np.bincount(bins.ravel(), minlength=colours) / max(bins.size, 1)).astype(np.float32)


def rim(bins: Ints) -> Ints:
    """The pixels near the image's edge, which are mostly background."""
    depth_y, depth_x = 1 + bins.shape[0] // 16, 1 + bins.shape[1] // 16
    outer = np.ones(bins.shape, bool)
    outer[depth_y:-depth_y, depth_x:-depth_x] = False
    return np.asarray(bins[outer])


def object_histogram(regions: Iterable[tuple[Ints, Mask]], colours: int) -> Floats:
    """The share of each colour on the object, from each positive image's colour bins and its region of them."""
    counts = np.zeros(colours)
    for bins, region in regions:
        counts += np.bincount(bins[region], minlength=colours) / max(int(region.sum()), SMALL_REGION * bins.size)
    return np.asarray(counts / max(counts.sum(), UNSEEN), np.float32)


def colour_pixels(bins: Ints, on_object: Floats, elsewhere: Floats) -> Mask:
    """The pixels that the histogram model of Jones and Rehg takes for the object, with thin gaps closed.

    Half of the background's histogram is `elsewhere`, and half is this image's own rim.
    """
    background = (elsewhere + histogram(rim(bins), len(elsewhere))) / 2
    pixels = (on_object + UNSEEN > MIN_RATIO * (background + UNSEEN))[bins].view(np.uint8)
    return np.asarray(cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((CLOSING, CLOSING), np.uint8)), bool)


@kernel
def flood_fill(rgb: Pixels, seeds: Mask, tolerance: int) -> Mask:
    """Grow all seeds at once, breadth first, each over the neighbours that are within `tolerance` of its own colour."""
    height, width = seeds.shape
    filled, queue = seeds.copy(), np.empty((seeds.size, 4), np.int64)
    head = tail = 0
    for y, x in np.argwhere(seeds):
        queue[tail], tail = (y, x, y, x), tail + 1
    while head < tail:
        y, x, seed_y, seed_x = queue[head]
        head += 1
        for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= v < height and 0 <= u < width and not filled[v, u]:
                distance = 0
                for channel in range(3):
                    distance = max(distance, abs(np.int64(rgb[v, u, channel]) - rgb[seed_y, seed_x, channel]))
                if distance <= tolerance:
                    filled[v, u], queue[tail], tail = True, (v, u, seed_y, seed_x), tail + 1
    return filled
