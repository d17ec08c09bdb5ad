"""The commands as a user runs them."""

import io
import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from app_fixtures import contents
from blobs import picture
from PIL import Image
from rich.console import Console

from tagbox import progress, read_boxes
from tagbox.cli import console
from tagbox.formats import FORMATS

pytestmark = pytest.mark.usefixtures("truth")


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def box_count(path):
    return sum(len(image.boxes) for image in read_boxes(path).images)


def test_help_imports_no_heavy_library():
    code = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from tagbox.cli.main import main; main()"
    *text, modules = subprocess.check_output([sys.executable, "-c", code, "--help"], text=True).splitlines()
    assert {"annotate", "predict", "export", "demo", "evaluate", "cache"} <= set(" ".join(text).split())
    assert not {"numpy", "PIL", "rich", "jinja2", "scipy"} & set(modules.split())


def test_version(tagbox):
    assert tagbox("--version").out == f"tagbox {version('tagbox')}\n"


def test_annotate_says_what_it_understood_and_what_it_left_out(tagbox):
    Path("photos/red/[bold]empty.jpg").touch()
    Image.fromarray(picture(50)[0]).save("photos/red/plain.png")
    before = contents(Path("photos"))
    said = tagbox("annotate photos -o out --format yolo --format crops --seed 3").out
    assert said.startswith("Found 20 images and 2 classes.")
    assert "red/[bold]empty.jpg" in said
    assert contents(Path("photos")) == before
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        *("annotations.json", "candidates.json", "summary.json", "report.html", "model.tagbox", "split.json"),
        *("yolo", "crops"),
    }
    facts = summary()
    assert (facts["version"], facts["images"], facts["settings"]["seed"]) == (2, str(Path("photos").resolve()), 3)
    assert facts["counts"]["boxes"] == box_count("out/annotations.json") == 14 < box_count("out/candidates.json")
    assert [item["image"] for item in facts["skipped"]] == ["red/[bold]empty.jpg"]
    assert facts["unresolved_images"] == [{"image": "red/plain.png", "class": "red"}]
    assert facts["doubtful_tags"] == [{"image": "red/plain.png", "class": "red", "tagged": True}]
    assert facts["classes"]["green"]["objectives"] == [3, 2, 1.8]
    assert not list(Path("out/yolo").rglob("*plain*"))


def test_the_estimate_is_the_mean_score_and_a_low_one_asks_for_boxes(tagbox, monkeypatch):
    said, found = tagbox("annotate photos -o out").out, read_boxes("out/annotations.json")
    scores = [score for image in found.images for score in image.boxes.scores[image.boxes.labels == 0]]
    estimate = summary()["classes"][found.classes[0]]["estimated_precision"]
    assert estimate == pytest.approx(sum(scores) / len(scores), abs=0.006)
    assert f"{estimate:.0%}" in said and "Draw a few boxes" in said
    monkeypatch.setattr("tagbox.runner.findings.SURE_ENOUGH", 0.5)
    assert "Draw a few boxes" not in tagbox("annotate photos -o out").out


def test_columns_are_asked_for_and_then_named(tagbox):
    rows = [f"{path.parent.name}/{path.name},{path.parent.name},shelf" for path in Path("photos").glob("*/*")]
    Path("tags.csv").write_text("\n".join(["photo,colour,place", *rows]))
    assert "--tag-column" in tagbox("annotate photos -o out --tags tags.csv", code=1).err
    said = tagbox("annotate photos -o out --tags tags.csv --image-column photo --tag-column colour").out
    assert "the images from 'photo' and the tags from 'colour'" in said


def test_output_inside_the_images_is_never_a_class(tagbox):
    for folder in ("out", "out", "second"):
        tagbox(f"annotate photos -o photos/{folder} --format crops")
        assert list(summary(f"photos/{folder}")["classes"]) == ["green", "red"]


def test_a_sample_with_a_label_and_outside_background(tagbox):
    tagbox("annotate photos/red --label box --background photos/background --sample 4 -o out")
    assert (summary()["counts"]["images"], summary()["classes"]["box"]["tagged"]) == (8, 4)
    assert "8 images" in tagbox("export out --format voc -o voc").out


def test_predict_then_export(tagbox):
    tagbox("annotate photos -o out")
    Path("new").mkdir()
    for seed, colours in enumerate([["red"], [], ["blue"]]):
        Image.fromarray(picture(90 + seed, *colours)[0]).save(f"new/{seed}.png")
    tagbox("predict out/model.tagbox new -o found")
    assert [len(image.boxes) for image in read_boxes("found").images] == [1, 0, 0]
    tagbox("export found --format cvat -o task")
    assert box_count("task") == 1
    tagbox("predict out new/0.png -o found --format coco")
    assert box_count("found/coco") == 1
    assert "would be lost" in tagbox("predict out/model.tagbox new -o out", code=1).err


@pytest.mark.parametrize("name", FORMATS)
def test_export_equals_the_format_option(tagbox, name):
    tagbox(f"annotate photos -o out --format {name}")
    for _ in range(2):
        tagbox(f"export out --format {name} -o export")
    ours, theirs = (contents(Path(folder)) for folder in (f"out/{name}", "export"))
    assert ours.keys() == theirs.keys()
    assert all(ours[file] == theirs[file] for file in ours if file.endswith((".txt", ".xml", ".png")))
    assert name == "crops" or box_count("export") == 14


def test_export_with_a_threshold(tagbox):
    tagbox("annotate photos -o out")
    for score, count in ((0.1, 26), (0.3, 14), (1, 0)):
        tagbox(f"export out --format cvat -o task --min-score {score}")
        assert box_count("task") == count


def test_export_follows_moved_images_and_leaves_out_changed_ones(tagbox):
    tagbox("annotate photos -o out")
    Path("moved").mkdir()
    for name in ("photos", "out"):
        shutil.move(name, "moved")
    shutil.copy("moved/photos/red/2.png", "moved/photos/red/1.png")
    outcome = tagbox("export moved/out --format coco -o coco")
    assert "17 images" in outcome.out
    assert "red/1.png" in outcome.err
    shutil.move("moved/photos", "elsewhere")
    assert "--images" in tagbox("export moved/out --format coco -o coco", code=1).err
    tagbox("export moved/out --format coco -o coco --images elsewhere")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("annotate missing -o out", "missing does not exist"),
        ("annotate empty -o out", "no images in"),
        ("annotate broken -o out", "No image could be read"),
        ("annotate photos -o out --method best", "Choose from accurate"),
        ("annotate photos -o out --format tf", "Choose from coco"),
        ("annotate photos -o out --boxes missing.json", "missing.json does not exist"),
        ("annotate photos -o out --tags missing.csv", "missing.csv"),
        ("annotate photos -o out --prompt red", "CLASS=TEXT"),
        ("annotate photos -o out --prompt red=ball", "reads no text"),
        ("annotate photos -o out --method accurate --prompt blue=ball", "no class"),
        ("annotate photos -o out --method accurate --prompt red=", "is empty"),
        ("annotate photos -o out --method accurate --prompt red=ball --prompt RED=dot", "two prompts"),
        ("annotate photos -o broken", "did not write it"),
        ("annotate photos -o .", "holds the input"),
        ("annotate photos -o broken/a.jpg", "is a file"),
        ("predict missing photos -o out", "no model file"),
        ("predict broken/a.jpg photos -o out", "not a tagbox model"),
        ("export photos --format yolo -o out", "no summary.json"),
        ("export photos --format yolo -o out --min-score 50", "from 0 to 1"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(tagbox, line, message):
    Path("empty").mkdir()
    Path("broken").mkdir()
    for name in "ab":
        Path(f"broken/{name}.jpg").write_text(name)
    (error,) = tagbox(line, code=1).err.splitlines()
    assert message in error
    assert {path.name for path in Path().iterdir()} == {"photos", "empty", "broken"}


def test_export_refuses_its_own_run_and_a_newer_or_damaged_one(tagbox):
    tagbox("annotate photos -o out")
    assert "would be lost" in tagbox("export out --format coco -o out", code=1).err
    for text, message in (('{"version": 99}', "newer tagbox"), ("[", "damaged")):
        Path("out/summary.json").write_text(text)
        assert message in tagbox("export out --format coco -o coco", code=1).err


def test_cache_clear_deletes_only_ours(tagbox, tmp_path):
    tagbox("annotate photos -o out")
    mine = [tmp_path / "cache" / name for name in ("features/notes.txt", "models/mine.onnx")]
    network = tmp_path / "cache" / "models" / "dinov2-0d98-v1-int8-8e6e.onnx"
    network.parent.mkdir()
    for path in (*mine, network):
        path.touch()
    assert "18 files" in tagbox("cache info").out
    tagbox("cache clear")
    assert "0 files" in tagbox("cache info").out
    assert network.exists()
    tagbox("cache clear --models")
    assert not network.exists()
    assert all(path.exists() for path in mine)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_the_time_left(monkeypatch, terminal):
    screen = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "err", Console(file=screen, force_terminal=terminal, markup=False, width=100))
    monkeypatch.setattr(console, "LOG_EVERY_SECONDS", 0)
    with console.showing_progress():
        with progress.step("Empty", 0):
            pass
        with progress.step("Describing [x]", 2000) as advance:
            advance(1500)
            with progress.step("Inner", 1):  # Opening a step redraws the bars.
                pass
    assert all(text in screen.getvalue() for text in ("Describing [x]", "1,500/2,000", "left"))
