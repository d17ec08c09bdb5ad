import numpy as np
from PIL import Image
from scipy.sparse.csgraph import connected_components

from tagbox.data import lookalikes
from tagbox.data.lookalikes import lookalike_groups, sketch


def scene(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 7, 3), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize((140, 100), Image.Resampling.BICUBIC))


def test_shifted_dimmed_and_reduced_frames_are_one_group():
    pan = [scene(0)[:, shift : shift + 100] for shift in range(0, 30, 3)]
    frames = [*pan, pan[0] // 2, pan[0][::2, ::2], *map(scene, range(1, 20))]
    groups = lookalike_groups(np.array([sketch(frame) for frame in frames]))
    assert len(set(groups[:12])) == 1
    assert len(set(groups)) == 20


def test_a_fixed_camera_still_leaves_groups_to_split():
    frames = [(0.75 * scene(0) + 0.25 * scene(seed)).astype(np.uint8) for seed in range(1, 9) for _ in range(2)]
    groups = lookalike_groups(np.array([sketch(frame) for frame in frames]))
    assert np.bincount(groups).max() <= 8
    assert np.array_equal(groups[::2], groups[1::2])


def test_blocks_join_as_the_whole_matrix_does(monkeypatch):
    vectors = np.random.default_rng(0).normal(size=(200, 6))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    monkeypatch.setattr(lookalikes, "_BLOCK", 7)
    monkeypatch.setattr(lookalikes, "_THRESHOLDS", (0.9,))
    groups, expected = lookalike_groups(vectors), connected_components(vectors @ vectors.T >= 0.9)[1]
    assert np.array_equal(groups[:, None] == groups, expected[:, None] == expected)
