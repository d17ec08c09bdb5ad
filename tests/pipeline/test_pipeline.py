"""`accurate` and `fast` from tags to boxes, with the real networks, on a generated emblem among decoys."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tagbox import Annotator, BoxSet, Dataset, evaluate
from tagbox.core.geometry import area
from tagbox.demo.scenes import write_scenes
from tagbox.learning.margins import with_margins
from tagbox.pipeline.settings import FineSettings, SampleSettings, Settings

TAGGED, BACKGROUND = 15, 15


@pytest.fixture(scope="module", params=["accurate", "fast"])
def method(request):
    return request.param


def scenes(folder, *counts):
    truth = write_scenes(folder, *counts)
    return Dataset.from_folder(folder), truth


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return scenes(tmp_path_factory.mktemp("training"), TAGGED, BACKGROUND, 0)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return scenes(tmp_path_factory.mktemp("unseen"), 4, 4, 1)


@pytest.fixture(scope="module")
def fitted(method, training):
    return Annotator(method).fit(training[0])


def f1(annotations, truth):
    return evaluate(replace(annotations.box_set(), classes=truth.classes), truth).mean.f1


def test_it_boxes_the_emblem(fitted, training):
    assert f1(fitted.annotations_, training[1]) > 0.85
    (learned,) = fitted.annotations_.findings.classes
    assert learned.auc > 0.9
    assert len(learned.objectives) > 1 and (np.diff(learned.objectives) <= 0).all()
    assert all(((boxes.scores > 0) & (boxes.scores < 1)).all() for boxes in fitted.annotations_)


def test_the_order_of_the_images_changes_nothing(method, fitted, training):
    dataset = replace(training[0], images=training[0].images[::-1], tags=training[0].tags[::-1])
    again = Annotator(method).fit(dataset).annotations_
    for name in again.names:
        np.testing.assert_array_equal(again[name].xyxy, fitted.annotations_[name].xyxy)


def test_no_rounds_stop_before_latent_learning(method, training):
    annotations = Annotator(method, rounds=0).fit(training[0]).annotations_
    assert not annotations.findings.classes[0].objectives
    assert evaluate(annotations.box_set(), training[1]).mean.corloc > 0.7


def test_a_misleading_name_does_no_harm(training):
    annotations = Annotator().fit(replace(training[0], classes=("cat",))).annotations_
    assert f1(annotations, training[1]) > 0.85
    assert annotations.findings.classes[0].notes["weight of the name"] < 0.2


def test_a_prompt_is_obeyed_whatever_the_tags_say(training):
    annotations = Annotator(prompts={"Emblem": "cat"}).fit(training[0]).annotations_
    assert annotations.findings.classes[0].notes["name obeyed"]
    (on_the_cat,) = annotations["emblem/02.jpg"].xyxy
    assert area(on_the_cat) > 4 * area(training[1].images[1].boxes.xyxy[0])


def test_the_users_boxes_overrule_a_prompt(training):
    known = BoxSet(training[1].classes, training[1].images[:4])
    annotations = Annotator(prompts={"emblem": "cat"}).fit(training[0], known).annotations_
    assert f1(annotations, training[1]) > 0.85


def test_two_more_tags_on_the_same_object_do_not_push_each_other_off_it(training):
    dataset, truth = training
    annotations = Annotator().fit(replace(dataset, classes=("emblem", "round", "sharp"), tags=dataset.tags[:, [0] * 3]))
    found = annotations.annotations_.box_set()
    for label in range(3):
        images = [replace(i, boxes=i.boxes[i.boxes.labels == label]) for i in found.images]
        renamed = tuple("emblem" if k == label else f"other {k}" for k in range(3))
        assert evaluate(BoxSet(renamed, tuple(images)), truth).mean.f1 > 0.85


def test_noise_gets_low_scores_and_the_advice_to_draw_boxes(method):
    images = list(np.random.default_rng(0).integers(256, size=(4, 120, 160, 3), dtype=np.uint8))
    findings = Annotator(method).fit(Dataset.from_images(images, "emblem")).annotations_.findings
    assert max(image.boxes.scores.max() for image in findings.images) < 0.5
    assert findings.unsure() == ["emblem"]


def test_a_saved_model_finds_new_emblems_and_leaves_decoys_alone(fitted, unseen, tmp_path):
    fitted.save(tmp_path / "model.tagbox")
    found = Annotator.load(tmp_path / "model.tagbox").predict(unseen[0])
    assert f1(found, unseen[1]) > 0.8
    assert not any(len(found[name]) for name in found.names if name.startswith("background"))


def test_a_model_of_the_first_release_still_predicts(method, unseen):
    model = Path(__file__).parents[1] / "stored" / f"{method}-1.tagbox"
    assert f1(Annotator.load(model).predict(unseen[0]), unseen[1]) > 0.8


def test_blank_and_thin_images_get_no_box(fitted):
    images = [np.full((*shape_hw, 3), 200, np.uint8) for shape_hw in [(300, 400), (16, 900), (900, 16)]]
    assert not any(map(len, fitted.predict(images)))


def test_wrongly_tagged_images_are_doubted_and_get_no_box(method, training):
    tags = training[0].tags.copy()
    wrong = np.flatnonzero(~tags[:, 0])[:2]
    tags[wrong] = True
    annotator = Annotator(method).fit(replace(training[0], tags=tags))
    for annotations in (
        annotator.annotations_,
        annotator.refit(BoxSet(("emblem",), training[1].images[:1])).annotations_,
    ):
        doubted = {annotations.findings.images[doubt.image].source.name for doubt in annotations.findings.doubts}
        assert doubted == {annotations.names[index] for index in wrong}
        assert not any(len(annotations[name]) for name in doubted)


def test_frames_of_a_few_scenes_do_not_vouch_for_a_class_that_they_lack(training):
    paths = [image.content for image in training[0].images if image.name.startswith("background")]
    frames = [Image.open(path).crop((shift, shift, 480, 360)) for path in paths[:5] for shift in (0, 3, 6)]
    annotations = Annotator("fast").fit(Dataset.from_images(frames, "nothing", background=paths[5:])).annotations_
    assert "chance" in annotations.unresolved_classes["nothing"]


def test_known_boxes_teach_the_others_their_margin(method, fitted, training):
    dataset, truth = training
    roomy = [replace(i, boxes=replace(i.boxes, xyxy=with_margins(i.boxes.xyxy, 0.2))) for i in truth.images[:5]]
    taught = Annotator(method).fit(dataset, BoxSet(truth.classes, tuple(roomy))).annotations_
    others = [image.name for image in truth.images[5:TAGGED]]
    assert np.median([area(taught[name].xyxy[0]) / area(fitted.annotations_[name].xyxy[0]) for name in others]) > 1.3


def test_it_runs_without_negatives(method, training):
    images = {image.name: image.content for image in training[0].images if image.name.startswith("emblem")}
    annotator = Annotator(method).fit(Dataset.from_images(images, "emblem"))
    assert evaluate(annotator.annotations_.box_set(), training[1]).mean.recall > 0.6
    assert np.mean([len(boxes) > 0 for boxes in annotator.predict(images)]) > 0.8


def test_two_blank_images_are_no_error(method):
    images = [np.full((40, 60, 3), grey, np.uint8) for grey in (0, 90, 200)]
    annotations = Annotator(method).fit(Dataset.from_images(images, ["emblem", "emblem", None])).annotations_
    assert [len(boxes) > 0 for boxes in annotations] == [True, True, False]


def test_images_beyond_the_sample_are_boxed_by_the_model(method, training):
    annotations = (
        Annotator(method, settings=Settings(sample=SampleSettings(most_tiles=24))).fit(training[0]).annotations_
    )
    assert f1(annotations, training[1]) > 0.85
    assert annotations.findings.classes[0].negatives == BACKGROUND


def test_a_class_that_patches_explain_better_is_boxed_by_regions(training, unseen, tmp_path):
    always = Settings(fine=FineSettings(small=1, patch_lead=-100))
    (annotator := Annotator(settings=always)).fit(training[0]).save(tmp_path / "model")
    assert annotator.annotations_.findings.classes[0].notes["main source"] == "regions"
    assert f1(annotator.annotations_, training[1]) > 0.8
    assert f1(Annotator.load(tmp_path / "model").predict(unseen[0]), unseen[1]) > 0.8
