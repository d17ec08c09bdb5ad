"""What the readers and writers of all formats share."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tagbox.core.boxes import UNKNOWN_SIZE, BoxedImage, Boxes, BoxSet
from tagbox.core.geometry import area, clip
from tagbox.errors import InputError


class Record(NamedTuple):
    """One box as a file states it."""

    label: str
    xyxy: Sequence[float]
    score: float = 1.0
    ignored: bool = False
    untouched: bool = False
    corrected: bool = False

    @property
    def source(self) -> str:
        """Who made it, in CVAT's words."""
        return "manual" if self.corrected else "auto"


@dataclass
class Entry:
    """One image as a file states it."""

    name: str
    size_wh: tuple[int, int] = UNKNOWN_SIZE
    records: list[Record] = field(default_factory=list)
    tags: Sequence[str] = ()
    draft: bool = False
    submitted: bool = False
    handout: str = ""


class Draft(BoxedImage):
    """An image that nobody has finished in a review tool, so that its boxes are only the prediction."""


def assemble(entries: Iterable[Entry], declared: Iterable[str] = ()) -> BoxSet:
    """A box set whose classes are the declared ones, in order, and then any others that are used."""
    entries = list(entries)
    used = {label for entry in entries for label in (*entry.tags, *(record.label for record in entry.records))}
    index = {label: number for number, label in enumerate(dict.fromkeys([*declared, *sorted(used)]))}
    return BoxSet(tuple(index), tuple(_image(entry, index) for entry in entries))


def records(image: BoxedImage, classes: Sequence[str]) -> Iterator[Record]:
    """An image's boxes for writing: clipped to it, and without those that lie wholly outside."""
    for boxes, ignored in ((image.boxes, False), (image.ignored, True)):
        if len(boxes):
            xyxy = boxes.xyxy if image.size_wh == UNKNOWN_SIZE else clip(boxes.xyxy, image.size_wh)
            rows = zip(boxes.labels.tolist(), xyxy.tolist(), boxes.scores.tolist(), area(xyxy) > 0, strict=True)
            for label, box, score, seen in rows:
                if seen:
                    yield Record(classes[label], box, score, ignored, corrected=label in image.corrected)


def missing_tags(image: BoxedImage, classes: Sequence[str]) -> list[str]:
    """The tags of an image for which it has no box."""
    return sorted({classes[tag] for tag in image.tags} - {record.label for record in records(image, classes)})


def enclosing(points: Any, degrees: float = 0.0, pivot: Any = None) -> list[float]:
    """The upright box round points that are first turned clockwise about `pivot`, by default their centre."""
    xy = np.asarray(points, float).reshape(-1, 2)
    if degrees:
        centre = xy.mean(0) if pivot is None else np.asarray(pivot)
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        xy = (xy - centre) @ np.array([[cos, sin], [-sin, cos]]) + centre
    return [*xy.min(0).tolist(), *xy.max(0).tolist()]


def corners(x0: float, y0: float, x1: float, y1: float) -> list[tuple[float, float]]:
    """The four corners of a box."""
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a malformed file raises in the block into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or path}: {error.strerror}.") from error
    except (LookupError, TypeError, ValueError, AttributeError, SyntaxError, ArithmeticError, RecursionError) as error:
        if isinstance(error, InputError) and str(path) in str(error):
            raise
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is not valid {kind}: {cause}. Export it again.") from error


def load_json(path: Path) -> Any:
    """The content of a JSON file."""
    with parsing(path, "JSON"):
        return json.loads(path.read_bytes())


def _image(entry: Entry, index: dict[str, int]) -> BoxedImage:
    """A box of no width or no height holds no object: tools leave one after a click, or in place of a deleted box."""
    drawn = [
        record for record in entry.records if record.xyxy[0] != record.xyxy[2] and record.xyxy[1] != record.xyxy[3]
    ]
    plain = [record for record in drawn if not record.ignored]
    ignored = [record for record in drawn if record.ignored]
    tags = tuple(sorted({index[tag] for tag in entry.tags} | {index[record.label] for record in drawn}))
    untouched = tuple(row for row, record in enumerate(plain) if record.untouched)
    corrected = tuple(sorted({index[record.label] for record in plain if record.corrected}))
    try:
        boxes = _boxes(plain, index), _boxes(ignored, index)
    except InputError as error:
        raise ValueError(f"a box of {entry.name} has a negative size or is not four numbers") from error
    marks = untouched, corrected, entry.submitted, entry.handout
    return (Draft if entry.draft else BoxedImage)(entry.name, entry.size_wh, boxes[0], tags, boxes[1], *marks)


def _boxes(rows: list[Record], index: dict[str, int]) -> Boxes:
    if not rows:
        return _NO_BOXES
    xyxy, labels, scores = zip(*((row.xyxy, index[row.label], row.score) for row in rows), strict=True)
    return Boxes(np.array(xyxy), np.array(labels), np.array(scores))


_NO_BOXES = Boxes()
