"""Each box as a picture of its own, in a folder for its class."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.data.images import ImageSource
from tagbox.data.names import export_names
from tagbox.data.suffixes import split_suffix
from tagbox.formats.copies import Sources, each_image, full_pixels, save_pixels
from tagbox.formats.records import records


def write_crops(boxes: BoxSet, sources: Sources, folder: Path) -> None:
    """Write `CLASS/IMAGE_N.jpg` at full resolution, and `crops.json`, which says where each came from."""
    names = export_names((image.name for image in boxes.images), flat=True)
    folders = _class_folders(boxes.classes)

    def cut(image: BoxedImage, source: ImageSource) -> list[dict[str, object]]:
        rgb, (stem, suffix) = full_pixels(image, source), split_suffix(names[image.name])
        listing: list[dict[str, object]] = []
        for number, record in enumerate(records(image, boxes.classes), 1):
            label, xyxy, score, *_ = record
            file = f"{folders[label]}/{stem}_{number}{'.jpg' if suffix in ('.jpg', '.jpeg') else '.png'}"
            (folder / folders[label]).mkdir(exist_ok=True)
            rows, columns = (slice(math.floor(xyxy[axis]), math.ceil(xyxy[axis + 2])) for axis in (1, 0))
            save_pixels(rgb[rows, columns], folder / file)
            box = {"label": label, "xyxy": xyxy, "score": score, "source": record.source}
            listing.append({"file": file, "image": image.name, **box})
        return listing

    listings = each_image(cut, [image for image in boxes.images if len(image.boxes)], sources, "Cutting crops")
    index = {"version": 1, "crops": [crop for listing in listings for crop in listing]}
    (folder / "crops.json").write_text(json.dumps(index), encoding="ascii")


def _class_folders(classes: tuple[str, ...]) -> Mapping[str, str]:
    """A safe and distinct name for each class, by the rules for an image of that name."""
    files = export_names((f"{name}.png" for name in classes), flat=True)
    return {name: files[f"{name}.png"].removesuffix(".png") for name in classes}
