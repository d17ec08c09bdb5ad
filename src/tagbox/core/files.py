"""Writing a file whole or not at all, and where the cache lives."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

OUTPUT_MARKER = ".tagbox-output"
"""A file in every folder that tagbox writes. A search for images passes over such folders."""


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` in one step if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def cache_folder() -> Path:
    """`TAGBOX_CACHE`, else the platform's cache folder. It holds `models/` and `features/`."""
    return Path(os.environ.get("TAGBOX_CACHE") or platformdirs.user_cache_dir("tagbox")).expanduser()
