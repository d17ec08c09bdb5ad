import numpy as np
import pytest
from scipy import ndimage

from tagbox.classic.colour_model import colour_pixels, flood_fill, histogram, object_histogram


@pytest.mark.parametrize("seed", range(4))
def test_one_seed_floods_its_connected_region_of_like_pixels(seed):
    rgb = np.random.default_rng(seed).integers(100, 124, (14, 23, 3), np.uint8)
    seeds = np.zeros((14, 23), bool)
    seeds[5, 9], rgb[5, 9] = True, 112
    regions, _ = ndimage.label(np.abs(rgb.astype(int) - 112).max(axis=2) <= 10)
    np.testing.assert_array_equal(flood_fill(rgb, seeds, 10), regions == regions[5, 9])


def test_a_fill_does_not_creep_along_a_gradient():
    rgb = np.repeat(np.arange(0, 250, 10, dtype=np.uint8), 3).reshape(1, 25, 3)
    seeds = np.isin(np.arange(25), [0, 20])[None]
    assert np.flatnonzero(flood_fill(rgb, seeds, 20)).tolist() == [0, 1, 2, 18, 19, 20, 21, 22]


def test_large_and_small_objects_count_the_same_but_a_speck_does_not():
    rows = np.arange(1000).reshape(1000, 1)
    regions = [(np.full((1000, 1), colour), rows < size) for colour, size in enumerate([800, 20, 1])]
    np.testing.assert_allclose(object_histogram(regions, 4), np.array([1, 1, 0.1, 0]) / 2.1, rtol=1e-6)


def test_a_colour_of_the_object_is_background_where_it_fills_the_rim():
    bins = np.zeros((48, 64), np.uint16)
    bins[10:30, 20:50] = 1
    on_object, elsewhere = np.array([0.4, 0.6, 0]), histogram(np.full(5, 2), 3)
    np.testing.assert_array_equal(colour_pixels(bins, on_object, elsewhere), bins == 1)
    np.testing.assert_array_equal(colour_pixels(np.where(bins, 0, 2), on_object, elsewhere), bins == 1)
