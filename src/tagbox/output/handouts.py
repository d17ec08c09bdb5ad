"""The boxes that an output folder has handed out, so that what a review tool hands back can be compared with them."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.output.lasting import HANDOUTS, locked, write_durably
from tagbox.output.old_folders import handouts_of_version_1
from tagbox.runner.findings import Findings

ScoredRows = list[list[float]]
"""Boxes as `xyxy` and a score."""


class HandedImage(NamedTuple):
    """An image's boxes, and the classes among them that were a person's. Classes go by their `tag_key`."""

    digest: str
    size_wh: tuple[int, int]
    boxes: dict[str, ScoredRows]
    corrected: tuple[str, ...] = ()


class Handout(msgspec.Struct, frozen=True):
    """The boxes of a run or export, by image name; or those of a review task as it stood when it was imported.

    Attributes:
        id: Follows from the content. A task has the id of what it was made from, or none if it was drawn afresh.
        batch: For a task, a digest of the file that it came in.
    """

    id: str
    classes: tuple[str, ...]
    images: dict[str, HandedImage]
    batch: str = ""

    @classmethod
    def of(cls, findings: Findings) -> Handout:
        """The kept boxes."""
        classes = tuple(item.name for item in findings.classes)
        keys, images = list(map(tag_key, classes)), {}
        for image in findings.images:
            found, boxes = image.boxes, dict[str, ScoredRows]()
            rows = np.column_stack([found.xyxy, found.scores]).round(6).tolist()
            for label, row in sorted(zip(found.labels.tolist(), rows, strict=True)):
                boxes.setdefault(keys[label], []).append(row)
            corrected = tuple(keys[label] for label in image.corrected)
            images[image.source.name] = HandedImage(image.digest, image.size_wh, boxes, corrected)
        return cls(short_digest([classes, images]), classes, images)

    @property
    def name(self) -> str:
        """Tells it from every other."""
        return f"{self.id}_{self.batch}"


def short_digest(content: object) -> str:
    """A name for plain data, which may hold numpy's arrays."""
    return hashlib.sha256(msgspec.json.encode(content, enc_hook=lambda array: array.tolist())).hexdigest()[:16]


def read_handouts(folder: Path) -> list[Handout]:
    """All that the folder has, oldest first."""
    return [*map(_read, _paths(folder))] or _of_version_1(folder)


def add_handouts(folder: Path, handouts: Iterable[Handout]) -> None:
    """Store those that the folder lacks, a file each."""
    with locked(folder):
        known = {path.name.removesuffix(".json.gz").partition("-")[2] for path in _paths(folder)}
        for handout in [*([] if known else _of_version_1(folder)), *handouts]:
            if handout.name not in known:
                known.add(handout.name)
                content = gzip.compress(msgspec.json.encode(handout), 1, mtime=0)
                write_durably(folder / HANDOUTS / f"{len(known):06}-{handout.name}.json.gz", content)


def _paths(folder: Path) -> list[Path]:
    return sorted((folder / HANDOUTS).glob("[0-9]*.json.gz"))


def _of_version_1(folder: Path) -> list[Handout]:
    return [msgspec.convert(fields, Handout) for fields in handouts_of_version_1(folder)]


def _read(path: Path) -> Handout:
    try:
        return msgspec.json.decode(gzip.decompress(path.read_bytes()), type=Handout)
    except ValueError, EOFError, gzip.BadGzipFile, zlib.error:
        raise InputError(f"{path} is damaged. Restore it from a copy, or delete it.") from None
