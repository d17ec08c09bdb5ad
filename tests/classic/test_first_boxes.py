import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

from tagbox.classic.first_boxes import (
    component_boxes,
    join_pairs,
    positive_pixels,
    recurring_pairs,
)
from tagbox.classic.mixture import MIN_VARIANCE, choose_components, fit_mixture, mixture_boxes
from tagbox.core.geometry import iou


def painted(*boxes):
    pixels = np.zeros((120, 160), bool)
    for left, top, right, bottom in boxes:
        pixels[top:bottom, left:right] = True
    return pixels


def test_feature_types_are_intersected_unless_one_fails():
    words, colour = painted((0, 0, 100, 100)), painted((50, 0, 120, 120))
    np.testing.assert_array_equal(positive_pixels(1.0 * words, colour), words & colour)
    np.testing.assert_array_equal(positive_pixels(1.0 * words, painted((95, 0, 160, 120))), words)
    np.testing.assert_array_equal(positive_pixels(0.0 * words, colour, words), words & colour)


def test_a_region_stands_whole_if_it_has_a_strong_peak():
    evidence = 0.2 * painted((0, 0, 50, 50), (100, 0, 150, 50)) + painted((10, 10, 12, 12))
    np.testing.assert_array_equal(positive_pixels(evidence), painted((0, 0, 50, 50)))
    assert not positive_pixels(0 * evidence).any()


def test_em_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    points = np.vstack([rng.normal([20, 30], [4, 9], (200, 2)), rng.normal([45, 40], [7, 3], (100, 2))])
    start = np.array([[10.0, 20.0], [60.0, 50.0]])
    likelihood, weights, means, variances = fit_mixture(points, start)
    oracle = GaussianMixture(2, covariance_type="diag", reg_covar=MIN_VARIANCE, means_init=start, tol=1e-9).fit(points)
    assert likelihood == pytest.approx(oracle.score(points), abs=1e-3)
    for ours, theirs in ((weights, oracle.weights_), (means, oracle.means_), (variances, oracle.covariances_)):
        np.testing.assert_allclose(ours, theirs, rtol=1e-2)


@pytest.mark.parametrize(
    ("gains", "count"),
    [([0.1, 0.1, 0.1, 0.1], 1), ([2, 0.5, 0, 0], 2), ([0.5, 2, 0, 0], 3), ([2, 1.7, 0.5, 0], 3), ([], 1)],
)
def test_the_gain_rule(gains, count):
    assert choose_components(np.cumsum([-9, *gains])) == count


def test_a_box_reaches_1_6_deviations_from_the_mean():
    (box,) = mixture_boxes(painted((20, 30, 120, 80)))
    np.testing.assert_allclose(box[2:] - box[:2], 3.2 * np.array([100, 50]) / np.sqrt(12), rtol=0.06)
    np.testing.assert_allclose((box[2:] + box[:2]) / 2, [70, 55], atol=3)


def test_separate_objects_get_a_box_each_and_a_sliver_gets_none():
    objects = np.array([[10, 10, 50, 60], [110, 60, 140, 100]])
    assert (np.diag(iou(component_boxes(painted(*objects)), objects)) > 0.7).all()
    (box,) = component_boxes(painted(objects[0], (140, 5, 145, 115)))
    assert iou(box[None], objects[:1]).item() > 0.7


def test_overlapping_components_merge(monkeypatch):
    boxes = np.array([[10.0, 10, 50, 50], [100, 10, 140, 50], [30, 20, 70, 60], [135, 45, 160, 70]])
    monkeypatch.setattr("tagbox.classic.first_boxes.mixture_boxes", lambda _: boxes)
    assert component_boxes(painted()).tolist() == [[10, 10, 70, 60], [100, 10, 140, 50], [135, 45, 160, 70]]


def test_without_positive_pixels_the_box_is_the_image():
    assert iou(component_boxes(painted()), np.array([[0, 0, 160, 120]])).item() > 0.8


def test_a_pair_that_recurs_at_any_size_and_order_becomes_one_box():
    pair = np.array([[0.0, 0, 20, 20], [22, 5, 62, 15]])
    chance = np.array([[0.0, 0, 20, 20], [0, 70, 20, 90]])
    recurring = recurring_pairs([pair, 2 * pair + 7, pair[::-1] / 2, chance, pair[:1]])
    assert join_pairs(3 * pair, recurring).tolist() == [[0, 0, 186, 60]]
    assert join_pairs(chance, recurring).tolist() == chance.tolist()
