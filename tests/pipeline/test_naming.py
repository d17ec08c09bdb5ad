"""Which names are obeyed and which boxes they point to, on made-up logits."""

from types import SimpleNamespace

import numpy as np
import pytest

from tagbox.method import Supervision
from tagbox.pipeline.candidates import Candidates, own_name_logits
from tagbox.pipeline.naming import is_obeyed
from tagbox.pipeline.settings import CandidateSettings, Settings

SETTINGS = Settings(candidates=CandidateSettings(stock_words=()))
FACE, HEAD, ANIMAL, OTHER = [0.4, 0.1, 0.6, 0.3], [0.35, 0.1, 0.65, 0.4], [0.2, 0.1, 0.8, 0.9], [0.8, 0.2, 1, 1]


@pytest.mark.parametrize(
    ("tagged", "untagged", "expected"),
    [
        pytest.param([-1] * 4, [-3, -3, -3, 0], True, id="sure"),
        pytest.param([-1] * 4, [-1] * 4, False, id="found everywhere"),
        pytest.param([-2.5] * 4, [-5] * 4, True, id="faint, but only in the tagged images"),
        pytest.param([-2.5] * 4, [-5, -5, -5, 0], False, id="faint, and elsewhere too"),
        pytest.param([-4] * 4, [-9] * 4, False, id="finds nothing"),
        pytest.param([-1] * 4, [], True, id="sure, without negatives"),
        pytest.param([-2.5] * 4, [], False, id="faint, without negatives"),
    ],
)
def test_a_name_is_obeyed_if_it_finds_something_in_the_tagged_images_alone(tagged, untagged, expected):
    images = [SimpleNamespace(candidates=Candidates(logits=np.array([[best]]))) for best in tagged + untagged]
    given = Supervision(np.arange(len(images)) < len(tagged), np.zeros(len(images), bool), {})
    assert is_obeyed(SimpleNamespace(images=images), 0, given, SETTINGS, prompted=False) is expected
    assert is_obeyed(SimpleNamespace(images=images), 0, given, SETTINGS, prompted=True)


def test_only_a_much_larger_box_round_the_best_one_loses():
    candidates = Candidates(np.array([FACE, HEAD, ANIMAL, OTHER]), logits=np.array([[0.0], [-1], [-1], [-1]]))
    assert own_name_logits(candidates, 0, SETTINGS).tolist() == [0, -1, -1 - SETTINGS.naming.holder_penalty, -1]
