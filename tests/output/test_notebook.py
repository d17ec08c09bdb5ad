"""Pictures, pandas and supervision, on the colour-blob method."""

import re
from pathlib import Path

import blobs
import numpy as np
import pytest
from manual import python_blocks
from PIL import Image

from tagbox import Annotator, Dataset, InputError


@pytest.fixture
def annotator(truth):
    return Annotator("blobs").fit(Dataset.from_folder("photos"))


def test_each_box_has_its_class_name_and_its_row(annotator, truth):
    annotations = annotator.annotations_
    assert annotations["red/0.png"].class_names.tolist() == ["red", "red"]
    found = [
        (row["image"], row["class_name"], [round(row[key]) for key in ("x0", "y0", "x1", "y1")])
        for row in annotations.rows()
    ]
    assert sorted(found) == sorted((name, name.split("/")[0], box) for name in truth for box in truth[name])


def test_pandas_takes_the_rows(annotator):
    table = pytest.importorskip("pandas").DataFrame(annotator.annotations_.rows())
    assert table.groupby("class_name").size().to_dict() == {"green": 7, "red": 7}
    assert table.score.dtype == table.x0.dtype == float


@pytest.mark.parametrize("colours", [(), ("red", "green")])
def test_the_documented_lines_lead_into_supervision(annotator, colours):
    pixels, xyxy = blobs.picture(5, *colours)
    sv, names = pytest.importorskip("supervision"), {"annotations": annotator.predict(pixels)}
    exec(next(block for block in python_blocks("docs/python.md") if "supervision" in block), names)
    detections = names["detections"]
    assert dict(zip(detections["class_name"], detections.xyxy.round().tolist(), strict=True)) == dict(
        zip(colours, xyxy, strict=True)
    )
    assert (sv.LabelAnnotator().annotate(pixels.copy(), detections) != pixels).any() == bool(colours)


def test_a_picture_is_upright_and_leaves_the_image_alone(annotator):
    pixels, [(x0, y0, x1, y1)] = blobs.picture(5, "red")
    turned = Image.fromarray(pixels).transpose(Image.Transpose.ROTATE_90)
    turned.getexif()[0x0112] = 6
    before = turned.tobytes()
    drawn = np.asarray(annotator.predict(turned).picture(0, side=120))
    assert (drawn[y0:y1, x0:x1] == blobs.COLOURS["red"]).all()
    assert (drawn[y0:y1, x1] != pixels[y0:y1, x1]).any(axis=1).all()
    assert turned.tobytes() == before


def test_an_image_that_cannot_be_drawn_is_explained(annotator):
    Path("photos/broken.png").write_bytes(b"not a picture")
    annotations = annotator.predict("photos")
    Path("photos/red/1.png").unlink()
    causes = {"broken.png": dict(annotations.skipped)["broken.png"], "cat.png": "no image has", "red/1.png": "Put"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{re.escape(cause)}"):
            annotations.picture(name)
    with pytest.raises(InputError, match="side must be"):
        annotations.picture(0, side=0)
