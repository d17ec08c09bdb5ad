"""The decision to zoom, and the images that it is paid for, on made-up findings."""

import numpy as np
import pytest

from tagbox.features.store import Described
from tagbox.method import Finding, LearnedClass, Task
from tagbox.pipeline.settings import ZoomSettings
from tagbox.pipeline.zoom import does_better, needs_zoom, zoomed_task

TAGGED = np.arange(20) < 10
LARGE, SMALL = (4000, 3000), (1400, 1000)
CLEAR, MUDDLED, UNMEASURED = TAGGED * 1.0, np.arange(20) % 2, np.full(20, np.nan)


@pytest.mark.parametrize(
    ("sizes", "shares", "held_out", "expected"),
    [
        pytest.param([LARGE], [0.09], CLEAR, True, id="small objects in large photos"),
        pytest.param([LARGE], [0.11], CLEAR, False, id="large objects that were found"),
        pytest.param([LARGE], [0.5], MUDDLED, True, id="a class that was not found"),
        pytest.param([LARGE], [0.5], UNMEASURED, False, id="a class that cannot be checked"),
        pytest.param([SMALL], [0.02], MUDDLED, False, id="photos of one tile"),
        pytest.param([SMALL, SMALL, LARGE], [0.02], CLEAR, False, id="only a few large photos"),
        pytest.param([LARGE], [0.5, 0.5, 0.02], CLEAR, False, id="only a few small objects"),
    ],
)
def test_a_class_is_zoomed_if_its_photos_are_large_and_its_objects_small_or_missed(sizes, shares, held_out, expected):
    images = [Described(None, str(n), sizes[n % len(sizes)]) for n in range(20)]
    corners = [np.multiply([[0, 0, *images[n].size_wh]], shares[n % len(shares)]) for n in range(10)]
    findings = {n: Finding(xyxy, np.ones(1), np.ones(1, bool), 0) for n, xyxy in enumerate(corners)}
    task = Task(images, ("thing",), TAGGED[:, None])
    assert needs_zoom(task, 0, LearnedClass(findings, held_out, np.ones(20)), ZoomSettings()) is expected


def test_tiles_are_kept_if_they_resolve_the_class_or_else_score_higher():
    def learned(held_out, score):
        return LearnedClass(
            {0: Finding(np.ones((1, 4)), np.array([score]), np.ones(1, bool), 0)}, held_out, np.ones(20)
        )

    assert does_better(learned(CLEAR, 0.2), learned(MUDDLED, 0.9), TAGGED)
    assert does_better(learned(CLEAR, 0.6), learned(CLEAR, 0.5), TAGGED)
    assert not does_better(learned(CLEAR, 0.5), learned(CLEAR, 0.5), TAGGED)


def test_only_the_class_and_the_negatives_most_like_it_are_tiled():
    tags = np.array([[0, 1], [1, 1], [1, 0], [1, 0], [0, 0], [0, 0], [0, 0]], bool)
    task = Task([None] * 7, ("large", "small"), tags, {(1, 0): np.ones((1, 4)), (1, 1): np.ones((1, 4))})
    learned = LearnedClass({}, np.array([9, 9, 5, -1, -3, 4, -2]), np.ones(7))
    part, images = zoomed_task(task, {1: learned}, ZoomSettings(fewest_negatives=1))
    assert (part.labels, list(part.corrections), images.tolist()) == ([1], [(1, 1)], [0, 1, 2, 5])
    assert zoomed_task(task, {1: learned}, ZoomSettings(fewest_negatives=3))[1].tolist() == [0, 1, 2, 3, 5]
