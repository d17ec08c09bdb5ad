import numpy as np
import pytest

from tagbox.classic.hog import hog_cells, join_cells


def slow_histograms(rgb):
    """Pixel by pixel: the strongest channel's gradient votes for its direction in the four nearest cells."""
    height, width, _ = rgb.shape
    image = np.pad(rgb.astype(float), ((1, 1), (1, 1), (0, 0)), mode="edge")
    histograms = np.zeros((height // 8, width // 8, 18))
    for y, x in np.ndindex(height, width):
        dx, dy = image[y + 1, x + 2] - image[y + 1, x], image[y + 2, x + 1] - image[y, x + 1]
        channel = np.argmax(dx**2 + dy**2)
        # A vertical gradient lies halfway between two directions, and goes to the first.
        direction = round(np.degrees(np.arctan2(dy[channel], dx[channel])) / 20 - 1e-6) % 18
        for row, column in np.ndindex(histograms.shape[:2]):
            share = max(1 - abs((y + 0.5) / 8 - row - 0.5), 0) * max(1 - abs((x + 0.5) / 8 - column - 0.5), 0)
            histograms[row, column, direction] += share * np.hypot(dx[channel], dy[channel])
    return histograms


def slow_cells(rgb, noise):
    histograms = slow_histograms(rgb)
    folded = histograms[..., :9] + histograms[..., 9:]
    energy = np.pad((folded**2).sum(axis=2), 1, mode="edge")
    cells = np.zeros((*histograms.shape[:2], 31))
    for y, x in np.ndindex(cells.shape[:2]):
        norms = np.sqrt([[energy[v : v + 2, u : u + 2].sum() + noise] for v in (y, y + 1) for u in (x, x + 1)])
        signed, unsigned = np.minimum(histograms[y, x] / norms, 0.2), np.minimum(folded[y, x] / norms, 0.2)
        cells[y, x] = [*signed.sum(axis=0) / 2, *unsigned.sum(axis=0) / 2, *signed.sum(axis=1) / np.sqrt(18)]
    return cells


@pytest.mark.parametrize(("shape_hw", "noise"), [((24, 40), 1e-4), ((32, 16), 3e7)])
def test_cells_agree_with_the_definition(shape_hw, noise):
    rgb = np.random.default_rng(0).integers(0, 256, (*shape_hw, 3), np.uint8)
    np.testing.assert_allclose(hog_cells(rgb, noise), slow_cells(rgb, noise), atol=1e-4)


def test_reversing_an_edge_turns_only_the_sensitive_values():
    rgb = np.zeros((24, 24, 3), np.uint8)
    rgb[:, 12:] = 255
    rising, falling = hog_cells(rgb, 1)[1, 1], hog_cells(255 - rgb, 1)[1, 1]
    assert np.flatnonzero(rising[:27]).tolist() == [0, 18]
    assert np.flatnonzero(falling[:27]).tolist() == [9, 18]
    np.testing.assert_allclose(rising[18:], falling[18:])


def test_a_descriptor_is_two_by_two_cells():
    cells = np.random.default_rng(0).random((3, 5, 31))
    joined = join_cells(cells)
    assert joined.shape == (2, 4, 124)
    np.testing.assert_array_equal(joined[1, 2], cells[1:3, 2:4].ravel())
