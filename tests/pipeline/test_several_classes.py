"""`accurate` and `fast` with the real networks on three classes, one of them zoomed; and learning again."""

from dataclasses import replace

import numpy as np
import pytest
from badge_scenes import CLASSES, TRAINING, UNSEEN, write_badge_scenes

from tagbox import Annotator, Boxes, BoxSet, Review, evaluate
from tagbox.features.cache import FeatureCache
from tagbox.learning.margins import with_margins
from tagbox.pipeline import method as pipeline
from tagbox.pipeline import stages
from tagbox.pipeline.settings import (
    CandidateSettings,
    DenseSettings,
    FeatureSettings,
    FusionSettings,
    SampleSettings,
    SelectionSettings,
    Settings,
)

COARSE = Settings(
    features=FeatureSettings(proposals=256, cells=1200),
    candidates=CandidateSettings(count=64),
    dense=DenseSettings(closer_cells=2400),
)


@pytest.fixture(scope="module", autouse=True)
def _coarse_by_default():
    """These features take less time. `test_pipeline.py` has the true defaults."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "Settings", lambda: COARSE)
        yield


@pytest.fixture(scope="module", params=["accurate", "fast"])
def method(request):
    return request.param


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return write_badge_scenes(tmp_path_factory.mktemp("training"), TRAINING, 0)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_badge_scenes(tmp_path_factory.mktemp("unseen"), UNSEEN, 1)


@pytest.fixture(scope="module")
def fitted(method, training):
    return Annotator(method).fit(training[0])


def assert_found(annotator, annotations, truth):
    """A stamp spans two patches, so its box need not overlap it by half, but it must lie on it."""
    figures = {name: item.figures for name, item in evaluate(annotations.box_set(), truth).classes.items()}
    assert figures.pop("stamp").overlap > {"accurate": 0.4, "fast": 0.25}[annotator.method]
    assert min(item.f1 for item in figures.values()) > 0.6


def roomy(truth, *numbers):
    images = (truth.images[number] for number in numbers)
    return BoxSet(
        CLASSES, tuple(replace(i, boxes=replace(i.boxes, xyxy=with_margins(i.boxes.xyxy, 0.1))) for i in images)
    )


def assert_same(ours, theirs):
    for one, other in zip(ours.box_set(0).images, theirs.box_set(0).images, strict=True):
        for name, array in vars(one.boxes).items():
            np.testing.assert_array_equal(array, getattr(other.boxes, name))


def test_every_class_is_boxed_and_only_the_small_one_is_tried_on_tiles(fitted, training):
    assert_found(fitted, fitted.annotations_, training[1])
    assert list(fitted.fit_.state[True].classes) == [CLASSES.index("stamp")]
    for boxes, tags in zip(fitted.annotations_, TRAINING, strict=True):
        assert {CLASSES[label] for label in boxes.labels} == set(tags)


def test_a_saved_model_is_the_same_model_and_finds_each_class(fitted, unseen, tmp_path):
    fitted.save(tmp_path / "first")
    (loaded := Annotator.load(tmp_path / "first")).save(tmp_path / "second")
    assert_same(found := loaded.predict(unseen[0]), fitted.predict(unseen[0]))
    assert loaded.model_.parameters.settings == COARSE
    assert_found(fitted, found, unseen[1])


def test_a_model_is_applied_with_the_settings_that_it_was_learned_with(training, unseen, tmp_path):
    settings = replace(
        COARSE, selection=SelectionSettings(reach=1000, most_objects=2), fusion=FusionSettings(keep=1e-9)
    )
    Annotator(settings=settings).fit(training[0]).save(tmp_path / "model")
    found = Annotator.load(tmp_path / "model").predict(unseen[0])
    assert [boxes.labels.tolist() for boxes in found] == [[0, 0, 2, 2], [1, 1]]


def test_refit_reads_no_features_and_gives_the_boxes_of_a_fresh_fit(method, training, monkeypatch):
    dataset, truth = training
    annotator, learned = Annotator(method).fit(dataset), []
    second = edited(annotator.annotations_, [*roomy(truth, 2).images, replace(truth.images[1], boxes=Boxes())])
    annotator.refit(roomy(truth, 0, 13))
    with monkeypatch.context() as patch:
        patch.setattr(FeatureCache, "read", lambda *_: pytest.fail("It read the cache."))
        patch.setattr(stages, "fit_presence", lambda *given, fit=stages.fit_presence: learned.append(1) or fit(*given))
        annotator.refit(second)
    assert len(learned) == 1, "only the corrected class starts again"
    both = Annotator(method).fit(dataset, roomy(truth, 0, 13, 2))
    assert_same(annotator.annotations_, both.refit(edited(both.annotations_, [second.images[1]])).annotations_)
    assert [image.corrected for image in annotator.annotations_.findings.images[:4]] == [(0,), (0,), (0,), ()]


def test_a_review_learns_the_corrected_class_alone_and_saves_a_fresh_fit(method, fitted, training, tmp_path):
    dataset, truth = training
    fitted.annotations_.save(tmp_path / "out")
    (review := Review(tmp_path / "out")).learn()
    before = {image.name: review.boxes(image.name) for image in truth.images}
    for image in roomy(truth, 0, 1, 2).images:
        review.submit(image.name, image.boxes)
    review.learn()
    for label in range(3):
        pairs = [
            [boxes.xyxy[boxes.labels == label] for boxes in (before[i.name], review.boxes(i.name))]
            for i in truth.images[3:]
        ]
        assert all(np.array_equal(*pair) for pair in pairs) == (label > 0)
    review.save()
    fresh = Annotator(method).fit(dataset, output=tmp_path / "out").annotations_
    for name in fresh.names:
        np.testing.assert_array_equal(review.boxes(name).xyxy, fresh[name].xyxy)


def edited(annotations, images):
    """The whole task as a review tool would hand it back, with some images changed."""
    changed = {image.name: image for image in images}
    return BoxSet(CLASSES, tuple(changed.get(image.name, image) for image in annotations.box_set().images))


def test_refit_takes_a_corrected_image_into_a_sample_that_lacked_it(training):
    dataset, truth = training
    annotator = Annotator(settings=replace(COARSE, sample=SampleSettings(10, 5, 5))).fit(dataset)

    def held():
        return annotator.fit_.state[False].data.by_digest

    before = held()
    number = next(n for n in range(13) if dataset.images[n].digest() not in before)
    annotator.refit(roomy(truth, number))
    assert dataset.images[number].digest() in held()
    assert all(held()[digest] is before[digest] for digest in held().keys() & before.keys())
    assert_found(annotator, annotator.annotations_, truth)
