"""Box arithmetic against counting pixels, on seeded random boxes."""

import numpy as np
import pytest

from tagbox import Boxes, InputError
from tagbox.core.geometry import area, clip, containment, intersection, iou
from tagbox.core.suppression import suppress

SIZE_WH = (30, 20)
SEEDS = pytest.mark.parametrize("seed", range(5))


def random_boxes(rng, count, margin=0):
    """Whole-pixel boxes, some of them empty, that reach up to `margin` past the image."""
    corners = rng.integers(-margin, np.add(SIZE_WH, margin + 1), (count, 2, 2))
    return np.sort(corners, 1).reshape(count, 4).astype(float)


def pixels(xyxy):
    x0, y0, x1, y1 = map(int, xyxy)
    return {(x, y) for x in range(x0, x1) for y in range(y0, y1)}


def pixel_iou(a, b):
    return len(pixels(a) & pixels(b)) / max(len(pixels(a) | pixels(b)), 1)


def pixel_containment(a, b):
    return len(pixels(a) & pixels(b)) / max(min(len(pixels(a)), len(pixels(b))), 1)


@SEEDS
def test_areas_and_overlaps_count_pixels(seed):
    rng = np.random.default_rng(seed)
    a, b = random_boxes(rng, 12), random_boxes(rng, 7)
    assert area(a).tolist() == [len(pixels(box)) for box in a]
    assert intersection(a, b).tolist() == [[len(pixels(one) & pixels(other)) for other in b] for one in a]
    np.testing.assert_allclose(iou(a, b), [[pixel_iou(one, other) for other in b] for one in a])
    np.testing.assert_allclose(containment(a, b), [[pixel_containment(one, other) for other in b] for one in a])


@SEEDS
def test_clipping_keeps_the_pixels_inside(seed):
    boxes, image = random_boxes(np.random.default_rng(seed), 12, margin=10), pixels([0, 0, *SIZE_WH])
    assert [pixels(box) for box in clip(boxes, SIZE_WH)] == [pixels(box) & image for box in boxes]


@SEEDS
def test_suppression_takes_the_best_box_that_clashes_with_none_taken(seed):
    rng = np.random.default_rng(seed)
    boxes, scores, taken = random_boxes(rng, 25), rng.integers(0, 8, 25) / 8, []
    for index in sorted(range(25), key=lambda index: -scores[index]):
        if all(pixel_iou(boxes[index], boxes[other]) <= 0.2 for other in taken):
            taken.append(index)
    assert suppress(boxes, scores, 0.2).tolist() == taken
    assert len(taken) < 25


def test_no_boxes():
    none, one = np.zeros((0, 4)), np.array([[0.0, 0, 2, 2]])
    assert (iou(none, one).shape, iou(one, none).shape, len(suppress(none, np.zeros(0), 0.5))) == ((0, 1), (1, 0), 0)
    assert len(Boxes.join([])) == len(Boxes([], [], [])) == 0


@pytest.mark.parametrize("xyxy", [[[0, 0, 1]], [[2, 0, 1, 1]], [[0, 0, np.nan, 1]], [[0, 0, 1, 1]] * 2])
def test_boxes_are_checked_when_made(xyxy):
    with pytest.raises(InputError, match="Boxes need"):
        Boxes(xyxy, [0], [1])
