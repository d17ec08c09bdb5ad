"""Files in the shapes that other tools write."""

import json

import numpy as np
import pytest

from tagbox.errors import InputError
from tagbox.formats import read_boxes
from tagbox.formats.alignment import align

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
    "YOLO outline": {"data.yaml": "names: {0: cat}", "labels/val/my pet.txt": "0 0.1 0.3 0.35 0.1 0.6 0.6"},
}


def read(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return read_boxes(folder)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_box(tmp_path, form):
    boxes, strangers = align(read(tmp_path, FORMS[form]), SIZES, ["cat"])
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
        ({"a.json": coco(image_id=5)}, "not listed"),
        ({"a.json": coco(bbox=[5, 5, -2, 2])}, "my pet.jpg has a negative size"),
        ({"a.json": coco()["annotations"]}, "COCO results"),
        ({"a.json": coco(), "b.json": coco()}, "several JSON files"),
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
