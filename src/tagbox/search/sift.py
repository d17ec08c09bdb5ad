"""An image as RootSIFT features."""

from dataclasses import dataclass

import cv2
import numpy as np

from tagbox.core.arrays import Arrays, Floats, Mask, Pixels

MAX_SIDE = 512
MAX_FEATURES = 2000
WIDTH = 128


@dataclass(frozen=True)
class SiftDescriber:
    """Gives `sift`, a row of bytes a feature, and `xy`, its place as a share of the image's width and height."""

    max_side: int = MAX_SIDE
    key: str = f"sift {MAX_FEATURES} opencv {cv2.__version__}"

    def prepare(self) -> None:
        """There is nothing to load."""

    def __call__(self, rgb: Pixels) -> Arrays:
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        points, descriptors = cv2.SIFT.create(MAX_FEATURES).detectAndCompute(grey, None)
        if not points:
            return {"xy": np.zeros((0, 2), np.float32), "sift": np.zeros((0, WIDTH), np.uint8)}
        xy = (np.array([point.pt for point in points]) + 0.5) / grey.shape[::-1]
        order = np.lexsort((descriptors.sum(axis=1), *xy.T))  # OpenCV's own order varies with its threads.
        return {"xy": xy[order].astype(np.float32), "sift": descriptors[order].astype(np.uint8)}


def root_sift(sift: Pixels) -> Floats:
    """Unit vectors whose inner product is the Hellinger kernel of the SIFT histograms."""
    rows = sift.astype(np.float32)
    rows /= np.maximum(rows.sum(axis=1, keepdims=True), 1)
    return np.sqrt(rows, out=rows)


def inside(xy: Floats, xyxy: Floats) -> Mask:
    """Whether each point lies in any of the boxes."""
    within = np.asarray(((xy[:, None] >= xyxy[:, :2]) & (xy[:, None] < xyxy[:, 2:])).all(axis=2))
    return np.asarray(within.any(axis=1))
