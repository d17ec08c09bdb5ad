"""Exports over the life of a folder: what they hold, their class ids and their split."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from app_fixtures import contents
from blobs import SIZE_WH, picture
from PIL import Image
from reviewing import drawn, image_in, review, summary

from tagbox import Annotator, BoxedImage, BoxSet, Dataset, InputError, read_boxes

pytestmark = pytest.mark.usefixtures("truth")


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def sides(folder="out/yolo"):
    return {path.stem: path.parent.name for path in Path(folder).glob("labels/*/*.txt")}


def left_out(folder):
    return {item["image"]: item["cause"] for item in json.loads(Path(folder, "left-out.json").read_bytes())}


def test_a_rerun_updates_the_exports_and_keeps_class_ids_and_sides(tagbox):
    tagbox("annotate photos -o out --format yolo")
    tagbox("export out --format cvat -o out/task --min-score 0.1")
    before = sides()
    for number in range(5):
        save(f"photos/blue/{number}.png", picture(70 + number, "blue")[0])
    shutil.rmtree("photos/green")
    tagbox("annotate photos -o out --seed 1")
    assert yaml.safe_load(Path("out/yolo/data.yaml").read_text())["names"] == {0: "green", 1: "red", 2: "blue"}
    assert Annotator.load("out").classes_ == read_boxes("out").classes == ("green", "red", "blue")
    assert {name: side for name, side in before.items() if "green" not in name}.items() < sides().items()
    assert [side for name, side in sides().items() if "blue" in name].count("val") == 1
    assert len(image_in("out/task", "blue/0.png").boxes) == 2


def test_a_share_that_cannot_be_met_is_explained(tagbox):
    tagbox("annotate photos -o out")
    assert not tagbox("export out --format yolo -o first --val 0.5").err
    assert "keep the side that they had" in tagbox("export out --format yolo -o second --val 0.1").err
    assert sides("first") == sides("second")
    assert list(sides("first").values()).count("val") == 9


def test_a_preview_never_replaces_a_full_run(tagbox):
    tagbox("annotate photos -o out --sample 3")
    tagbox("annotate photos -o out")
    before = contents(Path("out"))
    assert "holds a full run" in tagbox("annotate photos -o out --sample 3", code=1).err
    with pytest.raises(InputError, match="holds a full run"):
        Annotator("blobs").fit(Dataset.from_folder("photos").sample(3)).annotations_.save("out")
    assert contents(Path("out")) == before


def test_trainers_get_only_complete_images_and_reviewers_all(tagbox):
    save("photos/red/plain.png", picture(50)[0])
    tagbox("annotate photos -o out")
    least = image_in("out", "red/0.png").boxes.scores.mean()
    for name in ("coco", "yolo", "voc", "cvat", "label-studio"):
        said = tagbox(f"export out --format {name} -o {name} --min-score {least}")
        count = len(read_boxes(name).images)
        if name in ("cvat", "label-studio"):
            assert count == 19
            continue
        assert count + len(causes := left_out(name)) == 19
        assert f"Left {len(causes)} of 19" in said.err
        assert "scores below" in causes["red/0.png"]
        assert "has no box" in causes["red/plain.png"]
    tagbox(f"export out --format coco -o all --min-score {least} --keep-incomplete")
    assert len(image_in("all", "red/0.png").boxes) == 1


def test_a_likely_further_object_keeps_an_image_out_until_it_is_reviewed(monkeypatch):
    monkeypatch.setattr("tagbox.runner.completeness.LIKELY", 0.15)
    annotator = Annotator("blobs").fit(Dataset.from_folder("photos"))
    with pytest.raises(InputError, match=r"would be empty.*further 'green'"):
        annotator.annotations_.export("yolo", "yolo")
    assert not Path("yolo").exists()
    annotator.refit(BoxSet(("green", "red"), (BoxedImage("red/1.png", SIZE_WH, drawn("red", [1, 2, 30, 40])),)))
    assert len(annotator.annotations_.export("yolo", "yolo")) == 11
    assert "red__1" in sides("yolo")


def test_a_prediction_that_is_not_clearly_clean_is_not_exported_as_clean(tagbox):
    for number in range(3):  # Specks among the negatives lift the threshold above the smaller objects.
        pixels = picture(40 + number)[0]
        pixels[5:35, 5:30] = 230, 20, 20
        save(f"photos/background/speck{number}.png", pixels)
    tagbox("annotate photos -o out")
    for name, (height, width) in {"clean": (0, 0), "faint": (27, 26), "plain": (45, 40)}.items():
        pixels = picture(90)[0]
        pixels[10 : 10 + height, 10 : 10 + width] = 230, 20, 20
        save(f"new/{name}.png", pixels)
    tagbox("predict out new -o found --format yolo --format cvat")
    assert left_out("found/yolo") == {"faint.png": "'red' is neither clearly present nor clearly absent"}
    assert (sides("found/yolo").keys(), len(read_boxes("found/cvat").images)) == ({"clean", "plain"}, 3)
    assert "Exported 2 images" in tagbox("export found --format yolo -o dataset --min-score 0.5").out


def test_an_empty_export_is_an_error_and_a_kept_one_is_emptied(tagbox):
    tagbox("annotate photos -o out --format cvat")
    assert "would be empty" in tagbox("export out --format crops -o crops --min-score 1", code=1).err
    assert "least score" in tagbox("export out --format yolo -o yolo --min-score 50", code=1).err
    assert "share" in tagbox("export out --format yolo -o yolo --val 20", code=1).err
    review("out/cvat", "cvat", {"red/1.png": drawn("red", [1, 2, 30, 40])}, "task")
    tagbox("annotate photos -o out --boxes task")
    tagbox("export out --format crops -o out/crops --min-score 1")
    tagbox("withdraw out red/1.png")
    assert "is now empty" in tagbox("annotate photos -o out").err
    assert (summary()["counts"]["reviewed"], list(Path("out/crops").rglob("*.png"))) == (0, [])
