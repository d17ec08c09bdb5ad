"""From scored candidates to objects, and what the user's boxes change."""

import numpy as np
import pytest

from tagbox.core.geometry import area, intersection, iou
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.cues import inherited, refit_cue_weights
from tagbox.pipeline.model import Ranker, Typical
from tagbox.pipeline.selection import Ranking, averaged, claims, distinct, rank, selected_boxes
from tagbox.pipeline.settings import Settings

SETTINGS = Settings()
SELECTION = SETTINGS.selection


def random_boxes(rng, count):
    corners = rng.uniform(0, 0.7, (count, 2))
    return np.hstack([corners, corners + rng.uniform(0.03, 0.3, (count, 2))])


@pytest.mark.parametrize("seed", range(5))
def test_distinct_boxes_agree_with_a_loop(seed):
    rng, expected = np.random.default_rng(seed), []
    xyxy, scores = random_boxes(rng, 60), rng.normal(0, 4, 60)
    for row in np.argsort(-scores):
        box, better = xyxy[[row]], xyxy[expected]
        nested = intersection(box, better) / np.minimum(area(box), area(better)) > SELECTION.max_inside
        if (
            scores[row] >= scores.max() - SELECTION.reach
            and not (nested | (iou(box, better) > SELECTION.max_iou)).any()
        ):
            expected.append(row)
    assert distinct(xyxy, scores, SELECTION).tolist() == expected


def test_a_whole_inherits_from_its_part_but_not_the_reverse():
    xyxy = np.array([[0, 0, 0.4, 0.2], [0, 0, 0.1, 0.2], [0.3, 0, 0.4, 0.1], [0.6, 0.6, 1, 1]])
    expected = [5 - SETTINGS.cues.dilution * np.log(4), 5, -2, 0]
    np.testing.assert_allclose(inherited(xyxy, np.array([1.0, 5, -2, 0]), SETTINGS), expected, atol=1e-5)


def test_a_twin_of_the_best_box_is_an_object_and_a_stranger_is_not():
    xyxy = np.array([[0, 0, 0.2, 0.2], [0.3, 0, 0.5, 0.2], [0.3, 0.3, 1, 1]])
    found, ranking = Candidates(xyxy, np.eye(2)[[0, 0, 1]]), Ranking(np.array([5, 4.5, 1]), np.arange(3))
    objects = selected_boxes(found, ranking, Typical(5, 0.3), SELECTION)
    np.testing.assert_array_equal(objects.xyxy[objects.kept], xyxy[:2])


def test_only_coinciding_boxes_are_averaged():
    xyxy = np.array([[0, 0, 0.4, 0.2], [0, 0, 0.5, 0.2], [0.6, 0.6, 1, 1]])
    np.testing.assert_allclose(
        averaged(xyxy, Ranking(np.zeros(3), np.array([0, 2])), SELECTION), [[0, 0, 0.45, 0.2], xyxy[2]]
    )


def test_a_class_claims_its_best_box_and_those_like_it():
    xyxy = np.array([[0, 0, 0.4, 0.2], [0, 0, 0.5, 0.2], [0.6, 0.6, 1, 1]])
    np.testing.assert_allclose(
        claims(xyxy, np.array([[20.0, 0, 0], [0, 0, 20]]), SELECTION), [[1, 1, 0], [0, 0, 1]], atol=1e-6
    )


@pytest.mark.parametrize(("rivals", "present", "best"), [((3,), 1.0, 1), ((3,), 0.1, 0), ((), 1.0, 0)])
def test_a_class_gives_up_a_box_that_a_rival_is_sure_of(rivals, present, best):
    found = Candidates(np.array([[0, 0, 0.4, 0.2], [0.6, 0.6, 1, 1]]), np.zeros((2, 1)))
    rankers = {k: Ranker(None, None, np.ones(1), np.zeros(2), rivals=own) for k, own in ((3, ()), (7, rivals))}
    cues = {3: np.array([[20.0], [0]]), 7: np.array([[2.0], [1]])}
    rankings = rank(found, rankers, cues, {3: present, 7: 1.0}, SELECTION)
    assert (rankings[3].rows[0], rankings[7].rows[0]) == (0, best)


def test_corrections_turn_a_cue_that_misleads():
    rng, start = np.random.default_rng(0), np.array([1.0, 1.0])
    images = [(rows, (rows @ [1, -1] == (rows @ [1, -1]).max()) * 0.9) for rows in rng.normal(size=(20, 30, 2))]
    first, second = refit_cue_weights(start, images, 3)
    assert first > 0 > second
    assert refit_cue_weights(start, [], 3) is start
