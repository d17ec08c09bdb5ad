import numpy as np
from pyramids import grids, random_pyramid

from tagbox.classic.pyramid import FLAT
from tagbox.classic.word_model import count_regions, negative_regions, word_votes

SIZE = 900


def placed_words(pyramid):
    """Each word with its corner in cells and the size of its level."""
    for grid, cells_wh in zip(grids(pyramid), pyramid.cells_wh, strict=True):
        for (y, x), word in np.ndenumerate(grid):
            yield word, np.array([x, y, x + 2, y + 2]), np.tile(cells_wh, 2)


def test_a_negative_is_itself_and_five_boxes():
    regions = negative_regions(np.random.default_rng(0))
    assert regions.shape == (6, 4) and regions[0].tolist() == [0, 0, 1, 1]
    assert ((regions >= 0) & (regions <= 1)).all() and (regions[:, 2:] > regions[:, :2]).all()


def test_counts_agree_with_looking_at_every_word():
    rng = np.random.default_rng(0)
    pyramid, regions = random_pyramid(rng, SIZE), negative_regions(rng)
    pyramid.words[::7] = FLAT
    seen = np.zeros((len(regions), SIZE), bool)
    for word, box, cells in placed_words(pyramid):
        edges = np.rint(regions * cells)
        seen[:, word] |= (word != FLAT) & (edges[:, :2] <= box[:2]).all(1) & (box[2:] <= edges[:, 2:]).all(1)
    np.testing.assert_array_equal(count_regions(pyramid, regions, SIZE), seen.sum(axis=0))


def test_a_crowd_of_regions_is_counted_in_full():
    pyramid = random_pyramid(np.random.default_rng(0), 2)
    assert count_regions(pyramid, np.tile([0.0, 0, 1, 1], (300, 1)), 2).tolist() == [0, 300]


def test_votes_agree_with_painting_every_word():
    rng = np.random.default_rng(0)
    pyramid, positive = random_pyramid(rng, SIZE), rng.random(SIZE) < 0.1
    votes = np.zeros((47, 71))
    for word, box, cells in placed_words(pyramid):
        left, top, right, bottom = np.rint(box / cells * [71, 47, 71, 47]).astype(int)
        votes[top:bottom, left:right] += positive[word]
    np.testing.assert_array_equal(word_votes(pyramid, positive, (47, 71)), votes)
