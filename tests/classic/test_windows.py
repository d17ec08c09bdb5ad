import numpy as np
import pytest
from pyramids import grids, random_pyramid

from tagbox.classic.polish import convincing, final_boxes, shrink
from tagbox.classic.shapes import SHAPES, allowed_shapes, nearest_window, reference_shape
from tagbox.classic.window_svm import Negative, Positive, WindowModel, fit_windows, near
from tagbox.classic.windows import FREE, OverlapLimits, best_window, window_box, window_words
from tagbox.core.geometry import iou

SIZE = 60
BOX = np.array([0.05, 0.1, 0.4, 0.55])
OBJECT_WORDS = np.arange(SIZE, SIZE + 20)


def every_window(pyramid, shapes):
    """Each window that fits, with its box."""
    windows = [
        (level, x, y, width, height)
        for level, (columns, rows) in enumerate(pyramid.cells_wh)
        for width, height in shapes
        for x in range(columns - width + 1)
        for y in range(rows - height + 1)
    ]
    return np.array(windows), np.array([window_box(pyramid, window) for window in windows])


def planted(rng, window):
    """A pyramid whose object fills one window, and that window's box."""
    pyramid, (level, x, y, width, height) = random_pyramid(rng, SIZE), window
    grids(pyramid)[level][y : y + height - 1, x : x + width - 1] = rng.choice(OBJECT_WORDS, (height - 1, width - 1))
    return pyramid, window_box(pyramid, window)


def object_model():
    weights = np.isin(np.arange(SIZE + 20), OBJECT_WORDS).astype(np.float32)
    return WindowModel(weights, 0.0, np.array([[10, 10]]))


@pytest.mark.parametrize("limits", [FREE, near(BOX), OverlapLimits(np.array([BOX, BOX + 0.1]), 0.0, 0.02)])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_agrees_with_trying_every_window(seed, limits):
    rng = np.random.default_rng(seed)
    pyramid, shapes = random_pyramid(rng, SIZE), SHAPES[seed::4]
    weights = (rng.normal(size=SIZE) - seed / 2).astype(np.float32)
    windows, boxes = every_window(pyramid, shapes)
    overlaps = iou(boxes, limits.boxes).max(axis=1, initial=0)
    windows, levels = windows[(limits.least <= overlaps) & (overlaps <= limits.most)], grids(pyramid)
    scores = [weights[levels[level][y : y + h - 1, x : x + w - 1]].sum() for level, x, y, w, h in windows]
    score, window = best_window(pyramid, weights, shapes, limits)
    assert window.tolist() == windows[np.argmax(scores)].tolist()
    assert score == pytest.approx(max(scores), abs=1e-2)
    assert weights[window_words(pyramid, window)].sum() == pytest.approx(score, abs=1e-2)


def test_with_no_admitted_window_the_prediction_is_empty():
    pyramid = random_pyramid(np.random.default_rng(0), SIZE)
    score, window = best_window(pyramid, np.ones(SIZE, np.float32), SHAPES, near(BOX / 100))
    assert score == -np.inf
    assert len(window_words(pyramid, window)) == 0


def test_the_nearest_window_overlaps_most():
    rng = np.random.default_rng(0)
    pyramid = random_pyramid(rng, SIZE)
    _, boxes = every_window(pyramid, SHAPES)
    for box in np.sort(rng.random((40, 2, 2)), axis=1).reshape(-1, 1, 4):
        found = window_box(pyramid, nearest_window(pyramid, box[0]))
        assert iou(box, found[None]).item() == pytest.approx(iou(box, boxes).max())


def test_the_reference_shape_comes_from_the_largest_group():
    shapes = np.array([(10, 10)] * 3 + [(15, 7), (13, 8), (13, 8), (12, 8)])
    assert reference_shape(shapes).tolist() == [13, 8]
    assert reference_shape(shapes[:, ::-1]).tolist() == [8, 13]


def test_allowed_shapes_stay_near_the_reference_and_never_shrink():
    expected = {(w, h) for w in range(11, 16) for h in range(6, 11) if w * h >= 104}
    assert set(map(tuple, allowed_shapes(np.array([13, 8])).tolist())) == expected


def test_cccp_moves_loose_boxes_onto_the_object_and_lowers_its_objective():
    rng = np.random.default_rng(0)
    scenes = [planted(rng, (2, rng.integers(2, 11), rng.integers(1, 6), 10, 10)) for _ in range(10)]
    positives = [Positive(pyramid, np.clip(box + rng.uniform(0.08, 0.18), 0, 1)) for pyramid, box in scenes]
    negatives = [Negative(random_pyramid(rng, SIZE)) for _ in range(10)]
    model, objectives = fit_windows(positives, negatives, SIZE + 20, 4)
    assert len(objectives) > 1 and (np.diff(objectives) <= 0).all()
    for (pyramid, box), positive in zip(scenes, positives, strict=True):
        moved = window_box(pyramid, model.search(pyramid, near(positive.box))[1])
        assert iou(box[None], moved[None]).item() > 0.65 > iou(box[None], positive.box[None]).item()


def test_fixed_boxes_stay_where_they_are():
    rng = np.random.default_rng(0)
    scenes = [planted(rng, (2, 8, 4, 10, 10)) for _ in range(6)]
    negatives = [Negative(random_pyramid(rng, SIZE)) for _ in range(6)]
    positives = [Positive(pyramid, box + 0.15, fixed=True) for pyramid, box in scenes]
    _, fixed = fit_windows(positives, negatives, SIZE + 20, 3)
    _, free = fit_windows([item._replace(fixed=False) for item in positives], negatives, SIZE + 20, 3)
    assert fixed[-1] == pytest.approx(fixed[0], rel=0.05)
    assert free[-1] < 0.8 * fixed[-1]


def test_boxes_that_meet_are_suppressed_and_a_close_first_box_is_kept():
    pyramid, box = planted(np.random.default_rng(0), (2, 6, 3, 10, 10))
    pixels = np.ones((30, 40), bool)
    moved, scores = final_boxes(object_model(), pyramid, pytest.fail, np.array([box + 0.15, box - 0.15]), pixels)
    np.testing.assert_allclose(moved, [box])
    assert scores.tolist() == [81]
    kept, _ = final_boxes(object_model(), pyramid, pytest.fail, box[None] + 0.03, pixels)
    np.testing.assert_allclose(kept, [box + 0.03])


def test_a_small_detection_is_searched_at_double_resolution_and_shrunk():
    rng = np.random.default_rng(0)
    pyramid, _ = planted(rng, (0, 2, 2, 10, 10))
    doubled, box = planted(rng, (0, 17, 12, 10, 10))
    pixels, first = np.ones((24, 34), bool), np.array([[0.0, 0.0, 1.0, 1.0]])
    np.testing.assert_allclose(final_boxes(object_model(), pyramid, lambda: doubled, first, pixels)[0], [box])
    pixels[:, 22:] = False
    shrunk, _ = final_boxes(object_model(), pyramid, lambda: doubled, first, pixels)
    np.testing.assert_allclose(shrunk, [[box[0], box[1], 22 / 34, box[3]]])


def test_a_further_box_must_score_well_and_stand_alone():
    boxes = np.array([[0, 0, 4, 4], [1, 1, 3, 3], [5, 0, 9, 4], [0, 5, 4, 9]]) / 10
    assert convincing(boxes, np.array([2, 1.9, 1.5, 0.5]), -1).tolist() == [True, False, True, False]
    assert convincing(boxes[2:], np.array([-2, -np.inf]), -1).tolist() == [True, False]


def test_a_box_without_positive_pixels_does_not_shrink():
    np.testing.assert_array_equal(shrink(BOX, np.zeros((30, 40), bool)), BOX)
