"""From the positive pixels of each feature to the first boxes (Ries et al., sections 4.3 and 4.4)."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import combinations

import cv2
import numpy as np

from tagbox.classic.mixture import mixture_boxes
from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.geometry import clip, iou

MIN_AGREEMENT = 0.4
"""The share of the leading feature's evidence that must survive the intersection."""
MIN_PEAK = 0.6
"""The share of the strongest evidence that a connected region must reach somewhere."""
MAX_ASPECT = 6.0
MERGE_OVERLAP = 0.1
RECURRING_SHARE = 0.2
FEWEST_RECURRING = 3


def positive_pixels(leading: Floats, *others: Mask) -> Mask:
    """The intersection over feature types (equation 6), less any type that fails in this image.

    `leading` is the first type's evidence, which is 0 outside its positive pixels. A later type fails if it would
    remove most of that evidence. If there is none, the next type takes the lead. Regions that are
    weak throughout are dropped.
    """
    evidence = leading
    for other in others:
        if not evidence.any():
            evidence = other.astype(np.float32)
        elif evidence[other].sum() >= MIN_AGREEMENT * evidence.sum():
            evidence = evidence * other
    return _strong_regions(evidence)


def _strong_regions(evidence: Floats) -> Mask:
    """The connected regions of evidence that have a strong peak."""
    _, regions = cv2.connectedComponents((evidence > 0).view(np.uint8))
    return np.isin(regions, regions[evidence > MIN_PEAK * evidence.max()])


def component_boxes(pixels: Mask) -> Floats:
    """The mixture's boxes, without the implausibly thin and with overlapping ones merged, in pixels of the map."""
    boxes = mixture_boxes(pixels if pixels.any() else ~pixels)
    sizes = boxes[:, 2:] - boxes[:, :2]
    plausible = sizes.max(axis=1) <= MAX_ASPECT * sizes.min(axis=1)
    boxes = clip(boxes[plausible] if plausible.any() else boxes[:1], (pixels.shape[1], pixels.shape[0]))
    return _merge(boxes, lambda a, b: bool(iou(a[None], b[None]).item() >= MERGE_OVERLAP))


def recurring_pairs(images: Sequence[Floats]) -> Ints:
    """Hough voting: (n, 4) the bins of the pairs of boxes that many images hold. An image votes once for a bin."""
    votes = Counter(key for boxes in images for key in {_pair_bin(a, b) for a, b in combinations(boxes, 2)})
    needed = max(FEWEST_RECURRING, RECURRING_SHARE * len(images))
    return np.array(sorted(key for key, count in votes.items() if count >= needed), np.int64).reshape(-1, 4)


def join_pairs(boxes: Floats, recurring: Ints) -> Floats:
    """Replace each pair that falls in a recurring bin by the box around it."""
    bins = set(map(tuple, recurring.tolist()))
    return _merge(boxes, lambda a, b: _pair_bin(a, b) in bins)


def _pair_bin(a: Floats, b: Floats) -> tuple[int, ...]:
    """The offset between two boxes in units of their mean size, and each one's aspect ratio in octaves."""
    offset = (b[:2] + b[2:] - a[:2] - a[2:]) / 2
    if offset[np.abs(offset).argmax()] < 0:
        return _pair_bin(b, a)
    sizes = np.array([a[2:] - a[:2], b[2:] - b[:2]])
    values = *(offset / np.sqrt(sizes.prod(axis=1)).mean()), *np.log2(sizes[:, 0] / sizes[:, 1])
    return tuple(round(value) for value in values)


def _merge(boxes: Floats, belong: Callable[[Floats, Floats], bool]) -> Floats:
    for i, j in combinations(range(len(boxes)), 2):
        if belong(boxes[i], boxes[j]):
            merged = np.delete(boxes, j, axis=0)
            merged[i] = *np.minimum(boxes[i, :2], boxes[j, :2]), *np.maximum(boxes[i, 2:], boxes[j, 2:])
            return _merge(merged, belong)
    return boxes
