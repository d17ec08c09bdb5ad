"""Telling wrong tags from right ones, on scores of known distribution."""

import numpy as np
import pytest

from tagbox.learning.trust import fit_trust

SHOWS = np.arange(200) < 50


def trust(scores, tagged):
    return fit_trust(scores, tagged, np.zeros_like(tagged))


@pytest.mark.parametrize("seed", range(5))
def test_a_fifth_of_the_tags_moved(seed):
    scores, tagged = np.random.default_rng(seed).normal(5 * SHOWS, 1), np.roll(SHOWS, 10)
    assert ((trust(scores, tagged) < 0.5) != (tagged != SHOWS)).sum() <= 4
    assert (trust(scores, SHOWS) < 0.5).sum() <= 2


def test_a_corrected_image_is_trusted_whatever_its_score():
    scores, tagged = np.random.default_rng(0).normal(5 * SHOWS, 1), np.roll(SHOWS, 10)
    assert (trust(scores, tagged)[[0, 55]] < 0.5).all()
    assert (fit_trust(scores, tagged, np.isin(np.arange(200), [0, 55]))[[0, 55]] == 1).all()


def test_a_model_at_chance_blames_no_tag():
    assert (trust(np.random.default_rng(0).normal(size=200), SHOWS) == 1).all()


def test_unmeasured_images_and_tiny_classes_are_trusted():
    assert (trust(np.where(np.arange(200) == 0, np.nan, SHOWS), SHOWS) > 0.99).all()
    assert (trust(np.array([9.0, 9, 0, 0, 0, 0, 0]), np.arange(7) < 3) == 1).all()
