"""Other people's readers must find each image, and a box on its white rectangle."""

import json
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

BOXED = 13


def check(exports, found, images, slack=0.01):
    """`found` holds pixels, corners and a class name for each box."""
    expected = [exports.boxes.classes[label] for image in exports.boxes.images for label in image.boxes.labels]
    assert sorted(label for _, _, label in found) == sorted(expected)
    assert images[0] == images[1]
    for pixels, xyxy, _ in found:
        np.testing.assert_allclose(xyxy, exports.white_box(pixels), atol=slack)


def test_pycocotools(exports):
    coco = COCO(exports.folder / "coco" / "annotations.json")
    found = []
    for annotation in coco.loadAnns(coco.getAnnIds(iscrowd=False, areaRng=[1, 1e9])):
        x, y, width, height = annotation["bbox"]
        with Image.open(exports.folder / "coco" / "images" / coco.imgs[annotation["image_id"]]["file_name"]) as image:
            found.append(
                (np.asarray(image), [x, y, x + width, y + height], coco.cats[annotation["category_id"]]["name"])
            )
    check(exports, found, (len(coco.imgs), BOXED + 1))
    assert min(coco.anns) == min(coco.cats) == 1
    assert coco.loadRes(list(coco.anns.values())).anns


@pytest.mark.parametrize("name", ["coco", "yolo", "voc"])
def test_supervision(exports, name):
    dataset, folder = pytest.importorskip("supervision").DetectionDataset, exports.folder / name
    if name == "coco":
        parts = [dataset.from_coco(str(folder / "images"), str(folder / "annotations.json"))]
    elif name == "voc":
        parts = [dataset.from_pascal_voc(str(folder / "JPEGImages"), str(folder / "Annotations"))]
    else:
        paths = [(f"images/{side}", f"labels/{side}", "data.yaml") for side in ("train", "val")]
        parts = [dataset.from_yolo(*(str(folder / path) for path in three)) for three in paths]
    found = [
        (pixels, xyxy, part.classes[label])
        for part in parts
        for _, pixels, boxes in part
        for xyxy, label in zip(boxes.xyxy, boxes.class_id, strict=True)
    ]
    check(exports, found, (sum(map(len, parts)), BOXED + 1))


@pytest.mark.parametrize(
    ("name", "path", "reader", "images"),
    [("cvat", "annotations.xml", "cvat", BOXED + 2), ("voc", "", "voc_detection", BOXED + 1)],
)
def test_datumaro(exports, name, path, reader, images):
    datumaro = pytest.importorskip("datumaro")
    dataset = datumaro.Dataset.import_from(str(exports.folder / name / path), reader)
    labels = dataset.categories()[datumaro.AnnotationType.label]
    found = [
        (item.media.data, np.subtract(box.points, [name == "voc"] * 2 + [0, 0]), labels[box.label].name)
        for item in dataset
        for box in item.annotations
        if box.type == datumaro.AnnotationType.bbox
    ]
    check(exports, found, (len(dataset), images))


def test_label_studio_tasks_fit_their_config_and_files(exports):
    folder = exports.folder / "label-studio"
    tasks, config = json.loads((folder / "tasks.json").read_bytes()), ElementTree.parse(folder / "config.xml")
    control, found = config.find("RectangleLabels"), []
    for task in tasks:
        (file,) = parse_qs(urlsplit(task["data"][config.find("Image").get("value")[1:]]).query)["d"]
        pixels = cv2.imdecode(np.fromfile(folder / file, np.uint8), cv2.IMREAD_COLOR)
        for result in task["predictions"][0]["result"]:
            assert (result["from_name"], result["to_name"]) == (control.get("name"), control.get("toName"))
            x, y, width, height = (result["value"][key] / 100 for key in ("x", "y", "width", "height"))
            xyxy = np.multiply([x, y, x + width, y + height], pixels.shape[1::-1] * 2)
            found.append((pixels, xyxy, *result["value"]["rectanglelabels"]))
    check(exports, found, (len(tasks), BOXED + 2))
    assert tuple(label.get("value") for label in control) == exports.boxes.classes
