"""Non-maximum suppression. It is compiled, so that `geometry.py` need not load numba."""

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.kernels import kernel


def suppress(xyxy: Floats, scores: Floats, max_iou: float, max_inside: float = np.inf) -> Ints:
    """The indices, best first, of the boxes that no better surviving box clashes with.

    Two boxes clash if their IoU is above `max_iou`, or if more than `max_inside` of the smaller lies in the other.
    """
    order = np.argsort(-scores, kind="stable")
    return np.asarray(order[_survivors(xyxy[order].astype(np.float64, "C"), float(max_iou), float(max_inside))])


@kernel
def _survivors(xyxy: Floats, max_iou: float, max_inside: float) -> Mask:
    alive, areas = np.ones(len(xyxy), np.bool_), np.empty(len(xyxy))
    for box in range(len(xyxy)):
        areas[box] = (xyxy[box, 2] - xyxy[box, 0]) * (xyxy[box, 3] - xyxy[box, 1])
        for better in range(box):
            if alive[better]:
                width = min(xyxy[box, 2], xyxy[better, 2]) - max(xyxy[box, 0], xyxy[better, 0])
                height = min(xyxy[box, 3], xyxy[better, 3]) - max(xyxy[box, 1], xyxy[better, 1])
                shared = max(width, 0.0) * max(height, 0.0)
                union, smaller = areas[box] + areas[better] - shared, min(areas[box], areas[better])
                if shared / max(union, 1e-12) > max_iou or shared / max(smaller, 1e-12) > max_inside:
                    alive[box] = False
                    break
    return alive
