"""The files of an output folder that outlast its runs. They are added to in place, and no manifest claims them."""

import errno
import os
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from tagbox.core.files import atomic_path

RECORD = "corrections.jsonl"
SPLIT = "split.json"
HANDOUTS = ".tagbox-handouts"
_LOCK = ".tagbox-lock"
LASTING = {RECORD, SPLIT, HANDOUTS, _LOCK}


def locked(folder: Path) -> BaseFileLock:
    """The lock to hold, briefly, while one of these files changes. The system frees that of a killed process."""
    if not folder.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(folder))
    return FileLock(folder / _LOCK)


def write_durably(path: Path, content: bytes) -> None:
    """Write a file whole or not at all, so that it also survives a power cut."""
    with atomic_path(path) as partial:
        partial.write_bytes(content)
        sync(partial)
    with suppress(OSError):  # Not every system can sync a folder.
        sync(path.parent)


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
