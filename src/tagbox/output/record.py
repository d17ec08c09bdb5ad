"""`corrections.jsonl`: all that people have said of an output folder's images, a line an act. It only grows."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.output.lasting import RECORD, locked, sync, write_durably
from tagbox.output.old_folders import acts_of_version_1

VERSION = 1

Rows = list[tuple[float, float, float, float]]
"""Boxes as `xyxy` in pixels of the upright original."""
Key = tuple[str, str]
"""An image's digest, and the `tag_key` of a class."""
WHOLE, ONE_CLASS = "review", "grid"
"""The source of an act of the review page, by what the person looked at."""


class Act(msgspec.Struct, frozen=True, kw_only=True, rename={"digest": "sha256", "size_wh": "size"}):
    """What a person said of one image at one time. For each class that it names, it replaces what was said before.

    Attributes:
        image: The image's name at the time. Only `digest` identifies it.
        boxes: By class name, all its objects. No rows declares the class absent, and None withdraws the correction.
        confirmed: The classes whose boxes were tagbox's and were accepted as they stood.
        source: The file that it was imported from, or the command that made it.
        notes: Any further JSON, which is kept as it is.
    """

    image: str
    boxes: dict[str, Rows | None]
    confirmed: tuple[str, ...] = ()
    source: str = ""
    time: str = msgspec.field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    size_wh: tuple[int, int]
    digest: str
    notes: dict[str, Any] = {}
    version: int = VERSION

    def __post_init__(self) -> None:
        if self.version > VERSION:
            raise InputError("it was written by a newer tagbox")
        for x0, y0, x1, y1 in (row for rows in self.boxes.values() for row in rows or ()):
            if not (0 <= x0 < x1 <= self.size_wh[0] and 0 <= y0 < y1 <= self.size_wh[1]):
                raise InputError(f"the box {[x0, y0, x1, y1]} is empty or does not lie within {self.image}")


class Correction(NamedTuple):
    """All the objects of one class in one image, and the act that said so."""

    name: str
    rows: Rows
    act: Act


@dataclass(frozen=True, eq=False)
class Record:
    """Acts, oldest first."""

    acts: Sequence[Act] = ()

    @cached_property
    def standing(self) -> dict[Key, Correction]:
        """The corrections that have been neither replaced nor withdrawn."""
        latest = {key: (name, act.boxes[name], act) for act in self.acts for key, name in _keys(act)}
        return {key: Correction(name, rows, act) for key, (name, rows, act) in latest.items() if rows is not None}

    @cached_property
    def mentioned(self) -> set[Key]:
        """Whatever has a correction, or had one that was withdrawn."""
        return {key for act in self.acts for key, _ in _keys(act)}


def read_record(folder: Path, name: str = RECORD) -> Record:
    """The folder's record, which is empty if there is none. A last line that a kill cut short is passed over."""
    path = folder / name
    if not path.exists():
        return Record([msgspec.convert(fields, Act) for fields in acts_of_version_1(folder)])
    lines = _whole_lines(path.read_bytes().removeprefix(b"\xef\xbb\xbf")).splitlines()
    return Record([_decode(line, number, path) for number, line in enumerate(lines, 1) if line.strip()])


def append_acts(folder: Path, acts: Iterable[Act]) -> None:
    """Add to the record. The acts are on disk when this returns, and none is if it raises `OSError`.

    Any number of threads and processes may do so at once, also while the folder's output is being replaced.
    """
    path, content = folder / RECORD, _encode(acts)
    with locked(folder):
        if not path.exists():
            if content := _encode(read_record(folder).acts) + content:
                write_durably(path, content)
        elif content:
            _append(path, content)


def _keys(act: Act) -> Iterator[tuple[Key, str]]:
    return (((act.digest, tag_key(name)), name) for name in act.boxes)


def _append(path: Path, content: bytes) -> None:
    whole = _whole_lines(path.read_bytes())
    try:
        os.truncate(path, len(whole))
        with path.open("ab") as file:
            file.write(content if whole[-1:] in b"\n" else b"\n" + content)
        sync(path)
    except OSError:
        with suppress(OSError):
            os.truncate(path, len(whole))
        raise


def _whole_lines(content: bytes) -> bytes:
    """An editor may save a whole last line without its line end, so only one that is no JSON was cut short."""
    last = content.rfind(b"\n") + 1
    try:
        msgspec.json.decode(content[last:].decode("utf-8-sig"))
    except ValueError:
        return content[:last]
    return content


def _encode(acts: Iterable[Act]) -> bytes:
    """numpy's numbers and arrays are taken too."""
    return msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode_lines(list(acts))


def _decode(line: bytes, number: int, path: Path) -> Act:
    try:
        return msgspec.json.decode(line, type=Act)
    except ValueError as error:
        raise InputError(f"Line {number} of {path} cannot be read: {error}. Mend or delete that line.") from None
