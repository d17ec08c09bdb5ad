import csv
import shutil

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from tagbox.cli.partition import partition
from tagbox.data.dataset import Dataset
from tagbox.errors import InputError
from tagbox.partition import images as method

COLOURS = {"red": (200, 30, 30), "green": (30, 200, 30), "blue": (30, 30, 200), "grey": (128, 128, 128)}
ODD_NAME = "=red <b>é&.png"


class MeanColour:
    """Stands in for the network."""

    key, max_side = "mean colour", 32

    def prepare(self):
        pass

    def __call__(self, rgb):
        return {"whole": rgb.mean(axis=(0, 1)) / 255}


def paint(folder, colour, count):
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(COLOURS[colour])
    for number in range(count):
        shade = np.array(COLOURS[colour]) + rng.integers(-25, 25, 3)
        Image.new("RGB", (30, 20), tuple(shade.tolist())).save(folder / f"{colour}{number}.png")


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.setattr(method, "PatchDescriber", lambda backend: MeanColour())
    monkeypatch.chdir(tmp_path)
    paint(tmp_path / "photos", "red", 14)
    paint(tmp_path / "photos" / "deep", "green", 8)
    paint(tmp_path / "other", "blue", 10)
    return tmp_path / "photos"


def run(line):
    app = typer.Typer()
    app.command()(partition)
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {row["image"]: (row["label"], row["margin"]) for row in csv.DictReader(file)}


def test_the_table_is_a_tag_table_and_the_page_keeps_names_as_text(photos, tmp_path):
    (photos / "red0.png").rename(photos / ODD_NAME)
    (photos / "<i>broken.jpg").write_bytes(b"not a picture")
    assert "parts of 14, 8" in run("photos --context other -o out")
    assert f"./{ODD_NAME}" in table(tmp_path / "out/parts.csv")
    dataset = Dataset.from_folder(photos, tags=tmp_path / "out/parts.csv")
    assert dataset.classes == ("part-1", "part-2")
    assert len(dataset.images) == 22
    assert dataset.tags.tolist() == [["red" in image.name, "deep/" in image.name] for image in dataset.images]
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert page.count("<img") == 12 + 8
    assert "&lt;i&gt;broken.jpg" in page
    assert "<b>" not in page


def test_several_contexts_stand_side_by_side_even_with_one_name_or_inside_the_images(photos, tmp_path):
    paint(photos / "other", "grey", 10)
    run("photos --context other --context photos/other -o out")
    tables = sorted((tmp_path / "out").glob("*.csv"))
    assert [path.name for path in tables] == ["parts-1-other.csv", "parts-2-photos_other.csv"]
    assert [len(table(path)) for path in tables] == [22, 22]
    assert (tmp_path / "out/report.html").read_text(encoding="utf-8").count("<section") == 2


def test_copies_and_names_change_nothing(photos, tmp_path):
    run("photos --context other -o before")
    shutil.copy(photos / "red1.png", photos / "a copy.png")
    shutil.copy(photos / "red2.png", tmp_path / "other")
    (photos / "red3.png").rename(photos / "0.png")
    run("photos --context other -o after")
    before, after = table(tmp_path / "before/parts.csv"), table(tmp_path / "after/parts.csv")
    before["0.png"], before["a copy.png"] = before.pop("red3.png"), before["red1.png"]
    assert after == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("photos --context photos -o out", "both the images and their context"),
        ("photos --context missing -o out", "does not exist"),
        ("photos --context empty -o out", "no images"),
        ("photos --context copy -o out", "not also to be split"),
        ("photos --context other --parts 23 -o out", "at most 22"),
        ("photos --context other --device tpu -o out", "no device"),
        ("photos --context other -o other", "holds the input"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(photos, tmp_path, line, message):
    (tmp_path / "empty").mkdir()
    shutil.copytree(photos, tmp_path / "copy")
    with pytest.raises(InputError, match=message):
        run(line)
    assert not (tmp_path / "out").exists()
