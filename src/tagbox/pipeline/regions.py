"""From a map of patch logits to boxes, as `fast` finds them. Boxes are in shares of the image's sides."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import expit

from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import area, iou
from tagbox.core.grids import inside_and_ring
from tagbox.core.kernels import kernel
from tagbox.learning.logistic import apply
from tagbox.learning.margins import FEWEST_IMAGES
from tagbox.pipeline.settings import RegionSettings, Settings
from tagbox.pipeline.terms import RegionTerms


def smoothed_logits(models: Sequence[Floats], grid: Floats, settings: RegionSettings) -> list[Floats]:
    """For each model, each patch's logit averaged with those of its look-alikes, which fills an object out."""
    maps, patches = [apply(model, grid) for model in models], grid.reshape(-1, grid.shape[2])
    if not maps or len(patches) > settings.most_smoothed:
        return maps
    affinity = patches @ patches.T
    affinity *= settings.sharpness
    totals = np.exp(affinity, out=affinity) @ np.ones(len(patches), np.float32)
    return [(affinity @ logits.ravel() / totals).reshape(logits.shape) for logits in maps]


def regions(logits: Floats, level: float, settings: RegionSettings) -> tuple[Floats, Mask]:
    """The boxes of the connected regions above `level`, heaviest first, and which are heavy enough to keep."""
    factor = settings.upsampling
    fine = cv2.resize(logits.astype(np.float32), None, fx=factor, fy=factor, interpolation=cv2.INTER_LINEAR)
    peak = fine.max()
    found = _components(np.asarray(fine, np.float32), np.float32(min(level * peak, peak - 1)))
    found = found[np.argsort(-found[:, 4], kind="stable")]
    return found[:, :4] / (fine.shape[::-1] * 2), found[:, 4] / found[0, 4] >= settings.least_mass


@kernel
def _components(values: Floats, floor: np.float32) -> Floats:
    """The `xyxy` and the mass above `floor` of each 4-connected region. It floods `values` down to the floor."""
    height, width = values.shape
    flat, stack, found = values.ravel(), np.empty(values.size, np.int32), []
    for start in range(values.size):
        if flat[start] > floor:
            left, top, right, bottom, mass, size = width, height, 0, 0, np.float64(flat[start] - floor), 1
            stack[0], flat[start] = start, floor
            while size:
                size -= 1
                y, x = divmod(stack[size], width)
                left, top, right, bottom = min(left, x), min(top, y), max(right, x + 1), max(bottom, y + 1)
                for row, column in ((y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)):
                    if 0 <= row < height and 0 <= column < width and values[row, column] > floor:
                        mass += values[row, column] - floor
                        stack[size], values[row, column] = row * width + column, floor
                        size += 1
            found.append((float(left), float(top), float(right), float(bottom), mass))
    return np.array(found)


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
