"""From a map of patch logits to boxes, as `fast` finds them. Boxes are in shares of the image's sides."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import expit

from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import area, iou
from tagbox.core.grids import inside_and_ring
from tagbox.learning.logistic import apply
from tagbox.learning.margins import FEWEST_IMAGES
from tagbox.pipeline.settings import RegionSettings, Settings
from tagbox.pipeline.terms import RegionTerms


def smoothed_logits(models: Sequence[Floats], grid: Floats, settings: RegionSettings) -> list[Floats]:
    """For each model, each patch's logit averaged with those of its look-alikes, which fills an object out."""
    maps, patches = [apply(model, grid) for model in models], grid.reshape(-1, grid.shape[2])
    if not maps or len(patches) > settings.most_smoothed:
        return maps
    affinity = np.exp((patches @ patches.T - 1) * settings.sharpness)
    return [(affinity @ logits.ravel() / affinity.sum(1)).reshape(logits.shape) for logits in maps]


def regions(logits: Floats, level: float, settings: RegionSettings) -> tuple[Floats, Mask]:
    """The boxes of the connected regions above `level`, heaviest first, and which are heavy enough to keep."""
    factor = settings.upsampling
    fine = cv2.resize(logits.astype(np.float32), None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    heights = fine - min(level * fine.max(), fine.max() - 1)
    _, labels, stats, _ = cv2.connectedComponentsWithStats((heights > 0).astype(np.uint8), connectivity=4)
    masses = np.bincount(np.asarray(labels, np.int32).ravel(), heights.ravel())[1:]
    corners = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]]) / np.tile(fine.shape[::-1], 2)
    order = np.argsort(-masses, kind="stable")
    return corners[order], masses[order] / masses.max() >= settings.least_mass


def kept_regions(logits: Floats, level: float, settings: RegionSettings) -> Floats:
    """The boxes of the regions that are heavy enough."""
    xyxy, kept = regions(logits, level, settings)
    return xyxy[kept][: settings.most_boxes]


def region_terms(xyxy: Floats, logits: Floats, settings: Settings) -> RegionTerms[Floats]:
    """What tells whether each box is right."""
    inside, ring = inside_and_ring(xyxy, np.dstack([logits, expit(logits)]), settings.features.ring_width)
    return RegionTerms(np.ones(len(xyxy)), np.log(area(xyxy)), inside[:, 0], ring[:, 1])


def region_boxes(logits: Floats, level: float, settings: Settings) -> tuple[Floats, Floats, Mask]:
    """The boxes, the chance that each is right, and which are kept. No region scores above a heavier one."""
    xyxy, kept = regions(logits, level, settings.regions)
    xyxy, kept = xyxy[: settings.regions.most_boxes], kept[: settings.regions.most_boxes]
    chances = expit(region_terms(xyxy, logits, settings).array() @ settings.regions.certainty.array())
    return xyxy, np.minimum.accumulate(chances), kept


def fit_level(examples: Sequence[tuple[Floats, Floats]], default: float, settings: RegionSettings) -> float:
    """The level whose regions are most like the user's boxes, from the logits and those boxes of some images."""

    def agreement(level: float) -> float:
        found = [(regions(logits, level, settings)[0][: len(xyxy)], xyxy) for logits, xyxy in examples]
        return float(sum(iou(*pair).max(0).mean() for pair in found) - settings.level_stiffness * abs(level - default))

    levels = (default, settings.level, *settings.other_levels)
    return default if len(examples) < FEWEST_IMAGES else max(levels, key=agreement)
