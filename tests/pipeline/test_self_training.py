"""Self-training on arrays. Every image has the same four boxes; where a class is, its box has the class's features."""

from dataclasses import replace

import numpy as np
import pytest

from tagbox.core.vectors import unit
from tagbox.learning.folds import FOLDS, Folds
from tagbox.method import Supervision
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.cues import ClassCues
from tagbox.pipeline.presence import Presence
from tagbox.pipeline.self_training import SelfTraining
from tagbox.pipeline.settings import SelfTrainingSettings, Settings
from tagbox.pipeline.state import ClassState
from tagbox.pipeline.terms import Cues

XYXY = np.array([[x, 0.1, x + 0.2, 0.4] for x in (0, 0.25, 0.5, 0.75)])
IMAGES, WIDTH, MISLED = 60, 16, 4
TAGS = np.array([np.arange(IMAGES) < 24, (np.arange(IMAGES) >= 18) & (np.arange(IMAGES) < 42)])
PLACES = np.array([np.arange(IMAGES) % 4, (np.arange(IMAGES) + 1) % 4])
SETTINGS = replace(Settings(), cues=replace(Settings().cues, weights=Cues(1.0, *[0.0] * 7)))
GROUPS = np.arange(IMAGES)


@pytest.fixture
def candidates():
    features = np.random.default_rng(0).normal(0, 0.1, (IMAGES, 4, WIDTH))
    features[..., 2] += 1
    for label, image in np.argwhere(TAGS):
        features[image, PLACES[label, image], [label, 2]] += 1, -1
    return [Candidates(XYXY, unit(rows).astype(np.float32)) for rows in features]


def class_state(label, trust=None, boxes=None):
    """The first cue points to the right box, but in the class's first `MISLED` images narrowly to a wrong one."""
    tagged, cues = TAGS[label], {}
    for rank, image in enumerate(np.flatnonzero(tagged).tolist()):
        cues[image] = np.zeros((4, 8))
        cues[image][PLACES[label, image], 0] = 8
        cues[image][(PLACES[label, image] + 2) % 4, 0] = 9 * (rank < MISLED)
    hard = {image: np.arange(4) for image in np.flatnonzero(~tagged).tolist()}
    trust = np.ones(IMAGES) if trust is None else trust
    presence = Presence(Folds.deal(GROUPS, tagged), np.zeros((WIDTH + 1, FOLDS), np.float32), [], trust, trust)
    supervision = Supervision(tagged, np.isin(GROUPS, list(boxes or ())), boxes or {})
    return ClassState(supervision, presence, False, None, ClassCues(np.ones(1), cues, hard))


def trained(candidates, classes, rounds=4):
    settings = replace(SETTINGS, self_training=SelfTrainingSettings(rounds=rounds))
    return SelfTraining(candidates, GROUPS, classes, settings).fit()


@pytest.mark.parametrize(("rounds", "wrong"), [(0, MISLED), (4, 0)])
def test_the_boxes_that_most_images_agree_on_overrule_a_misleading_cue(candidates, rounds, wrong):
    classes = {label: class_state(label) for label in (0, 1)}
    for label, ranker in trained(candidates, classes, rounds).items():
        cues = classes[label].cues.rows
        best = [ranker.held_out(i).scores(rows, candidates[i].features).argmax() for i, rows in cues.items()]
        assert (best != PLACES[label, TAGS[label]]).sum() == wrong


def test_the_mean_ranker_tells_the_classes_apart_without_any_cue(candidates):
    rankers = trained(candidates, {label: class_state(label) for label in (0, 1)})
    for label, image in np.argwhere(TAGS):
        assert (
            rankers[label].mean().scores(np.zeros((4, 8)), candidates[image].features).argmax() == PLACES[label, image]
        )


def test_an_images_own_ranker_has_not_seen_it(candidates):
    """The last feature is set in one chosen box alone, so only a ranker that trained on that box weighs it."""
    for image, found in enumerate(candidates):
        found.features[:, -1] = (image == 10) * (np.arange(4) == PLACES[0, 10])
    (ranker,) = trained(candidates, {0: class_state(0)}).values()
    assert abs(ranker.held_out(10).classifier[-2]) < 0.01 < ranker.held_out(11).classifier[-2]


def test_an_image_whose_tag_looks_wrong_gives_no_examples(candidates):
    classes = {0: class_state(0, trust=np.where(GROUPS == 10, 0.2, 1))}
    before = trained(candidates, classes, 1)[0].mean().classifier
    candidates[10].features[:] *= -1
    np.testing.assert_allclose(trained(candidates, classes, 1)[0].mean().classifier, before, atol=1e-5)


def test_the_users_boxes_overrule_the_cues(candidates):
    """The user means the other class's object, in the six images that have both."""
    boxes = {image: XYXY[PLACES[1, [image]]] for image in range(18, 24)}
    plain, corrected = (trained(candidates, {0: class_state(0, boxes=given)})[0].mean() for given in (None, boxes))
    assert corrected.cue_weights[0] < plain.cue_weights[0] / 2
    assert corrected.classifier[1] > 0 > plain.classifier[1]
