"""From a map of patch logits to boxes, and to how well given boxes fit it. Boxes are in shares of the sides."""

import cv2
import numpy as np
from scipy.special import expit

from tagbox.data.arrays import Floats, Pixels
from tagbox.data.geometry import iou
from tagbox.data.grids import inside_and_ring

UPSAMPLING = 4
LEVEL = 0.2
"""Regions are where the logit is above this share of the image's highest."""
LEAST_MASS = 0.25
"""As a share of the heaviest region's."""
SHARPNESS = 15
MOST_SMOOTHED = 1000


def smoothed(logits: Floats, grid: Floats) -> Floats:
    """Each patch's logit averaged with those of its look-alikes in the image, which fills an object out."""
    patches, flat = grid.reshape(logits.size, -1), logits.ravel()
    if len(patches) > MOST_SMOOTHED:
        return logits
    affinity = np.exp((patches @ patches.T - 1) * SHARPNESS)
    return np.asarray((affinity @ flat / affinity.sum(1)).reshape(logits.shape))


def regions(logits: Floats, level: float = LEVEL) -> tuple[Floats, Floats]:
    """The boxes of the connected regions, heaviest first, and their masses as shares of the first one's."""
    fine = cv2.resize(logits.astype(np.float32), None, fx=UPSAMPLING, fy=UPSAMPLING, interpolation=cv2.INTER_LINEAR)
    heights = fine - min(level * fine.max(), fine.max() - 1)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((heights > 0).astype(np.uint8), connectivity=4)
    masses = np.bincount(labels.ravel(), heights.ravel())[1:]
    corners = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]]) / np.tile(fine.shape[::-1], 2)
    order = np.argsort(-masses, kind="stable")
    return corners[order], masses[order] / masses.max()


def fit_of_boxes(xyxy: Floats, logits: Floats) -> dict[str, Floats]:
    """Ways to tell whether each box holds evidence, and all of it."""
    inside, ring = inside_and_ring(xyxy, np.dstack([expit(logits), logits]))
    boxes, masses = regions(logits)
    return {
        "evidence inside": np.log(inside[:, 0] + 0.02),
        "logit inside": inside[:, 1],
        "evidence around": ring[:, 0],
        "region overlap": iou(xyxy, boxes[masses >= LEAST_MASS]).max(1),
    }


def as_picture(logits: Floats) -> Pixels:
    """The map in grey levels."""
    return np.asarray(np.rint(255 * expit(logits)), np.uint8)
