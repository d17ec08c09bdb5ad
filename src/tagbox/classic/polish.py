"""What is done to the windows after the last round (Ries et al., section 6.5.2)."""

from collections.abc import Callable

import numpy as np

from tagbox.classic.pyramid import Pyramid
from tagbox.classic.window_svm import WindowModel, near
from tagbox.classic.windows import window_box
from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import containment
from tagbox.core.suppression import suppress

SMALL_LEVELS = 2
"""A detection on one of this many finest levels is small."""
MAX_OVERLAP = 2 / 3
MIN_LEAD = 2 / 3
MAX_COVER = 0.5


def final_boxes(
    model: WindowModel, pyramid: Pyramid, doubled: Callable[[], Pyramid], first: Floats, pixels: Mask
) -> tuple[Floats, Floats]:
    """Move each first box to its best window and post-process. Returns boxes and scores, best first.

    Args:
        doubled: Gives the pyramid at double resolution, which only small detections need.
        first: The first boxes. Like the results, they are in fractions of the image.
        pixels: The initial model's positive pixels.
    """
    moved = [_moved(model, pyramid, doubled, box, pixels) for box in first]
    boxes, scores, cells = (np.array(column) for column in zip(*moved, strict=True))
    order = suppress(boxes, scores, MAX_OVERLAP)
    close = (np.abs(boxes - first) <= cells).all(axis=1)
    return np.where(close[:, None], first, boxes)[order], scores[order]


def _moved(
    model: WindowModel, pyramid: Pyramid, doubled: Callable[[], Pyramid], first: Floats, pixels: Mask
) -> tuple[Floats, float, Floats]:
    """The box, its score, and the size of its cells along each of `xyxy`."""
    score, window = model.search(pyramid, near(first))
    small = window[0] < SMALL_LEVELS  # So is the empty window: the box is too small for any other to overlap it.
    if small:
        pyramid = doubled()
        score, window = model.search(pyramid, near(first))
    box = window_box(pyramid, window) if score > -np.inf else first
    return shrink(box, pixels) if small else box, score, 1 / np.tile(pyramid.cells_wh[window[0]], 2)


def convincing(boxes: Floats, scores: Floats, usual: float) -> Mask:
    """Which of an image's boxes, best first, to stand by. The paper keeps them all.

    A box after the first needs `MIN_LEAD` of the first's lead over the `usual` score of a negative image. It must not
    cover a better box, or lie in one.
    """
    nested = containment(boxes, boxes) > MAX_COVER
    kept: Mask = (scores - usual >= MIN_LEAD * (scores[0] - usual)) & ~np.triu(nested, 1).any(axis=0)
    kept[0] = True
    return kept


def shrink(box: Floats, pixels: Mask) -> Floats:
    """Move each side of a box inwards until it meets a positive pixel. A box without any stays as it is."""
    scale = np.tile(pixels.shape[::-1], 2)
    left, top, right, bottom = np.rint(box * scale).astype(int)
    y, x = np.nonzero(pixels[top:bottom, left:right])
    if not len(y):
        return box
    return np.asarray(np.array([left + x.min(), top + y.min(), left + x.max() + 1, top + y.max() + 1]) / scale)
