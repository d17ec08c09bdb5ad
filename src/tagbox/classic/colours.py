"""A small copy of an image, and its colours in HSV with 8 bins a channel (Ries et al., section 5.1)."""

import cv2
import numpy as np

from tagbox.core.arrays import Arrays, Ints, Pixels

BINS = 8
COLOURS = BINS**3
_WIDTH = 256 // BINS


class ColourDescriber:
    """`rgb`: the image at the size of the pixel maps."""

    key = "colours 1"
    max_side = 160

    def prepare(self) -> None:
        """There is nothing to set up."""

    def __call__(self, rgb: Pixels) -> Arrays:
        return {"rgb": rgb}


def colour_bins(rgb: Pixels) -> Ints:
    """Each pixel's colour, from 0 to `COLOURS - 1`."""
    hsv = (cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL) // _WIDTH).astype(np.uint16)
    return np.asarray((hsv[..., 0] * BINS + hsv[..., 1]) * BINS + hsv[..., 2])


def swatch(colour: int) -> tuple[int, int, int]:
    """The RGB value at the centre of a bin."""
    hsv = np.array(np.unravel_index(colour, (BINS,) * 3), np.uint8) * _WIDTH + _WIDTH // 2
    red, green, blue = map(int, cv2.cvtColor(hsv[None, None], cv2.COLOR_HSV2RGB_FULL).ravel())
    return red, green, blue
