"""Files in the shapes that other tools write."""

import base64
import json
import random
import shutil

import numpy as np
import pytest
from PIL import Image

from tagbox.errors import InputError
from tagbox.formats import read_boxes
from tagbox.formats.alignment import align
from tagbox.formats.reading import as_truth

BOX = [20, 10, 120, 60]
SIZES = {"cat/my pet.jpg": (200, 100)}


def coco(**annotation):
    return {
        "images": [{"id": 0, "file_name": "cat\\my pet.jpg", "width": 200, "height": 100}],
        "categories": [{"id": 7, "name": "Cat"}],
        "annotations": [{"id": 0, "image_id": 0, "category_id": 7, "bbox": [20, 10, 100, 50]} | annotation],
    }


def cvat(*shapes, kind="task"):
    return (
        f"<annotations><version>1.1</version><meta><{kind}><labels><label><name>cat</name></label></labels></{kind}>"
        f'</meta><image id="4" name="images/cat/my pet.jpg" width="200" height="100">{"".join(shapes)}</image>'
        "</annotations>"
    )


def cvat_box(source="manual"):
    return f'<box label="cat" source="{source}" occluded="0" xtl="20.00" ytl="10.00" xbr="120.00" ybr="60.00"/>'


def region(origin="manual", **value):
    value = {"x": 10, "y": 10, "width": 50, "height": 50, "rotation": 0, "rectanglelabels": ["cat"]} | value
    return {"original_width": 200, "original_height": 100, "type": "rectanglelabels", "origin": origin, "value": value}


def task(*results, image="/data/local-files/?d=images/cat/my%20pet.jpg", more=()):
    annotation = {"result": list(results), "was_cancelled": False, "updated_at": "2026-02-01T10:00:00Z"}
    return [{"id": 1, "data": {"image": image}, "annotations": [annotation, *more], "predictions": [11]}]


VOC = (
    "<annotation><filename>stale.jpg</filename><size><width>200</width><height>100</height></size><object>"
    "<name> cat </name><part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox>"
    "</part><bndbox><xmin>21.0</xmin><ymin>11</ymin><xmax>120</xmax><ymax>60</ymax></bndbox></object></annotation>"
)
YOLO = "0 0.35 0.35 0.5 0.5\r\n\r\n"
FORMS = {
    "COCO": {"annotations/instances_default.json": coco()},
    "COCO with a BOM": {"a.json": "\ufeff" + json.dumps(coco())},
    "COCO, turned in CVAT": {"a.json": coco(bbox=[45, -15, 50, 100], attributes={"rotation": 90, "score": ""})},
    "CVAT task": {"annotations.xml": cvat(cvat_box(), '<tag label="cat" source="file"/>')},
    "CVAT job": {"job.xml": cvat(cvat_box(), '<points label="cat" points="1,1"/>', kind="job")},
    "CVAT turned": {"a.xml": cvat('<box label="cat" xtl="45" ytl="-15" xbr="95" ybr="85" rotation="90.00"/>')},
    "CVAT polygon": {"a.xml": cvat('<polygon label="cat" points="20,30;70,10;120,60"/>')},
    "CVAT mask": {"a.xml": cvat('<mask label="cat" rle="0, 5000" left="20" top="10" width="100" height="50"/>')},
    "CVAT ellipse": {"a.xml": cvat('<ellipse label="cat" cx="70" cy="35" rx="50" ry="25"/>')},
    "Label Studio": {"project-1.json": task(region(), {"type": "choices", "value": {"choices": ["blurred"]}})},
    "Label Studio upload": {"a.json": task(region(), image="/data/upload/1/0a1b2c3d-my_pet.jpg")},
    "Label Studio bucket": {"a.json": task(region(), image="s3://bucket/cat/my pet.jpg")},
    "Label Studio, numbers as text": {"a.json": task(region(x="10", width="50.0", rotation="0"))},
    "Label Studio, no size": {"a.json": task(region() | {"original_width": None})},
    "Label Studio, size elsewhere": {"a.json": task(region() | {"original_width": None}, region(rectanglelabels=[]))},
    "Label Studio turned": {"a.json": task(region(x=60, width=25, height=100, rotation=90))},
    "Label Studio, older and skipped": {
        "a.json": task(
            region(),
            more=[
                {"result": [], "updated_at": "2026-01-01"},
                {"result": [], "updated_at": "2027", "was_cancelled": True},
            ],
        )
    },
    "Label Studio JSON-MIN": {"a.json": [{"image": "cat/my pet.jpg", "label": [region() | region()["value"]]}]},
    "VOC": {"Annotations/cat/my pet.xml": VOC, "labelmap.txt": "cat:::"},
    "YOLO": {"data.yaml": "names: [cat]", "valid/labels/my pet.txt": YOLO, "README.dataset.txt": "Hello"},
    "YOLO from CVAT": {"obj.names": "cat\n", "train.txt": "data/a.jpg", "obj_train_data/cat/my pet.txt": YOLO},
    "YOLO from labelImg": {"classes.txt": "cat\n", "my pet.txt": YOLO},
    "YOLO in capitals": {"DATA.YAML": "names: [cat]", "labels/my pet.TXT": YOLO},
    "YOLO with a score": {"classes.txt": "cat\n", "labels/my pet.txt": "0 0.35 0.35 0.5 0.5 0.9", "notes.json": {}},
    "YOLO pose": {"data.yaml": "kpt_shape: [2, 2]\nnames: [cat]", "a/my pet.txt": "0 0.35 0.35 0.5 0.5 0 0 1 1"},
    "YOLO pose without its shape": {"classes.txt": "cat", "my pet.txt": "0 0.35 0.35 0.5 0.5 0.2 0.2 2 0 0 0"},
    "YOLO from darknet": {"train/_darknet.labels": "cat", "train/my pet.txt": YOLO},
    "COCO with emptied boxes": {
        "a.json": coco()
        | {"annotations": [coco(bbox=box)["annotations"][0] for box in ([], [0] * 4, None, [20, 10, 100, 50])]}
    },
    "COCO, whole and split": {"annotations.json": coco(), "train.json": coco()},
    "COCO outline": {"a.json": coco(bbox=[], segmentation=[[20, 30, 70, 10], [120, 60, 30, 30]])},
    "COCO and YOLO alike": {"a.json": coco(), "classes.txt": "cat", "labels/my pet.txt": YOLO},
    "Label Studio storage": {
        "a.json": task(region(), image="/storage-data/uploaded/?filepath=upload/1/0a1b2c3d-my_pet.jpg")
    },
    "Label Studio signed": {
        "a.json": task(
            region(), image=f"/tasks/1/resolve/?fileuri={base64.b64encode(b's3://b/cat/my pet.jpg').decode()}"
        )
    },
    "YOLO outline": {"data.yaml": "names: {0: cat}", "labels/val/my pet.txt": "0 0.1 0.3 0.35 0.1 0.6 0.6"},
}


def read(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_boxes(folder)


STRAYS = {
    "README.txt": "Version 2, 640 x 480",
    "docs/notes.txt": "1 image is blurred",
    "anchors.txt": "10,13, 16,30, 33,23",
    "args.yaml": "epochs: 3",
    "stats.json": {"images": 1, "annotations": 1},
    "result.json": [{"image_id": 0, "category_id": 7, "bbox": BOX}],
    "settings.json": "// not JSON",
    "project.xml": "<project/>",
}


@pytest.mark.parametrize("strays", [{}, STRAYS], ids=["alone", "among strays"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_box(tmp_path, form, strays):
    files = {f"export/{name}": content for name, content in FORMS[form].items()}
    boxes, strangers = align(read(tmp_path, files | strays), SIZES, ["cat"])
    (image,) = boxes.images
    assert (boxes.classes, strangers, image.untouched) == (("cat",), (), ())
    np.testing.assert_allclose(image.boxes.xyxy, [BOX])


@pytest.mark.parametrize(
    "files",
    [
        {"a.xml": cvat(*map(cvat_box, ["auto", "semi-auto", "file", "manual"]))},
        {"a.json": task(*map(region, ["prediction", "prediction-changed", "prediction", "manual"]))},
    ],
)
def test_untouched_predictions_are_marked(tmp_path, files):
    assert read(tmp_path, files).images[0].untouched == (0, 2)


def one_image(kind, name, label):
    """The name and content of a file of any format that gives one image the box."""
    if kind == "coco":
        images, categories = [coco()["images"][0] | {"file_name": f"{name}.jpg"}], [{"id": 7, "name": label}]
        return {"_annotations.coco.json": coco() | {"images": images, "categories": categories}}
    return {
        "cvat": {
            "annotations.xml": cvat(cvat_box())
            .replace("images/cat/my pet", name)
            .replace(">cat<", f">{label}<")
            .replace('"cat"', f'"{label}"')
        },
        "label-studio": {"tasks.json": task(region(rectanglelabels=[label]), image=f"/{name}.jpg")},
        "voc": {f"Annotations/{name}.xml": VOC.replace(" cat ", label)},
        "yolo": {"classes.txt": label, f"labels/{name}.txt": YOLO},
    }[kind]


@pytest.mark.parametrize("kind", ["coco", "cvat", "label-studio", "voc", "yolo"])
@pytest.mark.parametrize("ours", [("x/a", "y/b"), ("train/a", "valid/a")], ids=["other names", "equal names"])
def test_every_split_is_read_with_its_own_classes(tmp_path, kind, ours):
    files = {
        f"{split}/{file}": content
        for split, name, label in zip(("train", "valid"), ours, ("cat", "dog"), strict=True)
        for file, content in one_image(kind, name[-1], label).items()
    }
    boxes, strangers = align(read(tmp_path, files), {f"{name}.jpg": (200, 100) for name in ours})
    found = {image.name: [boxes.classes[label] for label in image.boxes.labels] for image in boxes.images}
    assert (found, strangers) == ({f"{ours[0]}.jpg": ["cat"], f"{ours[1]}.jpg": ["dog"]}, ())


def test_splits_in_one_folder_are_told_by_their_names(tmp_path):
    files = {f"annotations/instances_{split}.json": coco() for split in ("train2017", "val2017")}
    names = [image.name for image in read(tmp_path, files).images]
    assert names == ["train2017/cat\\my pet.jpg", "val2017/cat\\my pet.jpg"]


@pytest.mark.parametrize("seed", range(20))
def test_labels_find_their_images_whatever_the_folders_are_called(tmp_path, seed):
    pick = random.Random(seed).choice
    images, labels = pick(["images", "JPEGImages", "Bilder"]), pick(["labels", "Annotations", "yolo_txt", "Marken"])
    form = pick(["{split}/{kind}", "{kind}/{split}", "set 1/{split}/{kind}"])
    files = {"set/classes.txt": "cat"}
    for split, name in (("train", "0"), ("val", "0"), ("val", "1"), ("val", "empty")):
        (image := tmp_path / "set" / form.format(split=split, kind=images) / f"{name}.png").parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.new("L", (200, 100)).save(image)
        if name != "empty":
            files[f"set/{form.format(split=split, kind=labels)}/{name}.txt"] = YOLO
    found = {image.name: image.boxes.xyxy.round().tolist() for image in read(tmp_path, files).images}
    assert found == {"train/0.png": [BOX], "val/0.png": [BOX], "1.png": [BOX], "empty.png": []}
    archive = shutil.make_archive(tmp_path / "a", "zip", tmp_path, "set")
    assert [image.name for image in read_boxes(archive).images] == list(found)


def test_a_project_with_nothing_submitted_is_no_truth(tmp_path):
    waiting = {"data": {"image": "/a.jpg"}, "annotations": [], "predictions": [{"result": [region()]}]}
    with pytest.raises(InputError, match="only predictions"):
        as_truth(read(tmp_path, {"a.json": [waiting]}))


def test_unfinished_tasks_say_nothing_of_their_images(tmp_path):
    tasks = [
        *task(region(), image="/done.jpg"),
        *task(image="/empty.jpg"),
        {"data": {"image": "/skipped.jpg"}, "annotations": [{"result": [], "was_cancelled": True}]},
        {"data": {"image": "/new.jpg"}, "annotations": [], "predictions": [7]},
        {"data": {"image": "/predicted.jpg"}, "predictions": [{"result": [region()]}]},
    ]
    boxes = read(tmp_path, {"a.json": tasks})
    assert [image.name for image in boxes.images] == ["done.jpg", "empty.jpg", "predicted.jpg"]
    assert [image.name for image in as_truth(boxes).images] == ["done.jpg", "empty.jpg"]
    minimal = [{"image": "new.jpg", "id": 1}, {"image": "empty.jpg", "id": 2, "annotation_id": 1}]
    assert [image.name for image in read(tmp_path, {"a.json": minimal}).images] == ["empty.jpg"]


@pytest.mark.parametrize("name", ["cvat", "label-studio"])
def test_our_own_review_files_are_all_untouched(exports, name):
    assert all(len(image.untouched) == len(image.boxes) for image in read_boxes(exports.folder / name).images)


@pytest.mark.parametrize(
    "files", [{"a.json": coco(iscrowd=1)}, {"a.xml": VOC.replace("</object>", "<difficult>1</difficult></object>")}]
)
def test_crowds_and_difficult_objects_are_set_apart(tmp_path, files):
    (image,) = read(tmp_path, files).images
    assert (len(image.boxes), image.ignored.xyxy.tolist()) == (0, [BOX])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.md": "x"}, "no annotations"),
        ({"a.json": "{"}, "a.json is not valid JSON"),
        ({"a.json": {"images": []}}, "'categories' is missing"),
        ({"a.json": coco() | {"categories": [{"id": 7, "name": None}]}}, "id 7 has no name"),
        ({"a.json": coco(image_id=5)}, "not listed"),
        ({"a.json": coco(bbox=[5, 5, -2, 2])}, "my pet.jpg has a negative size"),
        ({"a.json": coco()["annotations"]}, "COCO results"),
        ({"a.json": coco(), "b.json": coco()}, "Both .*json and .*json hold boxes of"),
        ({"train/a.json": coco(), "val/a.json": json.dumps(coco())[:-9]}, "val.a.json is not valid JSON"),
        ({"a.json": coco(bbox=[], segmentation={"counts": "0"})}, "mask but no bbox"),
        ({"a.json": coco(), "classes.txt": "cat", "a.txt": YOLO * 2}, "two sets of boxes that differ"),
        ({"a.json": [{"data": {"image": "a.jpg"}, "annotations": []}]}, "No task .* submitted"),
        ({"classes.txt": "cat", "labels/a.txt": YOLO, "labels/b.txt": "0 0.5"}, "b.txt .* line 1"),
        ({"classes.txt": "cat", "a.txt": YOLO, "b.txt": "cat 0.5 0.5 0.1 0.1"}, "b.txt is not valid"),
        ({"classes.txt": "cat", "a.txt": YOLO, "b.txt": "to do", "b.jpg": ""}, "b.txt is not valid"),
        ({"classes.txt": "cat", "labels/0.txt": YOLO, "a/0.jpg": "", "b/0.jpg": ""}, "same subfolders"),
        ({"a.json": [1]}, "not valid Label Studio"),
        ({"a.xml": "<annotations>"}, "a.xml is not valid XML"),
        ({"a.xml": "<annotations><track/></annotations>"}, "video tracks"),
        ({"a.xml": VOC.replace("<ymax>60</ymax>", "")}, "ymax' is missing"),
        ({"data.yaml": "names: [", "a.txt": YOLO}, "data.yaml"),
        ({"classes.txt": "cat", "a.txt": "1 0.5 0.5 0.1 0.1"}, "a.txt .* line 1"),
        ({"classes.txt": "cat", "a.txt": YOLO + "0 70 35 100 50"}, "a.txt .* line 3"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)


def test_a_damaged_or_missing_archive(tmp_path):
    (tmp_path / "a.zip").write_bytes(b"PK")
    for name, message in (("a.zip", "Cannot unpack"), ("b.zip", "does not exist")):
        with pytest.raises(InputError, match=message):
            read_boxes(tmp_path / name)
