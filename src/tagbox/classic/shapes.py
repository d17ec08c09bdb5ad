"""The shapes that windows may have (Ries et al., sections 6.1 and 6.5.2). A shape is `width, height` in cells."""

import numpy as np

from tagbox.classic.pyramid import Pyramid
from tagbox.core.arrays import Floats, Ints
from tagbox.core.geometry import iou

_WIDE = [(15, 7), (14, 7), (13, 8), (12, 8), (11, 9)]
SHAPES = np.array([*_WIDE, (10, 10), *(shape[::-1] for shape in reversed(_WIDE))])
LEEWAY = 2


def reference_shape(shapes: Ints) -> Ints:
    """The commonest of `SHAPES` within the commonest of the groups wide, square and tall."""
    ratios = np.log(SHAPES[:, 0] / SHAPES[:, 1])
    nearest = np.abs(np.log(shapes[:, :1] / shapes[:, 1:]) - ratios).argmin(axis=1)
    votes = np.bincount(nearest, minlength=len(SHAPES))
    groups = np.digitize(SHAPES[:, 0] - SHAPES[:, 1], [-LEEWAY, LEEWAY + 1])
    return np.asarray(SHAPES[np.argmax(votes * (groups == np.bincount(groups, votes).argmax()))])


def allowed_shapes(reference: Ints) -> Ints:
    """The shapes within `LEEWAY` cells of the reference that have no fewer cells than it."""
    shapes = reference + np.mgrid[-LEEWAY : LEEWAY + 1, -LEEWAY : LEEWAY + 1].reshape(2, -1).T
    return np.ascontiguousarray(shapes[shapes.prod(axis=1) >= reference.prod()])


def nearest_window(pyramid: Pyramid, box: Floats) -> Ints:
    """The window of one of `SHAPES` that most overlaps a box in fractions of the image."""
    levels, which = np.nonzero((pyramid.cells_wh[:, None] >= SHAPES).all(axis=2))
    cells, sizes = pyramid.cells_wh[levels], SHAPES[which]
    # Of one shape on one level, the most nearly centred window overlaps most.
    corners = np.clip(np.rint(((box[:2] + box[2:]) * cells - sizes) / 2), 0, cells - sizes).astype(np.int64)
    best = iou(box[None], np.hstack([corners / cells, (corners + sizes) / cells])).argmax()
    return np.array([levels[best], *corners[best], *sizes[best]])
