import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from patterns import pair, pattern, write_pairs
from PIL import Image

from tagbox import BoxedImage, Boxes, BoxSet, InputError, SearchIndex
from tagbox.search.sift import MAX_SIDE, root_sift

FIRST_VERSION = Path(__file__).with_name("version-1.index")
BLANK = np.full((50, 70, 3), 128, np.uint8)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_pairs(tmp_path_factory.mktemp("search") / "photos")


@pytest.fixture(scope="module")
def index(photos):
    return SearchIndex.build(photos)


def left_half(name, size_wh=(192, 96), scores=(1,), tags=()):
    boxes = Boxes([[0, 0, size_wh[0] / 2, size_wh[1]]] * len(scores), [0] * len(scores), scores)
    return BoxSet(("thing", "other"), (BoxedImage(name, size_wh, boxes, tags),))


def score_of(index, query, name):
    return dict(index.search(query)).get(name, 0)


def test_root_sift_gives_the_hellinger_kernel():
    a, b = sift = np.random.default_rng(0).integers(256, size=(2, 128), dtype=np.uint8)
    assert np.dot(*root_sift(sift)) == pytest.approx(np.sqrt(a / a.sum() * b / b.sum()).sum())


@pytest.mark.parametrize("number", range(5))
def test_a_turned_and_enlarged_part_finds_its_image(index, number):
    query = Image.fromarray(pattern(number)).resize((140, 140)).rotate(30)
    matches = index.search(query, top=3)
    assert len(matches) == 3
    assert matches[0].image == f"{number}.png"
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)


def test_an_image_matches_itself_fully_even_alone(index, photos):
    assert index.search(photos / "2.png")[0] == ("2.png", pytest.approx(1))
    assert SearchIndex.build({"only": pair(0)}).search(pair(0)) == [("only", pytest.approx(1))]


def test_a_query_with_no_features_has_no_matches(index):
    assert index.search(BLANK) == index.search(BLANK[:1, :1]) == []


@pytest.mark.parametrize("zoom", [1, 2 * MAX_SIDE // 192])
def test_a_boxed_image_is_found_only_by_what_is_in_its_boxes(zoom):
    size_wh = 192 * zoom, 96 * zoom
    images = {f"{number}.png": Image.fromarray(pair(number)).resize(size_wh) for number in range(4)}
    boxed = SearchIndex.build(images, left_half("0.png", size_wh))
    assert boxed.boxed == 1
    assert score_of(boxed, pattern(0), "0.png") > 2 * score_of(boxed, pattern(100), "0.png")
    assert boxed.search(pattern(101))[0].image == "1.png"


def test_what_lies_outside_the_boxes_counts_by_the_chance_that_one_is_wrong(index, photos):
    def cosine(**given):
        return score_of(SearchIndex.build(photos, left_half("0.png", **given)), pattern(100), "0.png") ** 3

    whole = score_of(index, pattern(100), "0.png") ** 3
    assert cosine(scores=[0]) == pytest.approx(whole)
    assert cosine(scores=[0.8, 0.5]) == pytest.approx(cosine(scores=[0.4]))
    assert cosine(scores=[0.95]) < 0.1 * whole < cosine(scores=[0.4]) < 0.8 * whole < cosine(scores=[0.05])
    assert cosine(scores=[1], tags=(0,)) < 0.05 * whole
    assert cosine(scores=[1], tags=(0, 1)) == pytest.approx(whole)


def test_names_and_order_change_no_score(index):
    renamed = SearchIndex.build({f"{9 - number}": pair(number) for number in reversed(range(5))})
    ours, theirs = index.search(pattern(1)), renamed.search(pattern(1))
    assert ours[0].image == "1.png"
    assert theirs[0].image == "8"


def test_unreadable_files_are_skipped(photos, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "photos")
    (folder / "broken.jpg").write_bytes(b"not a picture")
    built = SearchIndex.build(folder)
    assert (len(built), [item.name for item in built.skipped]) == (5, ["broken.jpg"])
    assert sorted(built.search_many(folder)) == [f"{number}.png" for number in range(5)]
    with pytest.raises(InputError, match=r"broken\.jpg cannot be read"):
        built.search(folder / "broken.jpg")


def test_mistakes_are_explained(index, photos):
    with pytest.raises(InputError, match="no features"):
        SearchIndex.build([BLANK])
    with pytest.raises(InputError, match=r"None of the boxes.*elsewhere\.png"):
        SearchIndex.build(photos, left_half("elsewhere.png"))
    with pytest.raises(InputError, match="search_many"):
        index.search(photos)
    with pytest.raises(InputError, match="top must be"):
        index.search(BLANK, top=0)


def test_a_saved_index_gives_the_same_matches_and_replaces_only_an_index(index, tmp_path):
    for _ in range(2):
        index.save(tmp_path / "a.index")
    assert SearchIndex.load(tmp_path / "a.index").search(pattern(3)) == index.search(pattern(3))
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="not a tagbox index"):
        index.save(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_an_index_of_the_first_version_still_opens():
    assert SearchIndex.load(FIRST_VERSION).search(pattern(1, 60))[0].image == "1.png"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tagbox-index": np.frombuffer(json.dumps({"version": 99}).encode(), np.uint8)}, "version 99"),
        ({"weights": np.array([{"pickled": 1}])}, "damaged"),
        ({"list_starts": np.array([0, 1])}, "damaged"),
        ({"starts": np.array([0, 1])}, "damaged"),
    ],
)
def test_a_newer_or_altered_index_is_refused(tmp_path, change, message):
    with np.load(FIRST_VERSION) as arrays:
        np.savez(tmp_path / "changed.npz", **(dict(arrays) | change))
    with pytest.raises(InputError, match=message):
        SearchIndex.load(tmp_path / "changed.npz")


@pytest.mark.parametrize("length", [0, 100, -100])
def test_a_cut_index_is_refused(tmp_path, length):
    (tmp_path / "cut").write_bytes(FIRST_VERSION.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        SearchIndex.load(tmp_path / "cut")
