"""Bringing another tool's boxes to our image names, sizes and classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Ints
from tagbox.core.boxes import UNIT_SIZE, UNKNOWN_SIZE, BoxedImage, Boxes, BoxSet
from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.formats.matching import match_names


class Aligned(NamedTuple):
    """Boxes in our terms, and the names of the file's images that are not ours."""

    boxes: BoxSet
    strangers: tuple[str, ...]


def align(boxes: BoxSet, sizes: Mapping[str, tuple[int, int]], classes: Sequence[str] = ()) -> Aligned:
    """Rename and rescale `boxes` to our images.

    Args:
        boxes: As read from a file.
        sizes: The upright size of each of our images, by name.
        classes: Our classes. The result's classes begin with these, matched in any case; the file's others follow.
    """
    names = match_names((image.name for image in boxes.images), list(sizes))
    merged, labels = merge_classes(classes, boxes.classes)
    images: dict[str, BoxedImage] = {}
    for image in boxes.images:
        if name := names.get(image.name):
            if name in images:
                raise InputError(f"The image '{image.name}' is listed twice with its boxes. Keep one entry for it.")
            images[name] = _moved(relabel(image, labels), name, sizes[name])
    strangers = tuple(image.name for image in boxes.images if image.name not in names)
    return Aligned(BoxSet(merged, tuple(images.values())), strangers)


def merge_classes(ours: Sequence[str], theirs: Sequence[str]) -> tuple[tuple[str, ...], Ints]:
    """All the classes, and the place among them of each of `theirs`."""
    spelled = {tag_key(name): name for name in reversed([*ours, *theirs])}
    meant = [name if name in ours else spelled[tag_key(name)] for name in theirs]
    merged = tuple(dict.fromkeys([*ours, *meant]))
    return merged, np.array([merged.index(name) for name in meant], np.int64)


def relabel(image: BoxedImage, labels: Ints) -> BoxedImage:
    """The image with each class at the place that `labels` gives it."""
    boxes, ignored = (Boxes(part.xyxy, labels[part.labels], part.scores) for part in (image.boxes, image.ignored))
    tags, corrected = (tuple(sorted(set(labels[list(part)].tolist()))) for part in (image.tags, image.corrected))
    return replace(image, boxes=boxes, ignored=ignored, tags=tags, corrected=corrected)


def _moved(image: BoxedImage, name: str, size_wh: tuple[int, int]) -> BoxedImage:
    if not len(image.boxes) and not len(image.ignored):
        return replace(image, name=name, size_wh=size_wh)
    scale = np.tile(_scale(image, size_wh), 2)
    boxes, ignored = (replace(part, xyxy=part.xyxy * scale) for part in (image.boxes, image.ignored))
    return replace(image, name=name, size_wh=size_wh, boxes=boxes, ignored=ignored)


def _scale(image: BoxedImage, size_wh: tuple[int, int]) -> tuple[float, float]:
    """A reduced copy of an image is scaled. One of another shape was turned or cut, so its boxes cannot be placed."""
    sizes = (image.size_wh, size_wh)
    if UNKNOWN_SIZE in sizes and UNIT_SIZE in sizes:
        raise InputError(f"The size of '{image.name}' is not given. Put the images beside the label files.")
    if 0 in (*image.size_wh, *size_wh):
        return 1.0, 1.0
    across, down = size_wh[0] / image.size_wh[0], size_wh[1] / image.size_wh[1]
    if UNIT_SIZE not in sizes and abs(across / down - 1) > 0.02:
        raise InputError(
            f"The boxes of '{image.name}' were drawn on {image.size_wh[0]} x {image.size_wh[1]} pixels, but the image "
            f"is {size_wh[0]} x {size_wh[1]} when upright. Draw them on the same picture, the same way up."
        )
    return across, down
