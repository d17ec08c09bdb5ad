"""Boxes on a grid of patches, against counting fine pixels."""

import numpy as np
import pytest

from tagbox.core.grids import coverage, inside_and_ring

FINE = 200
RING_WIDTH = 0.25


def painted(box, grid_hw):
    y, x = ((np.arange(side * FINE) + 0.5) / side / FINE for side in grid_hw)
    inside = ((y >= box[1]) & (y < box[3]))[:, None] & (x >= box[0]) & (x < box[2])
    return inside.reshape(grid_hw[0], FINE, grid_hw[1], FINE).mean((1, 3))


@pytest.mark.parametrize("seed", range(5))
def test_coverage_and_rings(seed):
    rng = np.random.default_rng(seed)
    corner = rng.uniform(0, 0.4, 2)
    box, grid = np.r_[corner, corner + rng.uniform(0.2, 0.5, 2)], rng.normal(size=(5, 8, 3))
    margin = np.maximum((box[2:] - box[:2]) * RING_WIDTH, [1 / 8, 1 / 5])
    inside = painted(box, (5, 8))
    ring = painted(box + np.r_[-margin, margin], (5, 8)) - inside
    np.testing.assert_allclose(coverage(box[None], (5, 8)).reshape(5, 8), inside, atol=0.01)
    for ours, weights in zip(inside_and_ring(box[None], grid, RING_WIDTH), (inside, ring), strict=True):
        np.testing.assert_allclose(ours[0], np.einsum("yx,yxn->n", weights, grid) / weights.sum(), atol=0.01)


def test_the_whole_image_has_no_ring():
    inside, ring = inside_and_ring(np.array([[0.0, 0, 1, 1]]), np.ones((3, 4, 1)), RING_WIDTH)
    assert (inside.item(), ring.item()) == (1, 0)
