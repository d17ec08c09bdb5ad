"""How well boxes agree with those that are taken to be right. Boxes come best first."""

from collections.abc import Sequence

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.core.geometry import hits, iou


def f1(xyxy: Floats, objects: Floats) -> float:
    """The F1 in one image that has an object."""
    return float(2 * hits(iou(xyxy, objects)).sum() / (len(xyxy) + len(objects)))


def best_f1(images: Sequence[tuple[Floats, Floats, Floats]]) -> float:
    """The F1 under the best threshold, from the boxes, their scores and the objects of each image."""
    right = np.concatenate([hits(iou(xyxy, objects)) for xyxy, _, objects in images])
    found = right[np.argsort(-np.concatenate([scores for _, scores, _ in images]), kind="stable")].cumsum()
    return float((2 * found / (np.arange(len(found)) + 1 + sum(len(image[2]) for image in images))).max())
