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
from tagbox.formats.split import validation_mask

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


def test_an_unresolved_image_goes_to_reviewers_but_not_to_trainers(exports):
    for name in FIVE:
        training = name in ("coco", "yolo", "voc")
        assert exports.left_out[name] == ["unresolved.jpg"] * training
        assert any((exports.folder / name).rglob("unresolved.*")) != training
        assert any((exports.folder / name).rglob("background.jpg"))


def test_yolo_leaves_out_an_image_that_lacks_a_box_for_one_tag(exports, tmp_path):
    images = (replace(exports.boxes.images[0], tags=(0, 1)), *exports.boxes.images[1:5])
    (left_out,) = write_format("yolo", replace(exports.boxes, images=images), exports.sources, tmp_path)
    assert left_out.name == images[0].name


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


def test_near_duplicates_stay_on_one_side_of_a_seeded_split(exports, tmp_path):
    images, sources = [], {}
    for number, image in enumerate(exports.boxes.images[:8]):
        with Image.open(exports.sources[image.name].content) as opened:
            for frame in range(3):
                images.append(replace(image, name=(name := f"{number}-{frame}.png")))
                sources[name] = ImageSource(name, Image.fromarray(np.roll(np.asarray(opened), frame, 1)))
    chosen = []
    for run, seed in enumerate([0, 0, 1, 2]):
        write_format(
            "yolo", replace(exports.boxes, images=tuple(images)), sources, tmp_path / str(run), val=0.25, seed=seed
        )
        chosen.append(tuple(sorted(file.name[0] for file in (tmp_path / str(run) / "images/val").iterdir())))
        assert (len(chosen[-1]), len(set(chosen[-1]))) == (6, 2)
    assert chosen[0] == chosen[1]
    assert len(set(chosen)) > 1


@pytest.mark.parametrize("seed", range(10))
def test_the_split_is_stratified_and_keeps_every_class_for_training(seed):
    rng = np.random.default_rng(seed)
    shows = np.column_stack([rng.random((300, 2)) < [0.5, 0.2], np.arange(300) == 0, np.arange(300) // 2 == 1])
    groups = np.append(np.arange(4), rng.integers(4, 200, 296))
    held = validation_mask(shows, groups, 0.2, seed)
    assert not set(groups[held]) & set(groups[~held])
    assert shows[held, 2:].sum(0).tolist() == [0, 1]
    assert all(0.15 < held[rows].mean() < 0.4 for rows in (shows[:, 0], shows[:, 1], ~shows.any(1)))


def test_one_image_trains_and_validates(exports, tmp_path, caplog):
    write_format("yolo", replace(exports.boxes, images=exports.boxes.images[:1]), exports.sources, tmp_path)
    assert yaml.safe_load((tmp_path / "data.yaml").read_text())["val"] == "images/train"
    assert "validation" in caplog.text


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


@pytest.mark.parametrize(("name", "val", "message"), [("yolov8", 0.2, "Choose from"), ("yolo", 20, "share")])
def test_bad_options(exports, tmp_path, name, val, message):
    with pytest.raises(InputError, match=message):
        write_format(name, exports.boxes, exports.sources, tmp_path, val=val)
