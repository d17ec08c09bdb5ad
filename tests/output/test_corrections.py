"""The loop: annotate, correct a few boxes in a review tool, annotate again."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from blobs import SIZE_WH, picture
from PIL import Image
from reviewing import CLASSES, drawn, edited, image_in, review, submitted, summary, taught

from tagbox import Annotator, BoxedImage, Boxes, BoxSet, Dataset, InputError, read_boxes
from tagbox.formats.coco import write_coco
from tagbox.output.record import Act, append_acts, read_record

pytestmark = pytest.mark.usefixtures("truth")

FIVE = ["coco", "yolo", "voc", "cvat", "label-studio"]
BOX, OTHER = [10, 11, 50, 61], [5, 6, 70, 80]


def fit(boxes=None, **options):
    return Annotator("blobs").fit(Dataset.from_folder("photos"), boxes, **options)


def one(name, *row):
    return BoxSet(CLASSES, (BoxedImage(name, SIZE_WH, drawn("red", row)),))


def rows(name, folder="out"):
    return image_in(folder, name).boxes.xyxy.round(2).tolist()


@pytest.mark.parametrize("name", ["yolo", "label-studio"])
def test_only_the_users_work_counts_and_every_later_run_has_it(tagbox, name):
    tagbox(f"annotate photos -o out --format {name}")
    first, third = image_in("out", "red/0.png").boxes, rows("red/3.png")
    changes = {
        "red/1.png": drawn("red", BOX),
        "red/0.png": first[:1],
        "red/2.png": Boxes(),
        "background/0.png": drawn("green", [1, 2, 30, 40]),
    }
    review(f"out/{name}", name, changes, "review1")
    review(f"out/{name}", name, {"green/2.png": drawn("green", BOX)}, "colleague")
    said = tagbox("annotate photos -o out --boxes review1").out
    assert "in 4 images (3 drawn" in said
    assert "Tags that this removed (1):\n  red/2.png (red)" in said
    assert taught().keys() == {"red/1.png", "red/0.png", "background/0.png"}
    assert (image_in("out", "red/2.png").tags, image_in("out", "background/0.png").tags) == ((), (0,))
    assert abs(np.subtract(rows("red/3.png"), third)).max() > 3

    review(f"out/{name}", name, {"green/1.png": drawn("green", OTHER)}, "review2")
    tagbox("annotate photos -o out --boxes review2 --boxes colleague")
    tagbox("annotate photos -o out")
    changes |= {"green/1.png": drawn("green", OTHER), "green/2.png": drawn("green", BOX)}
    assert taught().keys() == changes.keys() - {"red/2.png"}
    for image, boxes in changes.items():
        np.testing.assert_allclose(image_in("out", image).boxes.xyxy, boxes.xyxy, atol=0.01)


@pytest.mark.parametrize("name", FIVE)
def test_deleted_boxes_stay_deleted_however_much_else_has_moved(tagbox, truth, name):
    tagbox(f"annotate photos -o out --format {name}")
    emptied = {f"{colour}/{number}.png": Boxes() for colour in CLASSES for number in (0, 1)}
    moved = {f"{colour}/{number}.png": drawn(colour, BOX) for colour in CLASSES for number in (2, 3, 4)}
    review(f"out/{name}", name, emptied | moved, "task")
    tagbox("annotate photos -o out --boxes task")
    assert {item["image"] for item in summary()["removed_tags"]} == emptied.keys()
    assert taught().keys() == moved.keys()


def test_a_folder_of_batches_goes_by_name_and_each_counts_once(tagbox):
    tagbox("annotate photos -o out --format cvat")
    review("out/cvat", "cvat", {"red/1.png": drawn("red", BOX), "red/2.png": drawn("red", BOX)}, "batches/week9")
    review("out/cvat", "cvat", {"red/1.png": drawn("red", OTHER)}, "later")
    shutil.make_archive("batches/week10", "zip", "later")
    assert "in place of 1 earlier one" in tagbox("annotate photos -o out --boxes batches").out
    assert (rows("red/1.png"), rows("red/2.png")) == ([OTHER], [BOX])
    tagbox("withdraw out red/2.png")
    assert tagbox("annotate photos -o out --boxes batches").out.count("nothing new") == 2
    assert taught().keys() == {"red/1.png"}
    tagbox("withdraw out --from batches/week10.zip")
    tagbox("annotate photos -o out")
    assert rows("red/1.png") == [BOX]
    tagbox("withdraw out --from week9")
    assert not read_record(Path("out")).standing


@pytest.mark.parametrize("name", ["yolo", "label-studio"])
def test_a_second_export_of_one_task_may_delete_what_the_first_drew(tagbox, name):
    tagbox(f"annotate photos -o out --format {name}")
    changes = {"red/1.png": drawn("red", BOX), "background/0.png": drawn("red", BOX)}
    review(f"out/{name}", name, changes, "monday")
    review(f"out/{name}", name, changes | {"background/0.png": Boxes()}, "tuesday")
    tagbox("annotate photos -o out --boxes monday")
    act = read_record(Path("out")).acts[-1]
    append_acts(Path("out"), [Act(image=act.image, digest=act.digest, size_wh=SIZE_WH, boxes={"red": [OTHER]})])
    tagbox("annotate photos -o out --boxes tuesday")
    assert {image: xyxy.tolist() for image, xyxy in taught().items()} == {"red/1.png": [OTHER]}


def test_label_studio_confirms_what_is_submitted_and_says_nothing_of_the_rest(tagbox):
    tagbox("annotate photos -o out --format label-studio")
    before = rows("red/3.png")
    *_, right, skipped, waiting = json.loads(Path("out/label-studio/tasks.json").read_bytes())
    skipped["annotations"] = [{"result": [], "was_cancelled": True}]
    Path("tasks.json").write_text(json.dumps([submitted(right), skipped, waiting]))
    assert "(1 confirmed, 1 absent); 2 images not done yet" in tagbox("annotate photos -o out --boxes tasks.json").out
    assert (taught().keys(), rows("red/3.png"), summary()["removed_tags"]) == ({"red/3.png"}, before, [])


@pytest.mark.parametrize(
    ("old", "new", "count", "confirmed"),
    [
        (">false<", ">true<", 1, 1),
        ('"auto"', '"semi-auto"', 1, 1),
        ('"auto"', '"manual"', 1, 1),
        ('"auto"', '"manual"', -1, 0),
    ],
)
def test_cvat_confirms_by_a_tick_or_by_its_source(old, new, count, confirmed):
    annotator = fit()
    annotator.annotations_.export("task", "cvat")
    head, mark, images = Path("task/annotations.xml").read_text().partition("</meta>")
    Path("back.xml").write_text(head + mark + images.replace(old, new, count))
    assert [act.confirmed for act in annotator.refit("back.xml").batches_[0].acts] == [("green",)] * confirmed


def test_renaming_loses_nothing_and_a_changed_photo_is_set_aside(tagbox):
    tagbox("annotate photos -o out --format yolo")
    review("out/yolo", "yolo", {"red/1.png": drawn("red", BOX), "red/2.png": drawn("red", BOX)}, "task")
    Path("photos/red/1.png").rename("photos/red/renamed.png")
    Path("photos/red/2.png").rename("kept.png")
    for number in (1, 2, 3):
        Image.fromarray(picture(60 + number, "red")[0]).save(f"photos/red/{number}.png")
    tagbox("annotate photos -o out")
    assert "has changed since: those of 1 image, red/2.png" in tagbox("annotate photos -o out --boxes task").err
    assert (taught().keys(), len(summary()["set_aside"])) == ({"red/renamed.png"}, 1)
    Path("kept.png").rename("photos/red/back.png")
    assert "set aside" not in tagbox("annotate photos -o out").err
    assert taught().keys() == {"red/renamed.png", "red/back.png"}


def test_withdrawing_brings_back_the_tag_and_our_boxes(tagbox):
    tagbox("annotate photos -o out --format cvat")
    before = Path("out/annotations.json").read_bytes()
    review("out/cvat", "cvat", {"red/1.png": Boxes(), "green/1.png": drawn("green", BOX)}, "task")
    tagbox("annotate photos -o out --boxes task")
    assert "no correction of red/2.png" in tagbox("withdraw out red/1.png red/2.png", code=1).err
    assert "Say what" in tagbox("withdraw out", code=1).err
    tagbox("withdraw out photos/red/1.png")
    tagbox("withdraw out --class GREEN")
    assert "16 images" in tagbox("export out --format coco -o coco").out
    tagbox("annotate photos -o out")
    assert Path("out/annotations.json").read_bytes() == before


def test_another_folder_takes_the_corrections_of_an_output_folder_or_its_record(tagbox):
    fit(one("red/1.png", *BOX)).annotations_.save("out")
    shutil.copy("out/corrections.jsonl", "backup.jsonl")
    for number, source in enumerate(["out", "backup.jsonl", "backup.jsonl"]):
        tagbox(f"annotate photos -o new{number % 2} --boxes {source}")
        assert (taught().keys(), len(read_record(Path(f"new{number % 2}")).acts)) == ({"red/1.png"}, 1)


def test_a_task_of_another_folder_is_compared_with_what_that_folder_handed_out(tagbox):
    tagbox("annotate photos -o first")
    tagbox("predict first photos -o out --format coco")
    document = json.loads(Path("out/coco/annotations.json").read_bytes())
    document["annotations"][-1]["bbox"][0] += 1
    Path("downloads").mkdir()
    for path in ("downloads/task.json", "task.json"):
        Path(path).write_text(json.dumps(document))
    assert "that it came from" in tagbox("annotate photos -o other --boxes downloads/task.json", code=1).err
    for number, boxes in enumerate(["task.json", "out --boxes downloads/task.json"]):
        assert not tagbox(f"annotate photos -o new/{number} --boxes {boxes}").err
        assert taught().keys() == {"red/5.png"}


def test_python_never_stores_a_folders_own_boxes_as_the_users():
    fit().annotations_.save("out", ["yolo"])
    review("out/yolo", "yolo", {"red/1.png": drawn("red", BOX)}, "downloads/task")
    with pytest.raises(InputError, match=r"task was made from.*output="):
        fit("downloads/task").annotations_.save("out")


def test_python_goes_on_from_a_folder_and_never_saves_over_its_corrections():
    for _ in range(2):
        fit(one("red/1.png", *BOX)).annotations_.save("out")
    with pytest.raises(InputError, match=r"fit\(dataset, output="):
        fit().annotations_.save("out")
    annotations = fit(one("red/2.png", *BOX), output="out").annotations_
    act = read_record(Path("out")).acts[0]
    append_acts(Path("out"), [Act(image=act.image, digest=act.digest, size_wh=SIZE_WH, boxes={"red": [OTHER]})])
    annotations.save("out")
    annotations.save("out")
    assert (rows("red/1.png"), rows("red/2.png"), len(read_record(Path("out")).acts)) == ([OTHER], [BOX], 3)


def test_a_whole_set_drawn_by_the_user_is_all_known(truth):
    images = (BoxedImage(name, SIZE_WH, drawn("red", [1, 2, 33, 44])) for name in truth if "background" not in name)
    fit(BoxSet(("green", "red"), tuple(images)))
    assert len(taught()) == 12


def test_a_deletion_counts_in_a_set_that_is_wholly_the_users(tagbox, truth):
    boxes = {name: drawn(name.partition("/")[0], *rows) for name, rows in truth.items() if rows}
    known = BoxSet(CLASSES, tuple(BoxedImage(name, SIZE_WH, own) for name, own in boxes.items()))
    fit(known).annotations_.save("out", ["yolo"])
    review("out/yolo", "yolo", {"red/1.png": Boxes()}, "task")
    assert "1 image (1 absent)" in tagbox("annotate photos -o out --boxes task").out


def test_a_task_drawn_afresh_may_grow_without_deleting_our_boxes(truth):
    annotator = fit()
    for count in (2, 5):
        changes = dict.fromkeys(truth, Boxes()) | {f"red/{n}.png": drawn("red", [n, 2.5, 90, 70]) for n in range(count)}
        write_coco(edited(annotator.annotations_.box_set(), changes), Path("task.json"))
        assert (annotator.refit("task.json").annotations_.findings.removed_tags(), len(taught())) == ([], count)


def test_an_export_with_another_threshold_is_ours_too(tagbox):
    tagbox("annotate photos -o out --format yolo")
    tagbox("export out --format cvat -o task --min-score 0.1")
    review("task", "cvat", {"red/1.png": image_in("out", "red/1.png").boxes}, "review")
    assert "teaches nothing" in tagbox("annotate photos -o out --boxes out/yolo --boxes review").err
    assert taught().keys() == {"red/1.png"}


def test_edits_to_annotations_json_are_the_users_even_after_an_export(tagbox):
    tagbox("annotate photos -o out")
    write_coco(edited(read_boxes("out"), {"red/1.png": drawn("red", BOX)}), Path("out/annotations.json"))
    tagbox("export out --format yolo -o out/yolo")
    tagbox("annotate photos -o out2 --boxes out/yolo")
    assert taught().keys() == {"red/1.png"}


@pytest.mark.parametrize(
    "rounding", [np.asarray, np.floor, np.ceil, lambda xyxy: np.round(xyxy) + np.array([1, 1, 0, 0])]
)
def test_a_nudge_counts_and_another_tools_rounding_does_not(rounding):
    annotator = fit()
    ours = annotator.annotations_.box_set()
    back = {image.name: replace(image.boxes, xyxy=rounding(image.boxes.xyxy)) for image in ours.images}
    nudges = enumerate([[1, 0, 0, 0], [0, 0, 0, -1], [1, 1, 0, 0], [0.25, 0, 0, 0]], 1)
    nudged = {(name := f"red/{n}.png"): replace(back[name], xyxy=back[name].xyxy + nudge) for n, nudge in nudges}
    again = annotator.refit(edited(ours, back | nudged)).annotations_
    assert taught().keys() == nudged.keys()
    for name, boxes in nudged.items():
        np.testing.assert_allclose(again[name].xyxy, boxes.xyxy, atol=1e-6)
        assert again[name].scores.tolist() == [1]


def test_boxes_drawn_afresh_leave_the_undrawn_images_alone(truth):
    annotator = fit()
    changes = dict.fromkeys(truth, Boxes()) | {f"red/{n}.png": drawn("red", [n, 2, 90, 70]) for n in range(1, 5)}
    changes["red/5.png"] = drawn("red", *truth["red/5.png"])  # By chance within a pixel of ours.
    again = annotator.refit(edited(annotator.annotations_.box_set(), changes)).annotations_
    assert (len(taught()), len(again["green/1.png"]), annotator.batches_[0].undone) == (5, 1, 13)


def test_a_correction_reaches_copies_and_is_clipped():
    shutil.copy("photos/red/1.png", "photos/red/0copy.png")
    annotator = fit()
    annotator.refit(edited(annotator.annotations_.box_set(), {"red/0copy.png": drawn("red", [-5, 2, 33, 99])}))
    again = annotator.annotations_
    assert again["red/1.png"].xyxy.tolist() == again["red/0copy.png"].xyxy.tolist() == [[0, 2, 33, 80]]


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
    with pytest.raises(InputError, match="not int"):
        fit(7)
    images = BoxedImage("red/0.png", SIZE_WH, Boxes.join([box, drawn("red", [1, 2, 3, 4])])), BoxedImage("x", SIZE_WH)
    warnings = " ".join(fit(BoxSet(("cat", "RED"), images)).annotations_.findings.warnings)
    assert "'cat'" in warnings
    assert "'x'" in warnings
    assert taught().keys() == {"red/0.png"}


def test_refit_adds_to_the_earlier_corrections_and_the_later_one_wins():
    annotator = fit(one("red/1.png", 1, 2, 33, 44))
    annotator.refit(one("red/2.png", *BOX)).refit([one("red/2.png", *OTHER), one("red/2.png", *BOX)])
    annotator.refit(edited(annotator.annotations_.box_set(), {"red/3.png": Boxes()}))
    assert taught().keys() == {"red/1.png", "red/2.png"}
    found = [annotator.annotations_[f"red/{number}.png"].xyxy.tolist() for number in (1, 2, 3)]
    assert found == [[[1, 2, 33, 44]], [BOX], []]


def test_a_corrected_tag_is_not_doubted():
    Image.fromarray(picture(50)[0]).save("photos/red/plain.png")
    assert len(fit().annotations_.findings.doubts) == 1
    assert not fit(one("red/plain.png", 1, 2, 3, 4)).annotations_.findings.doubts
