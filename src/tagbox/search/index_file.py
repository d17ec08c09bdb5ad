"""An index on disk: an archive of plain arrays, one of which holds the bytes of a JSON header."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tagbox.core.archive import has_member, reading_archive, write_archive
from tagbox.core.arrays import Arrays
from tagbox.errors import InputError

VERSION = 1
"""Raise it when the layout, the features or the weights change, and go on reading every earlier version."""
_HEADER = "tagbox-index"


def check_target(path: Path) -> None:
    """Raise unless `path` is free or holds an earlier index. Call it before slow work."""
    if path.exists() and not has_member(path, _HEADER):
        raise InputError(f"{path} exists and is not a tagbox index. Give the name of a new file, such as photos.index.")


def write_index(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    """Write the file in one step."""
    check_target(path)
    text = json.dumps({"version": VERSION, **header})
    write_archive(path, {_HEADER: np.frombuffer(text.encode(), np.uint8), **arrays})


@contextmanager
def reading_index(path: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. If they or the block turn out to be malformed, the file is reported as damaged."""
    if not path.is_file():
        raise InputError(f"There is no index file at {path}. Make one with `tagbox index IMAGES -o {path.name}`.")
    with reading_archive(path, f"{path} is damaged or is not a tagbox index. Run `tagbox index` to make one.") as file:
        header = json.loads(file.array(_HEADER).tobytes())
        if header["version"] != VERSION:
            raise InputError(
                f"{path} is an index of version {header['version']}, and this tagbox reads version {VERSION}. "
                "Run `tagbox index` again."
            )
        yield header, file.arrays()
