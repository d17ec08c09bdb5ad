"""Pyramids, the dense head and the anomaly cue, on made-up grids."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from tagbox.core.geometry import iou
from tagbox.core.vectors import pack, unit
from tagbox.learning.logistic import apply
from tagbox.pipeline.dense_head import BoxedPyramid, dense_boxes, fit_dense_head
from tagbox.pipeline.fine import FineEncoder, normal_prototypes
from tagbox.pipeline.prototypes import Prototypes
from tagbox.pipeline.pyramid import STEP, Pyramid
from tagbox.pipeline.settings import DenseSettings

GRID_HW = (30, 48)


def noise(rng, spread=6):
    return [rng.normal(0, spread, shape) for shape in ((*GRID_HW, 8), (15, 24, 4), (7, 11, 4))]


@pytest.mark.parametrize("seed", range(3))
def test_a_map_is_the_model_applied_to_each_cells_features(seed):
    rng = np.random.default_rng(seed)
    pyramid = Pyramid([grid.astype(np.int8) for grid in noise(rng, 30)])
    features = pyramid.features(pyramid.centres(np.arange(np.prod(GRID_HW))))
    weights = rng.normal(size=features.shape[1] + 1).astype(np.float32)
    np.testing.assert_allclose(pyramid.apply(weights).ravel(), apply(weights, features), atol=0.05)


def test_features_are_interpolated_between_cells():
    rng = np.random.default_rng(0)
    grid, points = noise(rng, 30)[0].astype(np.int8), rng.random((50, 2))
    expected = map_coordinates(grid[..., 0] * STEP, (points[:, ::-1] * GRID_HW - 0.5).T, order=1, mode="nearest")
    np.testing.assert_allclose(Pyramid([grid]).features(points)[:, 0], expected, atol=1e-4)


def row_of_objects(rng, count):
    """Objects of 5 by 3 cells that touch. The user's boxes are a cell wider at the top and the bottom."""
    grids, (x, y) = noise(rng), rng.integers(2, 20, 2)
    for left in range(x, x + 5 * count, 5):
        grids[0][y : y + 3, left : left + 5, 0] += np.outer([0.6, 1, 0.6], [20, 60, 100, 60, 20])
    xyxy = np.reshape([[left, y - 1, left + 5, y + 4] for left in range(x, x + 5 * count, 5)], (-1, 4))
    return Pyramid([grid.clip(-127, 127).astype(np.int8) for grid in grids]), xyxy / np.tile(GRID_HW[::-1], 2)


def test_the_head_splits_a_row_of_objects_and_boxes_each_as_it_was_taught():
    rng, settings = np.random.default_rng(0), DenseSettings()
    examples = [row_of_objects(rng, count) for count in (1, 2, 3, 2, 0, 0)]
    images = [BoxedPyramid(*pair, np.ones(len(pair[1])), True, np.full(1, 0.25)) for pair in examples]
    pyramid, truth = row_of_objects(rng, 4)
    xyxy, logits = dense_boxes(pyramid, fit_dense_head(images, 0, settings)[..., 0], settings)
    assert (logits > 0).sum() == len(truth)
    assert iou(xyxy[logits > 0], truth).max(0).min() > 0.7


def test_only_what_no_background_image_shows_is_an_anomaly():
    kinds = np.eye(8, dtype=np.float32)
    background = [Prototypes(pack(kinds[rows])) for rows in ([0, 1], [0, 2], [1, 0])]
    grid = unit(kinds[np.tile([0, 1, 2], (4, 2))] + np.random.default_rng(0).normal(0, 0.02, (4, 6, 8)))
    grid[3, 1] = kinds[5]
    anomaly = FineEncoder(None, normal_prototypes(background, 6)).anomaly(grid)
    assert np.argwhere(anomaly > 1).tolist() == [[3, 1]]
    assert FineEncoder(None, normal_prototypes([], 6)).anomaly(grid) is None
