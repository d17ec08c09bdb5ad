"""An index on disk: one `.npz` archive of plain arrays and a JSON header. Nothing in it is pickled."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tagbox.data.arrays import Arrays
from tagbox.data.files import atomic_path
from tagbox.errors import InputError

VERSION = 1
"""Raise it when the layout, the features or the weights change."""
_HEADER = "tagbox-index"


def check_target(path: Path) -> None:
    """Raise unless `path` is free or holds an earlier index. Call it before slow work."""
    if path.exists() and not _is_index(path):
        raise InputError(f"{path} exists and is not a tagbox index. Give the name of a new file, such as photos.index.")


def write_index(path: Path, header: dict[str, Any], arrays: Arrays) -> None:
    """Write the file in one step."""
    check_target(path)
    text = np.frombuffer(json.dumps({"version": VERSION, **header}).encode(), np.uint8)
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **{_HEADER: text}, **arrays)


@contextmanager
def reading_index(path: Path) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. If they or the block turn out to be malformed, the file is reported as damaged."""
    if not path.is_file():
        raise InputError(f"There is no index file at {path}. Make one with `tagbox index IMAGES -o {path.name}`.")
    with path.open("rb") as file:
        try:
            archive = np.load(file, allow_pickle=False)
            header = json.loads(archive[_HEADER].tobytes())
            if header["version"] != VERSION:
                raise InputError(
                    f"{path} is an index of version {header['version']}, and this tagbox reads version {VERSION}. "
                    "Run `tagbox index` again."
                )
            yield header, dict(archive)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Damage surfaces as many kinds of error.
            raise InputError(f"{path} is damaged or is not a tagbox index. Run `tagbox index` to make one.") from error


def _is_index(path: Path) -> bool:
    if not (path.is_file() and zipfile.is_zipfile(path)):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{_HEADER}.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False
