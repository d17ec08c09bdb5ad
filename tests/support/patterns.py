"""Pictures with enough corners for local features."""

import cv2
import numpy as np
from PIL import Image


def pattern(seed, side=96):
    """A square of random blobs."""
    coarse = np.random.default_rng(seed).integers(256, size=(side // 6, side // 6, 3), dtype=np.uint8)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def pair(number):
    """Pattern `number` on the left, and pattern `100 + number` on the right."""
    return np.hstack([pattern(number), pattern(100 + number)])


def write_pairs(folder, count=5):
    folder.mkdir(parents=True)
    for number in range(count):
        Image.fromarray(pair(number)).save(folder / f"{number}.png")
    return folder
