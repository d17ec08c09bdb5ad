"""YOLO as Ultralytics reads it: a text file an image, with centres and sizes as shares of its sides."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from tagbox.core.boxes import UNIT_SIZE, BoxedImage, BoxSet
from tagbox.data.images import upright_size
from tagbox.data.suffixes import split_suffix
from tagbox.errors import UnreadableImageError
from tagbox.formats.layout import pair_files
from tagbox.formats.records import Entry, Record, assemble, enclosing, parsing, records

_YAML = (".yaml", ".yml")
_CLASS_LIST = re.compile(r".*\.(names|labels|ya?ml)|(\w*classes|class_?(names|list)|labels|names)\.txt", re.IGNORECASE)
_NAMES_KEY = re.compile(rb"""(^|[{,\xbf])\s*["']?names["']? *:""", re.MULTILINE)
_BOX_LINE = re.compile(rb"\s*[^\s,;]+([ \t,;]+[-+]?\.?\d[\d.e+-]*){4}(?![^\s,;])", re.IGNORECASE)
_NUMBERS = re.compile(rb"[\d\s.,+-]*")


class _Schema(NamedTuple):
    """The classes by number, and how many values of a line are keypoints."""

    classes: dict[int, str]
    keypoint_values: int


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


def names_a_class_list(path: Path) -> bool:
    """Whether a file's name is one that YOLO tools give to their list of classes."""
    return bool(_CLASS_LIST.fullmatch(path.name))


def class_lists(files: Sequence[Path]) -> list[Path]:
    """The lists of classes, the highest and most usual first. A YAML file without `names` holds other settings."""
    named = {file: _content(file) for file in files if names_a_class_list(file)}
    lists = [
        file
        for file, content in named.items()
        if (_NAMES_KEY.search(content) if file.suffix.lower() in _YAML else not _BOX_LINE.match(content))
    ]
    usual = {"data": 0, "classes": 1}
    return sorted(lists, key=lambda file: (len(file.parts), usual.get(file.stem.lower(), 2)))


def label_files(files: Sequence[Path]) -> list[Path]:
    """The text files that begin with a box, and those among them that are empty or damaged. Others are notes."""
    texts = {file: _content(file) for file in files if file.suffix.lower() == ".txt"}
    shaped = {file: match[0] for file, content in texts.items() if (match := _BOX_LINE.match(content))}
    labels = {file for file, line in shaped.items() if b"." in line} or set(
        shaped
    )  # A list of anchors has no fraction.
    folders = {file.parent for file in labels}
    unlabelled = {file.stem for file in files if split_suffix(file.name)[1]} - {file.stem for file in labels}
    for file, content in texts.items():
        among_labels = file.parent in folders or "labels" in file.parent.parts[-2:]
        clues = among_labels, file.stem in unlabelled, file in shaped or bool(_NUMBERS.fullmatch(content))
        if sum(clues) > 1 and not names_a_class_list(file):
            labels.add(file)
    return sorted(labels)


def read_yolo(lists: Sequence[Path], labels: Sequence[Path], files: Sequence[Path], folder: Path) -> BoxSet:
    """Read label files, each by the first list of classes above it, or else the first of all.

    An image among `files` without a label file is background. A label file without an image has `UNIT_SIZE`.
    """
    schema = cache(_schema)
    declared, entries = schema(lists[0]).classes.values(), []
    for name, image, label in pair_files(labels, files, folder):
        entries.append(entry := Entry(name, _size(image)))
        if label:
            above = next((path for path in lists if label.is_relative_to(path.parent)), lists[0])
            entry.records = _records(label, schema(above), entry.size_wh)
    with parsing(folder, "YOLO"):
        if not labels:
            raise ValueError("it has no label files")
        return assemble(entries, declared)


def _lines(image: BoxedImage, classes: Sequence[str]) -> str:
    lines = []
    for record in records(image, classes):
        if not record.ignored:
            low, high = np.reshape(record.xyxy, (2, 2)) / image.size_wh
            numbers = " ".join(f"{value:.8f}" for value in (*(low + high) / 2, *(high - low)))
            lines.append(f"{classes.index(record.label)} {numbers}\n")
    return "".join(lines)


def _content(path: Path) -> bytes:
    with parsing(path, "YOLO"), path.open("rb") as file:
        return file.read(2**20)


def _schema(path: Path) -> _Schema:
    with parsing(path, "as a list of YOLO classes"):
        text = path.read_text(encoding="utf-8-sig")
        try:
            # The base loader keeps a class such as `no` or `010` as it is written.
            listed = yaml.load(text, yaml.BaseLoader) if path.suffix.lower() in _YAML else {"names": text.splitlines()}
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error
        names = (listed or {})["names"]
        numbered = names.items() if isinstance(names, dict) else enumerate(names)
        classes = dict(sorted((int(number), name.strip()) for number, name in numbered if name.strip()))
        points, axes = map(int, listed.get("kpt_shape") or (0, 0))
        return _Schema(classes, points * axes)


def _size(image: Path | None) -> tuple[int, int]:
    with suppress(UnreadableImageError):
        return upright_size(image) if image else UNIT_SIZE
    return UNIT_SIZE


def _records(path: Path, schema: _Schema, size_wh: tuple[int, int]) -> list[Record]:
    """A line is a class, then a box with any keypoints or else the points of an outline, and then perhaps a score."""
    found = []
    with parsing(path, "YOLO"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        for number, line in ((number, line) for number, line in enumerate(lines, 1) if line.strip()):
            label, *values = map(float, line.split())
            del values[4 : 4 + (schema.keypoint_values or _keypoint_values(values))]
            if label not in schema.classes or len(values) < 4 or max(map(abs, values)) > 1.5:
                raise ValueError(f"line {number} is not a listed class number and then x, y, width, height from 0 to 1")
            score = values.pop() if len(values) % 2 else 1.0
            points = np.reshape(values, (-1, 2)) * size_wh
            outline = [points[0] - points[1] / 2, points[0] + points[1] / 2] if len(points) == 2 else points
            found.append(Record(schema.classes[int(label)], enclosing(outline), score))
    return found


def _keypoint_values(values: Sequence[float]) -> int:
    """Without `kpt_shape`, keypoints show by their visibility of 0, 1 or 2, in a line that can be no plain outline."""
    flags = set(values[6::3])
    is_pose = len(values) % 3 == 1 and flags <= {0, 1, 2} and (2 in flags or len(values) % 2)
    return len(values) - 4 if is_pose else 0
