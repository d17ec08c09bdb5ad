"""Tiles, with describers that report the pixels that they were given."""

import numpy as np
import pytest

from tagbox.features.tiles import TiledPatches, TiledProposals, Tiling


@pytest.mark.parametrize(
    ("size_wh", "counts"), [((1024, 768), (1, 1)), ((2048, 1024), (2, 1)), ((3000, 4000), (3, 4)), ((9000, 50), (4, 1))]
)
def test_tile_counts(size_wh, counts):
    assert Tiling().counts(size_wh) == counts


def test_the_tiles_patches_keep_their_places():
    rgb = np.random.default_rng(0).integers(0, 255, (2048, 3072, 3), np.uint8)
    tiled = TiledPatches(lambda tile: {"patches": tile[::256, ::256], "whole": np.ones(2)}, Tiling())
    np.testing.assert_array_equal(tiled(rgb)["patches"], rgb[::256, ::256])


def white_box(rgb):
    rows, columns = np.nonzero(rgb[..., 0])
    corners = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]] if len(rows) else np.zeros((0, 4))
    return {"xyxy": np.array(corners) / np.tile(rgb.shape[1::-1], 2)}


@pytest.mark.parametrize("box", [(1500, 1300, 1600, 1350), (980, 990, 1100, 1070), (0, 1990, 70, 2048)])
def test_an_object_is_found_whole_in_the_image_and_in_one_tile_even_on_a_seam(box):
    rgb = np.zeros((2048, 3072, 3), np.uint8)
    rgb[box[1] : box[3], box[0] : box[2]] = 255
    np.testing.assert_allclose(
        TiledProposals(white_box, Tiling())(rgb)["xyxy"] * [3072, 2048, 3072, 2048], [box, box], atol=0.01
    )
