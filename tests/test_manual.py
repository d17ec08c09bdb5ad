"""The manual's links lead somewhere, and its Python runs. The colour-blob method stands in for the default one."""

import re
import shutil
from pathlib import Path

import blobs
import pytest
from app_fixtures import blob_method, truth
from manual import ROOT, python_blocks
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import tagbox
from tagbox.formats.coco import write_coco
from tagbox.output.record import read_record
from tagbox.runner import runner
from tagbox.runner.model import METHODS

__all__ = ["blob_method", "truth"]


def run(page):
    names = {"tagbox": tagbox}
    for block in python_blocks(page):
        exec(block, names)
    return names


@pytest.fixture(autouse=True)
def _default_method(monkeypatch):
    monkeypatch.setitem(METHODS, "accurate", blobs.METHOD)
    monkeypatch.setattr(runner, "WITH_NETWORKS", ())


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme(truth):
    run("README.md")
    assert sum(len(image.boxes) for image in tagbox.read_boxes("dataset").images) == sum(map(len, truth.values()))


def test_the_python_page(truth):
    for library in ("pandas", "supervision"):
        pytest.importorskip(library)
    Path("new-photos").mkdir()
    Image.fromarray(blobs.picture(5, "red")[0]).save("new-photos/garden.jpg", quality=100)
    drawn = tagbox.BoxedImage("red/1.png", blobs.SIZE_WH, tagbox.Boxes([[5, 5, 60, 60]], [0], [1]))
    Path("week1").mkdir()
    write_coco(tagbox.BoxSet(("red",), (drawn,)), Path("week1/annotations.json"))
    shutil.make_archive("week1", "zip", "week1")
    assert run("docs/python.md")["annotations"]["garden.jpg"].class_names.tolist() == ["red"]
    assert {act.image for act in read_record(Path("out")).acts} == {name for name in truth if truth[name]}
    assert tagbox.read_boxes("out/yolo").classes == ("green", "red")


def test_the_partitioning_page():
    names = run("docs/partitioning.md")
    assert adjusted_rand_score(names["model"].labels_, [digit for digit in names["digits"] if digit in (0, 2)]) > 0.9


def test_the_search_page(truth):
    shutil.copytree("photos/red", "queries")
    Image.open("photos/red/0.png").save("query.jpg")
    tagbox.Annotator().fit(tagbox.Dataset.from_folder("photos")).annotations_.save("out")
    assert len(run("docs/search.md")["index"].search_many("queries")) == 6
