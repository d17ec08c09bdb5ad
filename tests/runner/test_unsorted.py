"""Unsorted images, from their predicted boxes through review to exports."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from blobs import SIZE_WH, Blobs, picture
from PIL import Image
from reviewing import CLASSES, drawn, image_in, summary

from tagbox import Annotator, BoxedImage, Boxes, BoxSet, Review, read_boxes
from tagbox.formats.coco import write_coco
from tagbox.runner import knowledge

PILE = {"red": ["red"], "green": ["green"], "both": ["red", "green"], "plain": []}


def write_pile(folder, colours):
    """Returns the true boxes by name."""
    Path(folder).mkdir(parents=True)
    truth = {}
    for seed, (name, own) in enumerate(colours.items(), 500):
        pixels, xyxy = picture(seed, *own)
        Image.fromarray(pixels).save(Path(folder, f"{name}.png"))
        truth[f"{name}.png"] = Boxes(xyxy, list(map(CLASSES.index, own)), np.ones(len(own)))
    return truth


def write_boxes(boxes, classes=CLASSES):
    write_coco(BoxSet(classes, tuple(BoxedImage(name, SIZE_WH, own) for name, own in boxes.items())), Path("own.json"))


def learned_from():
    return {image.source.name for image in Blobs.last_task.images}


def left_out(export):
    listing = Path(export, "left-out.json")
    return {row["image"] for row in json.loads(listing.read_bytes())} if listing.exists() else set()


@pytest.fixture
def pile(truth):
    return write_pile("photos/unsorted", PILE)


@pytest.fixture
def lone_pile(blob_method):
    return write_pile("pile", {f"red{n}": ["red"] for n in range(7)} | {f"plain{n}": [] for n in range(7)})


def test_they_get_the_boxes_of_predict_and_teach_nothing(tagbox, truth, pile):
    said = tagbox("annotate photos -o out").out
    assert "Predicted the boxes of 4 unsorted images, and found some in 3" in said
    assert learned_from() == set(truth)
    assert (summary()["counts"]["unsorted"], summary()["counts"]["tagged"]) == (4, 12)
    assert "4 unsorted images" in Path("out/report.html").read_text()
    assert [image.tags for image in Review("out").folder.run.findings.waiting()] == [()] * 4
    predicted = Annotator.load("out").predict("photos/unsorted")
    for name, boxes in pile.items():
        ours = image_in("out", f"unsorted/{name}")
        assert sorted(ours.boxes.labels) == sorted(boxes.labels)
        np.testing.assert_allclose(ours.boxes.xyxy, predicted[name].xyxy, atol=1e-4)


def test_a_copy_is_what_its_original_is(tagbox, pile):
    shutil.copy("photos/red/1.png", "photos/unsorted/tagged.png")
    shutil.copy("photos/background/1.png", "photos/unsorted/background.png")
    assert not tagbox("annotate photos -o out").err
    assert image_in("out", "unsorted/tagged.png").tags == (CLASSES.index("red"),)
    assert (summary()["counts"]["unsorted"], summary()["skipped"]) == (4, [])


def test_a_reviewed_image_teaches_until_it_is_withdrawn(tagbox, truth, pile):
    tagbox("annotate photos -o out")
    review, name = Review("out"), "unsorted/red.png"
    before = review.boxes("unsorted/green.png").xyxy
    review.submit(name, pile["red.png"])
    review.learn()
    assert learned_from() == {*truth, name}
    assert (review.boxes("unsorted/green.png").xyxy != before).any()
    tagbox("annotate photos -o out")
    assert (learned_from(), summary()["counts"]["unsorted"]) == ({*truth, name}, 3)
    review.withdraw(name)
    review.save()
    assert (learned_from(), summary()["counts"]["unsorted"]) == (set(truth), 4)
    assert (image_in("out", name).boxes.scores < 1).tolist() == [True]


def test_the_queue_brings_each_also_when_the_grid_has_settled_one_class(tagbox, pile):
    tagbox("annotate photos -o out")
    review, seen = Review("out"), set()
    image = review.folder.images[review.folder.run.digests["unsorted/both.png"]]
    review.folder.append([image.correction(CLASSES, pile["both.png"], image.found.boxes, only=CLASSES.index("red"))])
    review.save()
    assert sorted((boxes := review.boxes("unsorted/both.png")).labels[boxes.scores < 1]) == [CLASSES.index("green")]
    assert summary()["classes"]["green"]["held_out_negatives"] == 12
    while name := review.next():
        seen.add(name)
        review.submit(name, review.boxes(name))
    assert {f"unsorted/{name}" for name in pile} <= seen


def test_boxes_drawn_afresh_settle_every_class_that_their_file_lists(tagbox, pile):
    write_boxes({"unsorted/red.png": pile["red.png"], "unsorted/green.png": Boxes()})
    assert "1 drawn, 1 absent" in tagbox("annotate photos -o out --boxes own.json").out
    assert summary()["counts"]["unsorted"] == 3
    write_boxes({"unsorted/both.png": drawn("green", [1, 1, 9, 9])}, classes=CLASSES[:1])
    tagbox("annotate photos -o out --boxes own.json")
    assert sorted(image_in("out", "unsorted/both.png").boxes.labels) == [0, 1]


def test_none_is_exported_while_a_class_is_unresolved(tagbox, pile):
    tagbox("annotate photos -o out --format yolo")
    assert "unsorted/plain.png" not in left_out("out/yolo")
    write_pile("photos/blue", {"only": ["green", "green"]})
    tagbox("annotate photos -o out")
    assert left_out("out/yolo") >= {f"unsorted/{name}" for name in pile}


def test_three_boxed_images_find_the_rest_of_a_pile(tagbox, lone_pile):
    assert "No image is tagged or boxed" in tagbox("annotate pile --unsorted pile -o out", code=1).err
    write_boxes({f"red{n}.png": lone_pile[f"red{n}.png"] for n in range(3)})
    for more in ("--boxes own.json --format yolo", ""):
        assert "Few images are known to lack 'red'" in tagbox(f"annotate pile --unsorted pile -o out {more}").out
        found = read_boxes("out")
        assert (found.classes, learned_from()) == (("red",), set(lone_pile))
        assert {image.name for image in found.images if len(image.boxes)} == {f"red{n}.png" for n in range(7)}
        assert left_out("out/yolo") == {f"plain{n}.png" for n in range(7)}
    assert [len(boxes) for boxes in Annotator.load("out").predict("pile", false_alarms=0.1)] == [0] * 7 + [1] * 7


def test_reviewed_negatives_take_the_place_of_stand_ins(tagbox, lone_pile, monkeypatch):
    monkeypatch.setattr(knowledge, "ENOUGH_NEGATIVES", 4)
    write_boxes({f"red{n}.png": lone_pile[f"red{n}.png"] for n in range(4)})
    tagbox("annotate pile --unsorted pile -o out --boxes own.json")
    review = Review("out")
    for number in range(4):
        review.submit(f"plain{number}.png", Boxes())
    review.save(["yolo"])
    assert (len(learned_from()), summary()["classes"]["red"]["held_out_auc"], left_out("out/yolo")) == (8, 1, set())


def test_a_preview_keeps_the_boxed_images(tagbox, lone_pile):
    write_boxes({f"red{n}.png": lone_pile[f"red{n}.png"] for n in range(3)})
    for more in ("--boxes own.json", ""):
        tagbox(f"annotate pile --unsorted pile -o out --sample 2 {more}")
        assert summary()["counts"]["reviewed"] == 3
        assert summary()["counts"]["images"] <= 5
