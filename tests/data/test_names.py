import ntpath
import random
from urllib.parse import quote

import numpy as np
import pytest

from tagbox.core.boxes import UNIT_SIZE, UNKNOWN_SIZE, BoxedImage, Boxes, BoxSet
from tagbox.data.names import export_names
from tagbox.data.suffixes import split_suffix
from tagbox.errors import InputError
from tagbox.formats.alignment import align
from tagbox.formats.matching import match_names


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_export_names_are_safe_distinct_and_found_again(flat, seed):
    pick = random.Random(seed).choice
    folders, stems = ["", "a/", "A/", "../a/", "/a/", "a/b/", "a__"], ["0", "0_png", "x y", "x_y", "a:b", "图" * 80]
    names = sorted({pick(folders) + pick(stems) + pick([".jpg", ".JPG", ".png", ".tif", ".heic"]) for _ in range(25)})
    given = export_names(names, flat=flat)
    assert len({split_suffix(name)[0].casefold() for name in given.values()}) == len(names)
    parts = [part for name in given.values() for part in name.split("/")]
    assert all(part and part[0] != "." and len(part.encode()) < 240 for part in parts)
    assert match_names(given.values(), names) == {new: old for old, new in given.items()}


def test_ordinary_names_stay():
    names = ["cat/0.jpg", "dog/0.jpg", "é a+b & 100% #1.JPEG"]
    assert list(export_names(names, flat=False).values()) == names


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("images/cat/0.jpg", "cat/0.jpg"),
        ("C:/me/photos/dog/0.JPG", "dog/0.jpg"),
        ("cat__0", "cat/0.jpg"),
        ("cat/0", "cat/0.jpg"),
        ("my pet (2).jpg", "cat/my pet (2).jpg"),
        ("data/upload/3/0a1b2c3d-my_pet_2.jpg", "cat/my pet (2).jpg"),
        ("phone.jpg", "phone.heic"),
        ("bird/0.jpg", None),
        ("bird/my pet (2).jpg", None),
    ],
)
def test_names_as_other_tools_give_them(theirs, ours):
    assert match_names([theirs], ["cat/0.jpg", "dog/0.jpg", "cat/my pet (2).jpg", "phone.heic"]).get(theirs) == ours


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(
    "name", ["<5mm/a>b.jpg", "aux/NUL.jpg", "com1.old.png", "etc./a /b.jpg", "a\\b.jpg", "Con .jpg"]
)
def test_export_names_are_legal_on_windows(name, flat):
    (given,) = export_names([name], flat=flat).values()
    for part in given.split("/"):
        assert not set(part) & set('<>:"\\|?*')
        assert part[-1] not in ". "
        assert not ntpath.isreserved(part)
    assert match_names([given], [name, "other.jpg"]) == {given: name}


def test_an_export_with_names_that_windows_refuses_still_matches():
    assert match_names(["<5mm__a.jpg"], ["<5mm/a.jpg", ">5mm/b.jpg"]) == {"<5mm__a.jpg": "<5mm/a.jpg"}


HASH = "0123456789abcdef" * 2
RENAMED = {
    "pets/my cat (2).jpg": [
        f"train/my-cat-2-_jpg.rf.{HASH}.jpg",
        f"pets__my_cat_-2-_jpg.rf.{HASH}.jpg",
        f"my-cat-2-_jpg-rf-{HASH}_jpg.rf.{HASH[::-1]}.jpg",
        "upload/7/0a1b2c3d-my_cat_2.jpg",
        "images\\12345678-my_cat_2.jpg",
        "images/0a1b2c3d__my%20cat%20%282%29.jpg",
        f"0a1b2c3d-my-cat-2-_jpg.rf.{HASH}.jpg",
        "pets\\my cat (2).jpg",
    ],
    "图/é.v1.png": [quote("图/é.v1.png"), f"é-v1_png.rf.{HASH}.jpg"],
    "0.png": [f"0_png.rf.{HASH}.jpg"],
}


@pytest.mark.parametrize(("original", "renamed"), [(name, new) for name, forms in RENAMED.items() for new in forms])
def test_a_renamed_image_is_found_from_either_side(original, renamed):
    originals = [*RENAMED, "0.jpg", "pets/my cat (3).jpg"]
    assert match_names([renamed, "x.jpg"], originals) == {renamed: original}
    assert match_names(originals, [renamed, "x.jpg"]) == {original: renamed}


def test_two_renamed_sets_match_but_dates_and_augmented_copies_do_not():
    first, second = f"a_jpg.rf.{HASH}.jpg", f"a_jpg.rf.{HASH[::-1]}.jpg"
    assert match_names([first], ["upload/1/12345678-a.jpg"]) == {first: "upload/1/12345678-a.jpg"}
    assert match_names([first, "b.jpg"], [second, "b.jpg"]) == {"b.jpg": "b.jpg"}
    assert match_names(["20240101-001.jpg"], ["20240102-001.jpg"]) == {}
    with pytest.raises(InputError, match="augmented"):
        match_names([first, second], ["a.jpg"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_name_that_fits_two_images_is_refused(order):
    with pytest.raises(InputError, match=r"'0\.jpg' could be 'cat/0\.jpg' or 'dog/0\.jpg'"):
        match_names(*[["0.jpg"], ["cat/0.jpg", "dog/0.jpg"]][::order])


def one_box(size_wh, xyxy):
    return BoxSet(
        ("fox", "Cat"), (BoxedImage("0", size_wh, Boxes([xyxy], [1], [1]), (1,)), BoxedImage("x.jpg", (5, 5)))
    )


@pytest.mark.parametrize(
    ("size_wh", "xyxy"),
    [((100, 50), [10, 5, 50, 25]), (UNIT_SIZE, [0.1, 0.1, 0.5, 0.5]), (UNKNOWN_SIZE, [20, 10, 100, 50])],
)
def test_aligned_boxes_are_in_our_pixels_and_classes(size_wh, xyxy):
    boxes, strangers = align(one_box(size_wh, xyxy), {"0.jpg": (200, 100)}, ["cat", "dog"])
    (image,) = boxes.images
    assert (boxes.classes, strangers) == (("cat", "dog", "fox"), ("x.jpg",))
    assert (image.name, image.tags, image.boxes.labels.tolist()) == ("0.jpg", (0,), [0])
    np.testing.assert_allclose(image.boxes.xyxy, [[20, 10, 100, 50]])


def test_boxes_drawn_on_a_turned_image_are_refused():
    with pytest.raises(InputError, match="same way up"):
        align(one_box((100, 200), [1, 1, 5, 5]), {"0.jpg": (200, 100)})
