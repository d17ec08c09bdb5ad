"""The classic method from tags to boxes, on a generated emblem among decoys."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tagbox import Annotator, Dataset
from tagbox.classic import words
from tagbox.core.boxes import BoxSet
from tagbox.core.geometry import area, intersection
from tagbox.demo.scenes import write_scenes
from tagbox.evaluation import evaluate


@pytest.fixture(scope="module", autouse=True)
def _small_vocabulary():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "WORDS", 2000)
        patch.setattr(words, "VERSION", "of these tests")
        yield


def scenes(folder, tagged, background, seed):
    truth = write_scenes(folder, tagged, background, seed)
    return Dataset.from_folder(folder), truth


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return scenes(tmp_path_factory.mktemp("training"), 21, 21, seed=0)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return scenes(tmp_path_factory.mktemp("unseen"), 7, 7, seed=1)


@pytest.fixture(scope="module")
def fitted(training):
    return Annotator("classic").fit(training[0])


def test_it_boxes_the_emblem(fitted, training):
    assert evaluate(fitted.annotations_.box_set(), training[1]).mean.corloc >= 0.7
    (learned,) = fitted.annotations_.findings.classes
    assert learned.auc > 0.9
    assert len(learned.objectives) > 1 and (np.diff(learned.objectives) <= 0).all()


def test_no_rounds_give_the_initial_model(training):
    annotations = Annotator("classic", rounds=0).fit(training[0]).annotations_
    assert not annotations.findings.classes[0].objectives
    assert evaluate(annotations.box_set(), training[1]).mean.overlap > 0.3


def test_the_exhibits_and_maps_point_at_the_emblem(fitted, training):
    findings, truth = fitted.annotations_.findings, {image.name: image.boxes.xyxy for image in training[1].images}
    colours, *rows = findings.classes[0].exhibits
    crops = [(findings.images[index].source.name, np.array([box])) for row in rows for index, box in row.crops]
    assert len(colours.colours) == 16 and len(rows) == 3
    assert np.mean([intersection(box, truth[name]).max() > area(box).item() / 2 for name, box in crops]) > 0.7
    image = next(image for image in findings.images if image.tags)
    assert list(image.evidence[0].maps) == ["colour", "words", "both"]
    left, top, right, bottom = (truth[image.source.name][0] / 6).astype(int)
    for grey in image.evidence[0].maps.values():
        assert grey[top:bottom, left:right].mean() > 2 * grey.mean()


def test_a_saved_model_finds_new_emblems_and_leaves_decoys_alone(fitted, unseen, tmp_path):
    fitted.save(tmp_path / "model.tagbox")
    found = Annotator.load(tmp_path / "model.tagbox").predict(unseen[0])
    for ours, theirs in zip(found, fitted.predict(unseen[0]), strict=True):
        np.testing.assert_array_equal(ours.xyxy, theirs.xyxy)
    assert evaluate(found.box_set(), unseen[1]).mean.corloc > 0.5
    assert sum(len(found[name]) > 0 for name in found.names if name.startswith("background")) <= 1


def test_a_model_of_the_first_release_still_predicts(unseen):
    found = Annotator.load(Path(__file__).parents[1].joinpath("stored", "classic-1.tagbox")).predict(unseen[0])
    assert evaluate(found.box_set(), unseen[1]).mean.corloc > 0.4


def test_blank_and_thin_images_get_no_box(fitted):
    images = [np.full((*shape_hw, 3), 200, np.uint8) for shape_hw in [(300, 400), (16, 900), (900, 16)]]
    assert not any(map(len, fitted.predict(images)))


def test_known_boxes_teach_the_others_their_margin(fitted, training):
    dataset, truth = training
    roomy = [
        replace(i, boxes=replace(i.boxes, xyxy=(i.boxes.xyxy + np.array([-25, -25, 25, 25])).clip(0, [480, 360] * 2)))
        for i in truth.images[:5]
    ]
    taught = Annotator("classic").fit(dataset, BoxSet(truth.classes, tuple(roomy))).annotations_
    np.testing.assert_array_equal(taught[roomy[0].name].xyxy, roomy[0].boxes.xyxy)
    others = [image.name for image in truth.images[5:21]]
    growth = [area(taught[name].xyxy[0]) / area(fitted.annotations_[name].xyxy[0]) for name in others]
    assert np.median(growth) > 1.2


def test_it_runs_without_negatives(training):
    dataset, truth = training
    alone = Dataset.from_folder(dataset.root / "emblem")
    annotations = Annotator("classic").fit(alone).annotations_
    on_emblem = [intersection(annotations[Path(i.name).name].xyxy, i.boxes.xyxy).any() for i in truth.images[:21]]
    assert np.mean(on_emblem) > 0.8


def test_two_blank_images_are_no_error():
    images = [np.full((40, 60, 3), grey, np.uint8) for grey in (0, 90, 200)]
    annotations = Annotator("classic").fit(Dataset.from_images(images, ["wall", "wall", None])).annotations_
    assert [len(boxes) for boxes in annotations] == [1, 1, 0]
