"""A small set with every awkward kind of file and name, exported once in each format."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.images import ImageSource
from tagbox.formats import FORMATS, write_format
from tagbox.formats.writing import FOR_TRAINING

CLASSES = ("no", "R&D <é> 猫")
NAMES = [
    "a/0.jpg",
    "b/0.jpg",
    "0.jpg",
    "0.png",
    "UPPER.JPG",
    "药品/图 1.jpg",
    "décran a+b & <i> 100% #1.jpeg",
    "train/images/1.jpg",
    "../outside/0.jpg",
    "turned.jpg",
    "deep.tif",
    "really_png.jpg",
    "in memory",
]


@dataclass
class Exports:
    boxes: BoxSet
    sources: dict[str, ImageSource]
    folder: Path

    def white_box(self, rgb):
        """The corners of the one white rectangle that each picture holds."""
        rows, columns = np.nonzero(np.atleast_3d(rgb).min(2) > 190)
        return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def picture(number):
    ground = np.random.default_rng(number).integers(0, 120, (4, 6, 3), np.uint8)
    rgb = np.array(Image.fromarray(ground).resize((96, 64)))
    xyxy = [3 + 5 * number, 2 + 7 * (number % 6), 18 + 5 * number, 20 + 7 * (number % 6)]
    rgb[xyxy[1] : xyxy[3], xyxy[0] : xyxy[2]] = 255
    return Image.fromarray(rgb), xyxy


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.stem == "turned":
        exif = Image.Exif()
        exif[0x0112] = 6
        image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif, quality=98)
    elif path.stem == "deep":
        Image.fromarray(np.asarray(image.convert("L"), np.uint16) * 257).save(path)
    else:
        image.save(path, "PNG" if path.stem == "really_png" else None, quality=98)
    return path


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    images, sources = [], {}
    for number, name in enumerate([*NAMES, "background.jpg", "unresolved.jpg"]):
        image, xyxy = picture(number)
        sources[name] = ImageSource(name, image if name == "in memory" else save(image, folder / "photos" / name))
        boxes = Boxes([xyxy], [number % 2], [0.5 + number / 100]) if name in NAMES else Boxes()
        images.append(BoxedImage(name, image.size, boxes, () if name == "background.jpg" else (number % 2,)))
    boxes = BoxSet(CLASSES, tuple(images))
    for name in FORMATS:
        left_out = ["unresolved.jpg"] * (name in FOR_TRAINING)
        write_format(name, boxes, sources, folder / name, val=NAMES[::4], left_out=left_out)
    return Exports(boxes, sources, folder)
