import shutil
import sys

import numpy as np
import pytest
from PIL import Image

from tagbox.core.files import OUTPUT_MARKER
from tagbox.data.dataset import Dataset, image_sources
from tagbox.data.images import read_image
from tagbox.errors import InputError


@pytest.mark.parametrize(
    "expected",
    [
        {"cat/0.jpg": "cat", "cat/old/0.PNG": "cat", "dog/0.jpg": "dog"},
        {"0.jpg": "photos", "1.webp": "photos"},
        {"0.jpg": "photos", "Background/0.jpg": ""},
        {"cat/0.jpg": "cat", "GOOD/0.jpg": "", "ok/0.jpg": "", "None/0.jpg": "", "No_Defect/0.jpg": ""},
        {"1_cat/0.jpg": "1_cat", "0_Background/0.jpg": "", "negative_samples/0.jpg": "", "257.clutter/0.jpg": ""},
        {"train/cat/0.jpg": "cat", "Val/cat/0.jpg": "cat", "test/empty/0.jpg": "", "dog/train/0.jpg": "dog"},
        {"train/images/0.jpg": "photos", "valid/images/0.jpg": "photos"},
        {"train/cat/0.jpg": "cat", "train/cat/1.jpg": "cat", "val/Cat/0.jpg": "cat"},
        {"cat/0.jpg": "cat", "not_cat/0.jpg": ""},
        {"parking/0.jpg": "parking", "no parking/0.jpg": "no parking", "stop/0.jpg": "stop"},
        {"cat/positive/0.jpg": "cat", "cat/negative/0.jpg": ""},
        {"mask/0.png": "mask", "mask/1.png": "mask", "without_mask/0.png": "", "without_mask/1.png": ""},
        {"mask/0.jpg": "mask", "helmet/0.jpg": "helmet"},
        {"labels/a.png": "labels", "caps/b.png": "caps"},
        {"cat/day/0.jpg": "cat", "cat/night/0.jpg": "cat", "background/0.jpg": ""},
        {"cafe\u0301/0.jpg": "caf\xe9"},
    ],
)
def test_folders_give_tags(folder, tags_of, expected):
    dataset = Dataset.from_folder(folder(*expected))
    assert tags_of(dataset) == expected
    assert not dataset.skipped


def test_a_label_covers_all_subfolders_but_the_background(folder, tags_of):
    expected = {"0.jpg": "fox", "a/0.jpg": "fox", "a/other/0.jpg": "fox", "background/0.jpg": ""}
    assert tags_of(Dataset.from_folder(folder(*expected), label="fox")) == expected


def test_clutter_and_earlier_output_are_passed_over(folder, tags_of):
    clutter = [".DS_Store", "cat/._0.jpg", "cat/Thumbs.db", "cat/0.txt", "__MACOSX/cat/0.jpg", ".git/0.png"]
    root = folder("cat/0.jpg", *clutter, f"out/{OUTPUT_MARKER}", "out/yolo/0.jpg", "new/0.jpg")
    dataset = Dataset.from_folder(root, exclude=[root / "new"])
    assert (tags_of(dataset), dataset.skipped) == ({"cat/0.jpg": "cat"}, ())


def test_links_are_followed_but_not_in_circles(folder, tags_of):
    root = folder("cat/0.jpg", "../elsewhere/0.jpg", "../plain/0.jpg")
    (root / "dog").symlink_to(root.parent / "elsewhere")
    (root / "rest").symlink_to(root.parent / "plain")
    (root / "cat" / "again").symlink_to(root)
    dataset = Dataset.from_folder(root, background=root / "rest")
    assert tags_of(dataset) == {"cat/0.jpg": "cat", "dog/0.jpg": "dog", "rest/0.jpg": ""}


@pytest.mark.parametrize("place", ["scenes", "cat/scenes", "../scenes"])
def test_the_background_may_lie_anywhere(folder, tags_of, place):
    root = folder("cat/0.jpg", f"{place}/0.jpg")
    for given in (root / place, place):
        dataset = Dataset.from_folder(root, background=given)
        assert tags_of(dataset) == {"cat/0.jpg": "cat", f"{place}/0.jpg": ""}
        assert all((dataset.root / image.name).samefile(image.content) for image in dataset.images)


def test_the_background_may_hold_the_images(folder, tags_of):
    root = folder("cat/0.jpg", "dog/0.jpg")
    assert tags_of(Dataset.from_folder(root / "cat", background=root)) == {"0.jpg": "cat", "../dog/0.jpg": ""}


def test_copies_share_tags_and_leave_the_background(folder, tags_of):
    root = folder("cat/0.jpg", "dog/1.jpg", "none/1.jpg")
    shutil.copy(root / "cat/0.jpg", root / "dog/0.jpg")
    shutil.copy(root / "cat/0.jpg", root / "none/0.jpg")
    dataset = Dataset.from_folder(root)
    assert tags_of(dataset) == {"cat/0.jpg": "cat+dog", "dog/0.jpg": "cat+dog", "dog/1.jpg": "dog", "none/1.jpg": ""}
    assert [(name, "cat/0.jpg" in cause) for name, cause in dataset.skipped] == [("none/0.jpg", True)]


def test_strays_beside_class_folders_are_reported(folder, tags_of):
    dataset = Dataset.from_folder(folder("cat/0.jpg", "cat/1.jpg", "stray.jpg", "ground_truth/cat/0.png"))
    assert set(tags_of(dataset)) == {"cat/0.jpg", "cat/1.jpg"}
    assert [item.name for item in dataset.skipped] == ["ground_truth/cat/0.png", "stray.jpg"]


@pytest.mark.parametrize("label", [None, "crack"])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mask/0.png", "mask"),
        ("masks/crack/0.jpg", "mask"),
        ("crack/GT/0_gt.png", "mask"),
        ("crack/0_mask.png", "mask"),
        ("crack/ground_truth/any.png", "mask"),
        ("clips/0.MP4", "video"),
        ("good/0.mov", "video"),
        ("0.avi", "video"),
    ],
)
def test_masks_and_videos_are_reported_and_make_no_class(folder, tags_of, name, cause, label):
    dataset = Dataset.from_folder(folder("crack/0.jpg", "good/0.jpg", name), label=label)
    assert tags_of(dataset) == {"crack/0.jpg": "crack", "good/0.jpg": ""}
    assert [(item.name, cause in item.cause) for item in dataset.skipped] == [(name, True)]


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_a_name_that_is_not_text_is_reported(folder):
    dataset = Dataset.from_folder(folder("0.jpg", "caf\udce9.jpg"))
    assert (len(dataset), dataset.skipped[0].name) == (1, "caf\ufffd.jpg")


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["notes.txt"], {}, "no images in .*photos"),
        (["background/0.jpg"], {}, "Every image .* is background"),
        (["0.jpg", "1.jpg", "a/0.jpg"], {}, "2 loose images .* --label"),
        (["cat/0.jpg", "cat/good/0.jpg"], {}, "'good' inside .* --background"),
        (["pets/cat/0.jpg", "pets/dog/0.jpg"], {}, "'pets' .* could be one class"),
        ([f"{a}/{b}/0.jpg" for a in "xy" for b in ("cat", "dog", "empty")], {}, "'x' .* could be one class"),
        (["cat/0.mp4"], {}, "only videos"),
        (["0.jpg"], {"background": "nowhere"}, "nowhere does not exist"),
        (["0.jpg"], {"label": " "}, "label is empty"),
        (["0.jpg"], {"label": "a", "tags": "tags.csv"}, "not both"),
    ],
)
def test_unclear_input_names_its_cause(folder, names, options, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_folder(folder(*names), **options)


def test_the_images_cannot_be_their_own_background(folder):
    with pytest.raises(InputError, match="both the images and the background"):
        Dataset.from_folder(root := folder("0.jpg"), background=root)


def test_a_sample_is_seeded_and_has_n_of_each(folder, tags_of):
    dataset = Dataset.from_folder(folder(*(f"{tag}/{n}.jpg" for tag in ("cat", "none") for n in range(9)), "dog/0.jpg"))
    sample = tags_of(dataset.sample(3, seed=1))
    assert sorted(sample.values()) == ["", "", "", "cat", "cat", "cat", "dog"]
    assert sample == tags_of(dataset.sample(3, seed=1)) != tags_of(dataset.sample(3, seed=2))


def test_pictures_in_memory_keep_their_order_and_tags(tags_of):
    array = np.zeros((4, 6, 3), np.uint8)
    dataset = Dataset.from_images(
        [array, Image.new("L", (3, 3)), array], ["cat", ["dog", "Cat", "cat"], None], background=array
    )
    assert tags_of(dataset) == {"0000.png": "cat", "0001.png": "cat+dog", "0002.png": "", "background/0000.png": ""}


@pytest.mark.parametrize(("tags", "message"), [(["cat"], "2 images but 1"), ([0, 1], "class names")])
def test_tags_must_be_names_one_an_image(tags, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_images(np.zeros((2, 4, 6, 3), np.uint8), tags)


@pytest.mark.parametrize(
    "convert",
    [
        lambda rgb: rgb,
        lambda rgb: rgb / 255,
        lambda rgb: rgb.astype(np.int64),
        lambda rgb: rgb.astype(np.uint16) * 257,
        lambda rgb: np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)]),
        lambda rgb: np.dstack([rgb / 255, np.ones(rgb.shape[:2])]),
    ],
)
def test_arrays_of_any_type_are_the_same_picture(convert):
    rgb = np.random.default_rng(0).integers(0, 256, (8, 12, 3), np.uint8)
    (source,) = image_sources(convert(rgb))
    assert np.array_equal(read_image(source).rgb, rgb)


@pytest.mark.parametrize("images", [np.zeros((3, 8, 12)), np.zeros(5), [7], [], "nowhere.jpg"])
def test_what_is_not_an_image_is_refused(images):
    with pytest.raises(InputError):
        image_sources(images)


def test_untagged_files_get_distinct_names(folder):
    root = folder("a/0.jpg", "b/0.jpg")
    for images, names in [
        (root, ["a/0.jpg", "b/0.jpg"]),
        (root / "a/0.jpg", ["0.jpg"]),
        ([root / "b", str(root / "a/0.jpg"), root / "a/0.jpg"], ["b/0.jpg", "a/0.jpg", "a/0 (2).jpg"]),
        ({"mine": root / "a/0.jpg"}, ["mine"]),
    ]:
        assert [source.name for source in image_sources(images)] == names
