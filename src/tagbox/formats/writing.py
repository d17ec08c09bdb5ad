"""Writing a folder that another tool can use as it is: annotations and a copy of each image."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from tagbox.core.boxes import BoxSet
from tagbox.data.names import export_names
from tagbox.errors import InputError
from tagbox.formats.coco import write_coco
from tagbox.formats.copies import Sources, copy_images
from tagbox.formats.crops import write_crops
from tagbox.formats.cvat import write_cvat
from tagbox.formats.label_studio import write_label_studio
from tagbox.formats.voc import write_voc
from tagbox.formats.yolo import write_yolo

FORMATS = ("coco", "yolo", "voc", "cvat", "label-studio", "crops")
FOR_TRAINING = ("coco", "yolo", "voc")
"""A trainer takes whatever has no box for background."""
WITH_SPLIT = ("yolo", "voc")

_NESTED_WRITERS: dict[str, Callable[[BoxSet, Path], None]] = {
    "coco": lambda boxes, folder: write_coco(boxes, folder / "annotations.json"),
    "cvat": write_cvat,
    "label-studio": write_label_studio,
}


def check_format(name: str) -> None:
    """Refuse a name that is not one of `FORMATS`."""
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}. Choose from {', '.join(FORMATS)}.")


def write_format(
    name: str,
    boxes: BoxSet,
    sources: Sources,
    folder: Path,
    *,
    val: Collection[str] = (),
    left_out: Collection[str] = (),
) -> None:
    """Write one of `FORMATS` into a new or empty folder.

    Args:
        name: The format.
        boxes: Every image, with its tags.
        sources: The images by name.
        folder: Where to write.
        val: The names of the validation images, for YOLO and VOC.
        left_out: The names of images not to write. The others are named as if these were there.
    """
    check_format(name)
    folder.mkdir(parents=True, exist_ok=True)
    if name == "crops":
        write_crops(boxes, sources, folder)
        return
    names = export_names((image.name for image in boxes.images), flat=name not in _NESTED_WRITERS)
    images = tuple(image for image in boxes.images if image.name not in left_out)
    renamed = BoxSet(boxes.classes, tuple(replace(image, name=names[image.name]) for image in images))
    homes = _write_annotations(name, renamed, folder, [image.name in val for image in images])
    copy_images(images, sources, {one.name: home / names[one.name] for one, home in zip(images, homes, strict=True)})


def _write_annotations(name: str, boxes: BoxSet, folder: Path, in_val: Sequence[bool]) -> Sequence[Path]:
    """Returns the folder in which the format expects each image."""
    if name == "yolo":
        sides = ["val" if held else "train" for held in in_val]
        write_yolo(boxes, sides, folder)
        return [folder / "images" / side for side in sides]
    if name == "voc":
        write_voc(boxes, in_val, folder)
    else:
        _NESTED_WRITERS[name](boxes, folder)
    return [folder / ("JPEGImages" if name == "voc" else "images")] * len(boxes.images)
