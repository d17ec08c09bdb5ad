import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image

from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.images import ImageSource
from tagbox.errors import InputError
from tagbox.formats import FORMATS, read_boxes, write_format
from tagbox.formats.alignment import align
from tagbox.formats.coco import read_coco, write_coco

FIVE = FORMATS[:5]


def assert_same(found, boxes, slack):
    aligned, strangers = align(found, {image.name: image.size_wh for image in boxes.images}, boxes.classes)
    by_name = {image.name: image.boxes for image in aligned.images}
    assert not strangers
    for image in boxes.images:
        assert by_name.get(image.name, Boxes()).labels.tolist() == image.boxes.labels.tolist()
        np.testing.assert_allclose(by_name.get(image.name, Boxes()).xyxy, image.boxes.xyxy, atol=slack)


@pytest.mark.parametrize("name", FIVE)
def test_awkward_files_come_back_from_a_folder_and_a_zip(exports, name, tmp_path):
    assert_same(read_boxes(exports.folder / name), exports.boxes, 1e-4)
    assert_same(read_boxes(shutil.make_archive(tmp_path / "a", "zip", exports.folder, name)), exports.boxes, 1e-4)


@pytest.mark.parametrize("name", FIVE)
@pytest.mark.parametrize("seed", range(3))
def test_random_boxes_come_back_clipped(name, seed, tmp_path):
    rng, written, clipped = np.random.default_rng(seed), [], []
    for number in range(6):
        size_wh, count = tuple(rng.integers(30, 90, 2).tolist()), rng.integers(4)
        low = rng.uniform(-5, 25, (count, 2))
        boxes = Boxes(
            np.hstack([low, low + rng.uniform(8, 60, (count, 2))]), rng.integers(3, size=count), rng.random(count)
        )
        written.append(BoxedImage(f"{number}.jpg", size_wh, Boxes.join([boxes, Boxes([[95, 0, 99, 9]], [0], [1])])))
        clipped.append(replace(written[-1], boxes=replace(boxes, xyxy=boxes.xyxy.clip(0, size_wh * 2))))
    sources = {image.name: ImageSource(image.name, Image.new("RGB", image.size_wh)) for image in written}
    write_format(name, BoxSet(("a", "b", "010"), tuple(written)), sources, tmp_path)
    assert_same(read_boxes(tmp_path), BoxSet(("a", "b", "010"), tuple(clipped)), 0.5 if name == "voc" else 0.006)


@pytest.mark.parametrize("name", FIVE)
def test_a_backslash_in_a_name_comes_back(exports, name, tmp_path):
    image = replace(exports.boxes.images[0], name="a\\0.jpg")
    boxes = replace(exports.boxes, images=(image, *exports.boxes.images[:3]))
    write_format(name, boxes, exports.sources | {image.name: exports.sources["b/0.jpg"]}, tmp_path / name)
    assert_same(read_boxes(tmp_path / name), boxes, 1e-4)
    write_coco(boxes, tmp_path / "own.json")
    assert read_coco(tmp_path / "own.json").images[0].name == image.name


@pytest.mark.parametrize("name", ["coco", "voc", "cvat"])
def test_a_persons_boxes_are_marked(exports, name, tmp_path):
    images = (replace(exports.boxes.images[0], corrected=(0,)), exports.boxes.images[1])
    write_format(name, replace(exports.boxes, images=images), exports.sources, tmp_path)
    assert [bool(image.corrected) for image in read_boxes(tmp_path).images] == [True, False]


def test_the_yolo_folder_follows_the_rules_of_ultralytics(exports):
    folder = exports.folder / "yolo"
    settings = yaml.safe_load((folder / "data.yaml").read_text())
    assert settings == {"train": "images/train", "val": "images/val", "names": dict(enumerate(exports.boxes.classes))}
    for image in (folder / "images").glob("*/*"):
        rows = (folder / "labels" / image.parent.name / image.name).with_suffix(".txt").read_text().splitlines()
        assert [len(row.split()) for row in rows] == [5] * (image.stem != "background")
        assert (image.is_symlink(), image.stat().st_nlink) == (False, 1)


def test_plain_files_are_copied_byte_for_byte(exports):
    assert (exports.folder / "coco/images/a/0.jpg").read_bytes() == exports.sources["a/0.jpg"].content.read_bytes()


def test_one_image_trains_and_validates(exports, tmp_path):
    write_format("yolo", replace(exports.boxes, images=exports.boxes.images[:1]), exports.sources, tmp_path)
    assert yaml.safe_load((tmp_path / "data.yaml").read_text())["val"] == "images/train"


def test_crops_hold_the_boxed_pixels(exports):
    crops = json.loads((exports.folder / "crops/crops.json").read_text())["crops"]
    assert len({crop["file"] for crop in crops}) == 13
    for crop in crops:
        with Image.open(exports.folder / "crops" / crop["file"]) as image:
            assert exports.white_box(np.asarray(image)) == [0, 0, *image.size] == [0, 0, 15, 18]


def test_a_class_name_cannot_lead_out_of_the_folder(exports, tmp_path):
    write_format("crops", replace(exports.boxes, classes=("../up", "up")), exports.sources, tmp_path / "crops")
    assert sorted(path.name for path in tmp_path.glob("*/*")) == ["crops.json", "up", "up_png"]


@pytest.mark.parametrize("name", FORMATS)
def test_an_image_that_has_gone_or_changed_is_named(exports, name, tmp_path):
    for number, content in enumerate([tmp_path / "gone.jpg", Image.new("RGB", (9, 9))]):
        sources = exports.sources | {"b/0.jpg": ImageSource("b/0.jpg", content)}
        with pytest.raises(InputError, match=r"b/0\.jpg"):
            write_format(name, exports.boxes, sources, tmp_path / str(number))
