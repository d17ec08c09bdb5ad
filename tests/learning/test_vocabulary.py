import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tagbox.learning import vocabulary as module
from tagbox.learning.vocabulary import Vocabulary


def cloud(count, width=24, seed=0):
    """Points near a space of six dimensions, as real descriptors are."""
    mixing = np.random.default_rng(99).normal(size=(6, width))
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(count, 6)) @ mixing + 0.1 * rng.normal(size=(count, width))).astype(np.float32)


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary.learn(cloud(6000), 400)


def test_it_has_the_size_asked_for(vocabulary):
    assert vocabulary.words.shape == (400, 24)
    assert len(vocabulary.branches) == 20


def test_probing_every_branch_finds_the_nearest_word(vocabulary, monkeypatch):
    monkeypatch.setattr(module, "CHUNK", 128)
    points = cloud(500, seed=1)
    distances = cdist(points, vocabulary.words)
    found = vocabulary.assign(points, probes=1000)
    np.testing.assert_allclose(distances[np.arange(500), found], distances.min(axis=1), atol=1e-4)


def test_recall_grows_with_the_probes(vocabulary):
    points = cloud(2000, seed=2)
    nearest = cdist(points, vocabulary.words).argmin(axis=1)
    one, three = (np.mean(vocabulary.assign(points, probes) == nearest) for probes in (1, 3))
    assert 0.7 < one < three
    assert three > 0.97


def test_words_fit_better_than_a_random_sample(vocabulary):
    points = cloud(1000, seed=3)
    assert cdist(points, vocabulary.words).min(axis=1).mean() < cdist(points, cloud(400)).min(axis=1).mean()


def test_few_distinct_descriptors_give_few_words():
    points = np.repeat(np.eye(3, dtype=np.float32), 10, axis=0)
    vocabulary = Vocabulary.learn(points, 10_000)
    assert len(vocabulary) == 3
    np.testing.assert_allclose(vocabulary.words[vocabulary.assign(points)], points, atol=1e-6)
    assert vocabulary.assign(points[:0]).shape == (0,)


def test_the_digest_follows_the_seed_and_survives_storage(vocabulary):
    assert Vocabulary.from_arrays(vocabulary.to_arrays()).digest == Vocabulary.learn(cloud(6000), 400).digest
    assert Vocabulary.learn(cloud(6000), 400, seed=1).digest != vocabulary.digest
