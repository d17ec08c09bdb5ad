"""The loop: annotate, correct a few boxes in a review tool, annotate again."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from blobs import SIZE_WH, Blobs, picture
from PIL import Image

from tagbox import Annotator, BoxedImage, Boxes, BoxSet, Dataset, InputError, read_boxes
from tagbox.formats import write_format
from tagbox.formats.alignment import align
from tagbox.formats.coco import write_coco

pytestmark = pytest.mark.usefixtures("truth")

CLASSES = ("green", "red")


def drawn(label, *rows):
    return Boxes(np.array(rows), [CLASSES.index(label)] * len(rows), [1] * len(rows))


def edited(boxes, changes):
    images = (replace(image, boxes=changes.get(image.name, image.boxes)) for image in boxes.images)
    return BoxSet(boxes.classes, tuple(replace(image, tags=()) for image in images))


def review(export, name, changes, folder):
    """As a review tool would: read the whole task, change some images, and export the whole task."""
    sources = {source.name: source for source in Dataset.from_folder("photos").images}
    task = align(read_boxes(export), dict.fromkeys(sources, SIZE_WH), CLASSES).boxes
    write_format(name, edited(task, changes), sources, Path(folder), val=0)


def taught():
    task = Blobs.last_task
    return {task.images[index].source.name: xyxy for (index, _), xyxy in task.corrections.items() if len(xyxy)}


def boxes_of(folder, name):
    return next(image for image in read_boxes(folder).images if image.name == name)


def fit(boxes=None):
    return Annotator("blobs").fit(Dataset.from_folder("photos"), boxes).annotations_


@pytest.mark.parametrize("name", ["coco", "yolo", "voc", "cvat", "label-studio"])
def test_only_the_users_work_counts_over_three_rounds(tagbox, name):
    tagbox(f"annotate photos -o out1 --format {name}")
    assert "teach nothing" in tagbox(f"annotate photos -o out1 --boxes out1/{name} --format {name}").err
    assert not taught()

    first = boxes_of("out1", "red/0.png").boxes
    changes = {
        "red/1.png": drawn("red", [10, 11, 50, 61]),
        "red/0.png": first[:1],
        "red/2.png": Boxes(),
        "background/0.png": drawn("green", [1, 2, 30, 40]),
    }
    review(f"out1/{name}", name, changes, "review1")
    tagbox(f"annotate photos -o out2 --boxes review1 --format {name}")
    assert taught().keys() == {"red/1.png", "red/0.png", "background/0.png"}
    assert boxes_of("out2", "red/2.png").tags == ()
    assert boxes_of("out2", "background/0.png").tags == (0,)
    assert abs(boxes_of("out2", "red/3.png").boxes.xyxy - boxes_of("out1", "red/3.png").boxes.xyxy).max() > 3

    changes["green/1.png"] = drawn("green", [5, 6, 70, 80])
    review(f"out2/{name}", name, {"green/1.png": changes["green/1.png"]}, "review2")
    tagbox("annotate photos -o out2 --boxes review2")
    assert taught().keys() == changes.keys() - {"red/2.png"}
    for image, boxes in changes.items():
        np.testing.assert_allclose(boxes_of("out2", image).boxes.xyxy, boxes.xyxy, atol=0.5 if name == "voc" else 0.01)

    tagbox("annotate photos -o out3 --boxes review1")
    assert taught().keys() == {"red/1.png", "red/0.png", "background/0.png"}


@pytest.mark.parametrize("lost", [["cache"], ["work/out1"], ["cache", "work/out1"]])
def test_our_boxes_are_recognised_without_the_cache_or_the_old_folder(tagbox, tmp_path, lost):
    tagbox("annotate photos -o out1 --format voc")
    review("out1/voc", "voc", {"red/1.png": drawn("red", [10, 11, 50, 61])}, tmp_path / "downloads" / "task")
    for folder in lost:
        shutil.rmtree(tmp_path / folder)
    tagbox("annotate photos -o out2 --boxes", tmp_path / "downloads" / "task")
    assert taught().keys() == {"red/1.png"}


def test_a_whole_set_drawn_by_the_user_is_all_known(truth):
    images = (BoxedImage(name, SIZE_WH, drawn("red", [1, 2, 33, 44])) for name in truth if "background" not in name)
    fit(BoxSet(("green", "red"), tuple(images)))
    assert len(taught()) == 12


def test_an_export_with_another_threshold_is_ours_too(tagbox):
    tagbox("annotate photos -o out")
    tagbox("export out --format cvat -o task --min-score 0.1")
    review("task", "cvat", {"red/1.png": boxes_of("out", "red/1.png").boxes}, "review")
    tagbox("annotate photos -o out --boxes review")
    assert taught().keys() == {"red/1.png"}


def test_edits_to_annotations_json_are_the_users_even_after_an_export(tagbox):
    tagbox("annotate photos -o out")
    write_coco(edited(read_boxes("out"), {"red/1.png": drawn("red", [1, 2, 33, 44])}), Path("out/annotations.json"))
    tagbox("export out --format yolo -o yolo")
    tagbox("annotate photos -o out2 --boxes yolo")
    assert taught().keys() == {"red/1.png"}


@pytest.mark.parametrize("rounding", [np.floor, np.ceil, lambda xyxy: np.round(xyxy) + np.array([1, 1, 0, 0])])
def test_other_tools_rounding(rounding):
    ours = fit().box_set()
    fit(edited(ours, {one.name: replace(one.boxes, xyxy=rounding(one.boxes.xyxy)) for one in ours.images}))
    assert not taught()


def test_a_nudge_counts_and_is_kept_exactly():
    first = fit()
    nudged = replace(first["red/1.png"], xyxy=first["red/1.png"].xyxy + np.array([0.25, 0, 0, 0]))
    again = fit(edited(first.box_set(), {"red/1.png": nudged}))
    assert taught().keys() == {"red/1.png"}
    assert again["red/1.png"].xyxy.tolist() == nudged.xyxy.tolist()
    assert again["red/1.png"].scores.tolist() == [1]


def test_boxes_drawn_afresh_leave_the_undrawn_images_alone(truth):
    first = fit()
    changes = dict.fromkeys(truth, Boxes()) | {f"red/{n}.png": drawn("red", [n, 2, 90, 70]) for n in range(1, 5)}
    changes["red/5.png"] = drawn("red", *truth["red/5.png"])  # By chance within a pixel of ours.
    again = fit(edited(first.box_set(), changes))
    assert len(taught()) == 5
    assert len(again["green/1.png"]) == 1


def test_earlier_corrections_outlast_an_export_that_leaves_their_image_out():
    second = fit(edited(fit().box_set(), {"red/1.png": drawn("red", [1, 2, 33, 44])})).box_set()
    third = fit(replace(second, images=tuple(image for image in second.images if image.name != "red/1.png")))
    assert third["red/1.png"].xyxy.tolist() == [[1, 2, 33, 44]]


def test_a_correction_reaches_copies_and_is_clipped():
    shutil.copy("photos/red/1.png", "photos/red/copy.png")
    again = fit(edited(fit().box_set(), {"red/copy.png": drawn("red", [-5, 2, 33, 99])}))
    assert again["red/1.png"].xyxy.tolist() == again["red/copy.png"].xyxy.tolist() == [[0, 2, 33, 80]]


def test_a_tools_own_mark_counts_when_there_is_no_record():
    images = [BoxedImage(f"red/{n}.png", SIZE_WH, drawn("red", [1, 2, 3, 4]), untouched=(0,) * n) for n in (0, 1)]
    fit(BoxSet(CLASSES, tuple(images)))
    assert taught().keys() == {"red/0.png"}


def test_boxes_for_other_images_or_classes_are_named():
    box = drawn("green", [1, 2, 3, 4])
    with pytest.raises(InputError, match=r"none of the images.*x\.png"):
        fit(BoxSet(CLASSES, (BoxedImage("x.png", SIZE_WH, box),)))
    with pytest.raises(InputError, match="labelled 'gren'"):
        fit(BoxSet(("gren",), (BoxedImage("red/0.png", SIZE_WH, box),)))
    images = BoxedImage("red/0.png", SIZE_WH, Boxes.join([box, drawn("red", [1, 2, 3, 4])])), BoxedImage("x", SIZE_WH)
    warnings = " ".join(fit(BoxSet(("cat", "RED"), images)).findings.warnings)
    assert "'cat'" in warnings
    assert "'x'" in warnings
    assert taught().keys() == {"red/0.png"}


def test_refit_adds_to_the_earlier_corrections_and_the_later_one_wins():
    def one(name, *row):
        return BoxSet(CLASSES, (BoxedImage(name, SIZE_WH, drawn("red", row)),))

    annotator = Annotator("blobs").fit(Dataset.from_folder("photos"), one("red/1.png", 1, 2, 33, 44))
    annotator.refit(one("red/2.png", 5, 5, 20, 20)).refit(one("red/2.png", 6, 6, 30, 30))
    annotator.refit(edited(annotator.annotations_.box_set(), {"red/3.png": Boxes()}))
    assert taught().keys() == {"red/1.png", "red/2.png"}
    found = [annotator.annotations_[f"red/{number}.png"].xyxy.tolist() for number in (1, 2, 3)]
    assert found == [[[1, 2, 33, 44]], [[6, 6, 30, 30]], []]


def test_a_corrected_tag_is_not_doubted():
    Image.fromarray(picture(50)[0]).save("photos/red/plain.png")
    assert len(fit().findings.doubts) == 1
    assert not fit(BoxSet(CLASSES, (BoxedImage("red/plain.png", SIZE_WH, drawn("red", [1, 2, 3, 4])),))).findings.doubts
