from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from sklearn.metrics import pairwise_distances_argmin

from tagbox.classic.colours import COLOURS, colour_bins, swatch
from tagbox.classic.pyramid import FLAT, Pyramid
from tagbox.classic.words import WordDescriber, level_sizes, textured_descriptors


def descriptors(rgb):
    return np.concatenate([rows for _, rows in textured_descriptors(rgb, level_sizes(rgb.shape[1::-1]))])


@pytest.fixture(scope="module")
def describer():
    return WordDescriber.learn(descriptors(skimage.data.coffee()), seed=0)


def test_the_usual_image_has_the_papers_scales():
    sizes = level_sizes((640, 480))
    assert len(sizes) == 13
    assert sizes[::4].tolist() == [[80, 60], [40, 30], [20, 15], [10, 7]]
    np.testing.assert_array_equal(level_sizes((320, 240)), sizes)
    np.testing.assert_array_equal(level_sizes((640, 480), zoom=2)[4:], sizes)


def test_most_descriptors_of_another_photograph_get_their_nearest_word(describer):
    points = describer.project(descriptors(skimage.data.chelsea()))[::5]
    assert describer.size > 500
    nearest = pairwise_distances_argmin(points, describer.vocabulary.words)
    assert np.mean(describer.vocabulary.assign(points) == nearest) > 0.85


def test_words_lie_where_the_texture_is(describer):
    rgb = np.full((240, 640, 3), 128, np.uint8)
    rgb[:120, 480:] = skimage.data.coffee()[200:320, 200:360]
    pyramid = Pyramid(**describer(rgb))
    boxes = pyramid.boxes(np.flatnonzero(pyramid.words != FLAT))
    assert len(boxes) > 300
    assert boxes[:, 2].min() > 0.7 and boxes[:, 1].max() < 0.6


@pytest.mark.parametrize("shape_hw", [(1, 1), (2, 900), (900, 3)])
def test_a_blank_image_of_any_shape_is_flat(describer, shape_hw):
    pyramid = Pyramid(**describer(np.zeros((*shape_hw, 3), np.uint8)))
    assert len(pyramid.words) == (pyramid.cells_wh - 1).prod(axis=1).sum()
    assert (pyramid.words == FLAT).all()


def test_the_key_follows_the_vocabulary_and_the_zoom(describer):
    assert WordDescriber.from_arrays(describer.to_arrays()).key == describer.key
    blank = WordDescriber.learn(np.zeros((0, 124), np.float32), seed=0)
    assert len({describer.key, replace(describer, zoom=2).key, blank.key}) == 3


def test_a_swatch_falls_in_its_own_colour_bin():
    swatches = np.array([[swatch(colour) for colour in range(COLOURS)]], np.uint8)
    bright = np.arange(COLOURS) % 8 > 0  # Eight bits cannot tell the hues of the darkest apart.
    np.testing.assert_array_equal(colour_bins(swatches)[0, bright], np.flatnonzero(bright))
