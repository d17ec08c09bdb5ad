import numpy as np
import pytest
from scipy.linalg import hadamard

from tagbox.search.bags import make_bag
from tagbox.search.inverted import InvertedFile

CENTRES = np.random.default_rng(0).normal(size=(40, 128)).astype(np.float32)


def slow_scores(images, query):
    """From (features, words) pairs, with a dense row for every word."""
    every = [*images, query]
    counts = np.array([np.bincount(words, minlength=len(CENTRES)) for _, words in every])
    weights = np.sqrt(counts) * np.log(len(every) / np.maximum((counts[:-1] > 0).sum(axis=0), 1))
    weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-12)
    sums = [
        [(rows[words == word] - centre).sum(axis=0) for word, centre in enumerate(CENTRES)] for rows, words in every
    ]
    signs = np.sign(np.array(sums, float) @ hadamard(128))
    return (weights[:-1] * weights[-1] * np.maximum((signs[:-1] * signs[-1]).mean(axis=2), 0) ** 3).sum(axis=1)


def scores(images, query):
    return InvertedFile.build([make_bag(*image, CENTRES) for image in images], len(CENTRES)).scores(
        make_bag(*query, CENTRES)
    )


@pytest.mark.parametrize("seed", range(12))
def test_scores_match_the_dense_formula(seed):
    rng = np.random.default_rng(seed)
    bags = [rng.integers(rng.choice([3, 40]), size=rng.choice([0, 3, 150])) for _ in range(rng.integers(2, 9))]
    query, *images = ((rng.normal(size=(len(words), 128)).astype(np.float32), words) for words in bags)
    np.testing.assert_allclose(scores(images, query), slow_scores(images, query), atol=1e-5)


def test_a_burst_of_one_word_counts_for_no_more_than_as_many_different_words():
    fence, emblem, both = (
        (CENTRES[words] + CENTRES[-1], np.array(words)) for words in ([0] * 4, [1, 2, 3, 4], [0] * 4 + [1, 2, 3, 4])
    )
    assert scores([fence, emblem], both) == pytest.approx([0.5**0.5] * 2)


def test_a_shared_word_counts_only_if_the_features_agree():
    offset, words = np.random.default_rng(1).normal(size=128).astype(np.float32), np.arange(5)
    same, opposite = ((CENTRES[words] + sign * offset, words) for sign in (1, -1))
    assert scores([same, opposite], same) == pytest.approx([1, 0])
