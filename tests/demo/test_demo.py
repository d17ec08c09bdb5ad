"""The demo's generated set and its command."""

from pathlib import Path

import numpy as np
import skimage.data
from app_fixtures import contents
from PIL import Image
from reviewing import image_in

from tagbox import Boxes, Review, evaluate
from tagbox.demo.scenes import PHOTOGRAPHS, write_scenes


def test_the_photographs_are_in_the_wheel():
    assert set(PHOTOGRAPHS) <= {path.stem for path in Path(skimage.data.__file__).parent.iterdir()}


def test_the_true_boxes_hold_the_emblem(tmp_path):
    truth = write_scenes(tmp_path, tagged=7, background=2)
    assert [len(image.boxes) for image in truth.images] == [1, 1, 1, 1, 2, 1, 1, 0, 0]
    for image in truth.images:
        red, green, blue = np.asarray(Image.open(tmp_path / image.name), int).transpose(2, 0, 1)
        teal = (red < 25) & (green > 90) & (abs(green - blue) < 40)
        inside = [teal[y0:y1, x0:x1] for x0, y0, x1, y1 in image.boxes.xyxy.astype(int)]
        assert all(part.mean() > 0.12 for part in inside)
        assert teal.sum() - sum(part.sum() for part in inside) < 200


def test_the_command_says_what_it_is_and_leaves_a_usable_folder(tagbox):
    said = tagbox("demo").out
    assert "generated" in said
    assert str(Path("tagbox-demo/report.html")) in said
    assert said.endswith("tagbox review tagbox-demo\n")
    assert f"F1 {evaluate('tagbox-demo', 'tagbox-demo/truth.json').mean.f1:.0%}" in said
    photos, review = contents(Path("tagbox-demo/photos")), Review("tagbox-demo")
    review.submit(name := review.next(), Boxes([[1, 2, 30, 40]], [0], [1]))
    review.save()
    assert image_in("tagbox-demo", name).boxes.xyxy.tolist() == [[1, 2, 30, 40]]
    assert contents(Path("tagbox-demo/photos")) == photos
    assert "CC0" in Path("tagbox-demo/CREDITS.txt").read_text()
    assert "40 images" in tagbox("export tagbox-demo --format cvat -o task").out
