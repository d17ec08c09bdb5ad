"""Which classes may compete for an object."""

import numpy as np
import pytest

from tagbox.pipeline.rivals import find_rivals
from tagbox.pipeline.settings import SelectionSettings

IMAGES = np.arange(90)
FIRST, SECOND = IMAGES < 40, (IMAGES >= 20) & (IMAGES < 60)
LEFT, RIGHT = np.array([0, 0, 0.4, 1]), np.array([0.6, 0, 1, 1])


@pytest.mark.parametrize(
    ("tagged", "seen", "box", "expected"),
    [
        pytest.param(SECOND, SECOND, RIGHT, True, id="two things"),
        pytest.param(SECOND, SECOND, LEFT, False, id="two names that always choose one box"),
        pytest.param(IMAGES < 60, IMAGES < 60, RIGHT, False, id="a kind and its genus"),
        pytest.param(FIRST, FIRST, RIGHT, False, id="tags that always come together"),
        pytest.param(SECOND, IMAGES % 2, RIGHT, False, id="an unresolved class"),
        pytest.param(IMAGES < 20, FIRST, RIGHT, False, id="a tag on some of the other's images, seen in all"),
    ],
)
def test_classes_compete_only_if_each_is_seen_beside_the_other(tagged, seen, box, expected):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, len(IMAGES)))
    best = {3: dict.fromkeys(IMAGES.tolist(), LEFT), 7: dict.fromkeys(IMAGES.tolist(), box)}
    rivals = find_rivals({3: FIRST, 7: tagged}, {3: FIRST + noise[0], 7: seen + noise[1]}, best, SelectionSettings())
    assert rivals == ({3: [7], 7: [3]} if expected else {3: [], 7: []})
