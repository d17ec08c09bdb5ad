"""An output folder of every released version must go on opening. Add an archive for a new version; never remake one.

Each holds `photos/`, from `blobs.write_photos(count=2)` without the noise, and `out/` with a YOLO export.
"""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from blobs import picture

from tagbox import Annotator, read_boxes
from tagbox.output.history import recall

MARGIN = 0.3721 * np.array([-1, -1, 1, 1])


@pytest.fixture(autouse=True, params=sorted(Path(__file__).parent.glob("output-*.zip")), ids=lambda path: path.stem)
def _unpacked(request, blob_method):
    shutil.unpack_archive(request.param)


def test_it_exports_with_the_images_that_moved_with_it(tagbox):
    assert tagbox("export out --format coco -o coco").err == ""
    boxes = read_boxes("coco")
    image = next(image for image in boxes.images if image.name == "red/1.png")
    assert (len(boxes.images), boxes.classes[image.boxes.labels[0]]) == (6, "red")
    np.testing.assert_allclose(image.boxes.xyxy, picture(1, "red")[1] + MARGIN)


def test_it_still_notices_a_changed_image(tagbox):
    shutil.copy("photos/red/0.png", "photos/red/1.png")
    assert "red/1.png" in tagbox("export out --format coco -o coco").err


def test_its_model_predicts():
    pixels, expected = picture(77, "green")
    annotator = Annotator.load("out")
    boxes, none = annotator.predict([pixels, picture(78)[0]])
    assert ([annotator.classes_[label] for label in boxes.labels], len(none)) == (["green"], 0)
    np.testing.assert_allclose(boxes.xyxy, expected + MARGIN)


def test_a_rerun_replaces_it_and_knows_its_boxes(tagbox):
    assert recall({hashlib.sha256(Path("photos/red/1.png").read_bytes()).hexdigest()}, [Path("out")])
    document = json.loads(Path("out/annotations.json").read_text())
    document["annotations"][0]["bbox"][2] += 3
    Path("corrected.json").write_text(json.dumps(document))
    assert "your own boxes in 1 image" in tagbox("annotate photos -o out --boxes corrected.json").out
    assert not Path("out/yolo").exists()
