"""Writing a folder that another tool can use as it is: annotations and a copy of each image."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.data.images import Skipped, read_image
from tagbox.data.names import export_names
from tagbox.errors import InputError
from tagbox.formats.coco import write_coco
from tagbox.formats.copies import Sources, copy_images, each_image
from tagbox.formats.crops import write_crops
from tagbox.formats.cvat import write_cvat
from tagbox.formats.label_studio import write_label_studio
from tagbox.formats.records import missing_tags, records
from tagbox.formats.split import validation_mask
from tagbox.formats.voc import write_voc
from tagbox.formats.yolo import write_yolo

FORMATS = ("coco", "yolo", "voc", "cvat", "label-studio", "crops")

_NESTED_WRITERS: dict[str, Callable[[BoxSet, Path], None]] = {
    "coco": lambda boxes, folder: write_coco(boxes, folder / "annotations.json"),
    "cvat": write_cvat,
    "label-studio": write_label_studio,
}

logger = logging.getLogger(__name__)


def write_format(
    name: str, boxes: BoxSet, sources: Sources, folder: Path, *, val: float = 0.2, seed: int = 0
) -> tuple[Skipped, ...]:
    """Write one of `FORMATS` into a new or empty folder.

    Args:
        name: The format.
        boxes: Every image, with its tags.
        sources: The images by name.
        folder: Where to write.
        val: The share of images for validation, in YOLO and VOC.
        seed: The seed of that split.

    Returns:
        The tagged images that were left out, since a trainer would take them for background.
    """
    if name not in FORMATS:
        raise InputError(f"There is no format '{name}'. Choose from {', '.join(FORMATS)}.")
    if not 0 <= val < 1:
        raise InputError(f"The validation share must be at least 0 and below 1, such as 0.2; not {val}.")
    folder.mkdir(parents=True, exist_ok=True)
    if name == "crops":
        write_crops(boxes, sources, folder)
        return ()
    names = export_names((image.name for image in boxes.images), flat=name not in _NESTED_WRITERS)
    causes = {image.name: cause for image in boxes.images if (cause := _unfit(name, image, boxes.classes))}
    images = tuple(image for image in boxes.images if image.name not in causes)
    renamed = BoxSet(boxes.classes, tuple(replace(image, name=names[image.name]) for image in images))
    homes = _write_annotations(name, renamed, folder, lambda: _split(BoxSet(boxes.classes, images), sources, val, seed))
    copy_images(images, sources, {one.name: home / names[one.name] for one, home in zip(images, homes, strict=True)})
    return tuple(map(Skipped._make, causes.items()))


def _write_annotations(name: str, boxes: BoxSet, folder: Path, split: Callable[[], list[bool]]) -> Sequence[Path]:
    """Returns the folder in which the format expects each image."""
    if name == "yolo":
        sides = ["val" if held else "train" for held in split()]
        write_yolo(boxes, sides, folder)
        return [folder / "images" / side for side in sides]
    if name == "voc":
        write_voc(boxes, split(), folder)
    else:
        _NESTED_WRITERS[name](boxes, folder)
    return [folder / ("JPEGImages" if name == "voc" else "images")] * len(boxes.images)


def _unfit(name: str, image: BoxedImage, classes: Sequence[str]) -> str | None:
    """Why a training format must not hold the image. A reviewer needs to see it."""
    missing = missing_tags(image, classes)
    if missing and (name == "yolo" or (name in ("coco", "voc") and not any(records(image, classes)))):
        return f"tagged {', '.join(map(repr, missing))}, but without a box for that"
    return None


def _split(boxes: BoxSet, sources: Sources, val: float, seed: int) -> list[bool]:
    from tagbox.data.lookalikes import SKETCH_SIDE, lookalike_groups, sketch  # scipy is slow to import.

    if not val or not boxes.images:
        return [False] * len(boxes.images)
    sketches = each_image(
        lambda _, source: sketch(read_image(source, SKETCH_SIDE).rgb), boxes.images, sources, "Finding near-duplicates"
    )
    shows = np.array([np.bincount(image.boxes.labels, minlength=len(boxes.classes)) > 0 for image in boxes.images])
    held = validation_mask(shows, lookalike_groups(np.array(sketches)), val, seed)
    if not shows[held].any():
        logger.warning("Too few distinct images have boxes to spare any for validation, so all are for training.")
        held[:] = False
    return list(held.tolist())
