"""YOLO as Ultralytics reads it: a text file an image, with centres and sizes as shares of its sides."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import yaml

from tagbox.core.boxes import UNIT_SIZE, BoxedImage, BoxSet
from tagbox.data.decoding import open_image, reading
from tagbox.data.images import upright_size
from tagbox.data.names import split_suffix
from tagbox.data.tags import is_wrapper
from tagbox.errors import UnreadableImageError
from tagbox.formats.records import Entry, Record, assemble, enclosing, parsing, records

_YAML = (".yaml", ".yml")
_NOT_LABELS = ("classes", "readme", "license", "train", "val", "valid", "validation", "test")


def write_yolo(boxes: BoxSet, sides: Sequence[str], folder: Path) -> None:
    """Write `data.yaml` and `labels/`. `sides` holds `train` or `val` for each image."""
    for side in set(sides):
        (folder / "labels" / side).mkdir(parents=True)
    for image, side in zip(boxes.images, sides, strict=True):
        label_file = folder / "labels" / side / f"{split_suffix(image.name)[0]}.txt"
        label_file.write_text(_lines(image, boxes.classes), encoding="ascii")
    # Without `path`, the folders are found beside this file wherever it moves. Ultralytics insists on a `val`.
    val = "images/val" if "val" in sides else "images/train"
    settings = {"train": "images/train", "val": val, "names": dict(enumerate(boxes.classes))}
    (folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False), encoding="ascii")


def is_class_list(path: Path) -> bool:
    """Whether a file's name is one that YOLO tools give to their list of classes."""
    return path.name.lower() == "classes.txt" or path.suffix.lower() in (".names", *_YAML)


def read_yolo(class_list: Path, files: Sequence[Path], folder: Path) -> BoxSet:
    """Read the label files among `files`. An image without one is background; a label without one has `UNIT_SIZE`."""
    classes = _classes(class_list)
    images = {_place(file, folder): file for file in files if split_suffix(file.name)[1]}
    labels = {_place(file, folder): file for file in files if _is_label_file(file, folder)}
    places = sorted(images.keys() | labels.keys())
    repeats = Counter(map(_without_split, places))
    entries = []
    for place in places:
        stem, image = _without_split(place), images.get(place)
        entry = Entry((stem if repeats[stem] == 1 else place) + (image.suffix if image else ""), _size(image))
        if place in labels:
            entry.records = _records(labels[place], classes, entry.size_wh)
        entries.append(entry)
    with parsing(folder, "YOLO"):
        if not labels:
            raise ValueError("it has no label files")
        return assemble(entries, classes.values())


def _lines(image: BoxedImage, classes: Sequence[str]) -> str:
    lines = []
    for record in records(image, classes):
        if not record.ignored:
            low, high = np.reshape(record.xyxy, (2, 2)) / image.size_wh
            numbers = " ".join(f"{value:.8f}" for value in (*(low + high) / 2, *(high - low)))
            lines.append(f"{classes.index(record.label)} {numbers}\n")
    return "".join(lines)


def _classes(path: Path) -> dict[int, str]:
    with parsing(path, "as a list of YOLO classes"):
        text = path.read_text(encoding="utf-8-sig")
        try:
            # The base loader keeps a class such as `no` or `010` as it is written.
            listed = yaml.load(text, yaml.BaseLoader) if path.suffix.lower() in _YAML else {"names": text.splitlines()}
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error
        names = (listed or {})["names"]
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        return dict(sorted((int(number), name.strip()) for number, name in numbered if name.strip()))


def _is_label_file(file: Path, folder: Path) -> bool:
    """Lists of images and notes lie at the top; a label may have any name."""
    reserved = file.name.lower().partition(".")[0] in _NOT_LABELS
    return file.suffix.lower() == ".txt" and not is_class_list(file) and not (reserved and file.parent == folder)


def _place(file: Path, folder: Path) -> str:
    """The same for an image and its label file: the path without the suffix and without `images` or `labels`."""
    path = PurePosixPath(file.relative_to(folder).as_posix())
    return "/".join([*(part for part in path.parent.parts if part not in ("images", "labels")), path.stem])


def _without_split(place: str) -> str:
    first, _, rest = place.partition("/")
    return rest if rest and is_wrapper(first.removeprefix("obj_")) else place


def _size(image: Path | None) -> tuple[int, int]:
    if image is None:
        return UNIT_SIZE
    try:
        with reading(image) as file:
            return upright_size(open_image(file))
    except UnreadableImageError:
        return UNIT_SIZE


def _records(path: Path, classes: Mapping[int, str], size_wh: tuple[int, int]) -> list[Record]:
    """A line is a class and a box, perhaps with a score, or a class and the points of an outline."""
    found = []
    with parsing(path, "YOLO"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
            label, *values = map(float, line.split())
            if label not in classes or len(values) < 4 or max(map(abs, values)) > 1.5:
                raise ValueError(f"line {number} is not a listed class number and then x, y, width, height from 0 to 1")
            score = values.pop() if len(values) % 2 else 1.0
            points = np.reshape(values, (-1, 2)) * size_wh
            outline = [points[0] - points[1] / 2, points[0] + points[1] / 2] if len(points) == 2 else points
            found.append(Record(classes[int(label)], enclosing(outline), score))
    return found
