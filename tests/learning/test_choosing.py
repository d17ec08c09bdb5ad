"""From scored candidates to objects, and what the user's boxes change."""

import numpy as np
import pytest

from tagbox.data.geometry import area, intersection, iou
from tagbox.learning import choosing
from tagbox.learning.choosing import Habits, Scene, averaged, claims, distinct, inherited, objects
from tagbox.learning.ranking import refit_weights
from tagbox.learning.tightness import fit_margins, with_margins


def random_boxes(rng, count):
    corners = rng.uniform(0, 0.7, (count, 2))
    return np.hstack([corners, corners + rng.uniform(0.03, 0.3, (count, 2))])


@pytest.mark.parametrize("seed", range(5))
def test_distinct_boxes_agree_with_a_loop(seed):
    rng, expected = np.random.default_rng(seed), []
    xyxy, scores = random_boxes(rng, 60), rng.normal(0, 4, 60)
    for row in np.argsort(-scores):
        box, better = xyxy[[row]], xyxy[expected]
        nested = intersection(box, better) / np.minimum(area(box), area(better)) > choosing.MAX_INSIDE
        if scores[row] >= scores.max() - choosing.REACH and not (nested | (iou(box, better) > choosing.MAX_IOU)).any():
            expected.append(row)
    assert distinct(xyxy, scores).tolist() == expected


def test_a_whole_inherits_from_its_part_but_not_the_reverse():
    xyxy = np.array([[0, 0, 0.4, 0.2], [0, 0, 0.1, 0.2], [0.3, 0, 0.4, 0.1], [0.6, 0.6, 1, 1]])
    expected = [5 - choosing.DILUTION * np.log(4), 5, -2, 0]
    np.testing.assert_allclose(inherited(xyxy, np.array([1.0, 5, -2, 0])), expected, atol=1e-5)


def test_a_twin_of_the_best_box_is_an_object_and_a_stranger_is_not():
    xyxy = np.array([[0, 0, 0.2, 0.2], [0.3, 0, 0.5, 0.2], [0.3, 0.3, 1, 1]])
    scene, scores = Scene(xyxy, np.eye(2)[[0, 0, 1]]), np.array([5, 4.5, 1])
    assert objects(scene, scores, np.arange(3), Habits(5, 0.3)).above(choosing.KEEP).rows.tolist() == [0, 1]


def test_only_coinciding_boxes_are_averaged():
    xyxy = np.array([[0, 0, 0.4, 0.2], [0, 0, 0.5, 0.2], [0.6, 0.6, 1, 1]])
    np.testing.assert_allclose(averaged(xyxy, np.zeros(3), np.array([0, 2])), [[0, 0, 0.45, 0.2], xyxy[2]])


def test_a_class_claims_its_best_box_and_those_like_it():
    xyxy = np.array([[0, 0, 0.4, 0.2], [0, 0, 0.5, 0.2], [0.6, 0.6, 1, 1]])
    np.testing.assert_allclose(claims(xyxy, np.array([[20.0, 0, 0], [0, 0, 20]])), [[1, 1, 0], [0, 0, 1]], atol=1e-6)


def test_margins_are_recovered_for_each_axis():
    ours = random_boxes(np.random.default_rng(0), 50)[:, None]
    margins = fit_margins((box, with_margins(box, np.array([0.2, -0.05]))) for box in ours)
    np.testing.assert_allclose(margins, [0.2, -0.05], atol=0.005)
    assert not fit_margins([]).any()


def test_known_boxes_turn_a_cue_that_misleads():
    rng, start = np.random.default_rng(0), np.array([1.0, 1.0])
    images = [(rows, (rows @ [1, -1] == (rows @ [1, -1]).max()) * 0.9) for rows in rng.normal(size=(20, 30, 2))]
    first, second = refit_weights(start, images)
    assert first > 0 > second
    assert refit_weights(start, []) is start
