"""An output folder of every released version must go on opening. Add an archive for a new version; never remake one.

Each holds `photos/`, from `blobs.write_photos` without the noise, and `out/` with a YOLO export. In the reviewed ones,
a person has drawn the box of green/1.png and deleted that of red/2.png.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from blobs import picture
from reviewing import image_in, summary, taught

from tagbox import Annotator


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("output-*.zip")), ids=lambda path: path.stem)
def reviewed(request, blob_method):
    shutil.unpack_archive(request.param)
    return "reviewed" in request.param.stem


@pytest.fixture
def margin(reviewed):
    return (0.3721 + 2 * reviewed) * np.array([-1, -1, 1, 1])


def test_it_exports_with_the_images_that_moved_with_it(tagbox, reviewed, margin):
    assert f"{9 if reviewed else 6} images" in tagbox("export out --format cvat -o task").out
    np.testing.assert_allclose(image_in("task", "red/1.png").boxes.xyxy, picture(1, "red")[1] + margin, atol=0.01)
    assert image_in("task", "green/1.png").corrected == (0,) * reviewed


def test_it_still_notices_a_changed_image(tagbox):
    shutil.copy("photos/red/0.png", "photos/red/1.png")
    assert "red/1.png" in tagbox("export out --format coco -o coco").err


def test_its_model_predicts(margin):
    pixels, expected = picture(77, "green")
    annotator = Annotator.load("out")
    boxes, none = annotator.predict([pixels, picture(78)[0]])
    assert ([annotator.classes_[label] for label in boxes.labels], len(none)) == (["green"], 0)
    np.testing.assert_allclose(boxes.xyxy, expected + margin)


def test_a_rerun_knows_its_boxes_and_keeps_its_corrections_export_and_split(tagbox, reviewed):
    sides = sorted(Path("out/yolo/images").glob("*/*"))
    document = json.loads(Path("out/annotations.json").read_text())
    document["annotations"][0]["bbox"][2] += 1
    Path("corrected.json").write_text(json.dumps(document))
    assert "added 1 correction" in tagbox("annotate photos -o out --boxes corrected.json --seed 5").out
    tagbox("annotate photos -o out")
    assert taught().keys() == {"green/0.png", *["green/1.png"] * reviewed}
    assert summary()["removed_tags"] == [{"image": "red/2.png", "class": "red"}] * reviewed
    assert (image_in("out", "green/1.png").boxes.xyxy.tolist() == [[10, 11, 50, 61]]) == reviewed
    assert sorted(Path("out/yolo/images").glob("*/*")) == sides
