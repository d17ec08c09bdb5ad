"""The choice of validation images."""

import numpy as np
import pytest

from tagbox.formats.split import NEW, TRAIN, VAL, validation_mask


@pytest.mark.parametrize("seed", range(10))
def test_it_is_stratified_and_keeps_every_class_for_training(seed):
    rng = np.random.default_rng(seed)
    shows = np.column_stack([rng.random((300, 2)) < [0.5, 0.2], np.arange(300) == 0, np.arange(300) // 2 == 1])
    strata, groups = np.column_stack([shows, ~shows.any(1)]), np.append(np.arange(4), rng.integers(4, 200, 296))
    held = validation_mask(strata, groups, np.full(300, NEW), 0.2, seed)
    assert not set(groups[held]) & set(groups[~held])
    assert shows[held, 2:].sum(0).tolist() == [0, 1]
    assert all(0.17 < held[rows].mean() < 0.23 for rows in strata.T[[0, 1, 4]])


@pytest.mark.parametrize("seed", range(10))
def test_a_large_group_is_passed_over(seed):
    groups = np.append(np.zeros(60, int), np.arange(132) // 3 + 1)
    strata = np.arange(192)[:, None] % 4 == np.arange(4)
    assert 17 <= validation_mask(strata, groups, np.full(192, NEW), 0.1, seed).sum() <= 21


@pytest.mark.parametrize("seed", range(10))
def test_earlier_images_keep_their_side_and_new_ones_join_their_look_alikes(seed):
    rng = np.random.default_rng(seed)
    strata, groups, sides = rng.random((200, 3)) < 0.5, rng.integers(150, size=200), np.full(200, NEW)
    before = validation_mask(strata[:100], groups[:100], sides[:100], 0.2, seed)
    sides[:100] = np.where(before, VAL, TRAIN)
    held = validation_mask(strata, groups, sides, 0.2, seed + 1)
    assert held[:100].tolist() == before.tolist()
    assert not set(groups[held]) & set(groups[~held])
    assert abs(held[strata.any(1)].mean() - 0.2) < 0.03
