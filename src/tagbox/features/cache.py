"""Named arrays on disk, written atomically, checked when read and bounded in size."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tagbox.core.archive import reading_archive, write_archive
from tagbox.core.arrays import Arrays
from tagbox.core.files import cache_folder
from tagbox.errors import InputError

DEFAULT_LIMIT_GB = 20.0


def limit_bytes() -> int:
    """The size to which the features are trimmed: `TAGBOX_CACHE_GB`, else the default."""
    text = os.environ.get("TAGBOX_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(text) * 1e9)
    except ValueError, OverflowError:
        raise InputError(f"TAGBOX_CACHE_GB is {text!r}. Set it to a number of gigabytes, such as 20.") from None


class FeatureCache:
    """A file an entry. Several processes may share the folder, and a lost entry only costs time."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or cache_folder().absolute() / "features"

    def path(self, key: str) -> Path:
        """Where the entry for `key` is kept."""
        name = hashlib.sha256(key.encode()).hexdigest()[:40]
        return self.folder / name[:2] / f"{name}.npz"

    def read(self, key: str, *names: str) -> Arrays | None:
        """The entry (only `names`, if given), or None if it is missing or fails its checksum."""
        with suppress(OSError, InputError), reading_archive(self.path(key), "damaged") as archive:
            return archive.arrays(*names)
        return None

    def write(self, key: str, arrays: Arrays) -> None:
        """Store an entry."""
        write_archive(self.path(key), arrays)

    def touch(self, key: str) -> None:
        """Mark an entry as just used."""
        with suppress(OSError):
            os.utime(self.path(key))

    def files(self) -> Iterator[tuple[Path, os.stat_result]]:
        """The entries, and the partial files that killed runs left."""
        for pattern in (f"??/{'[0-9a-f]' * 40}.npz", "??/.*.partial"):
            for path in self.folder.glob(pattern):
                with suppress(FileNotFoundError):
                    yield path, path.stat()

    def trim(self, limit: int, *, spare_since: float = float("inf")) -> None:
        """Drop the entries used longest ago until `limit` bytes remain, but none used after `spare_since`."""
        files = sorted(self.files(), key=lambda file: file[1].st_mtime)
        excess = sum(status.st_size for _, status in files) - limit
        for path, status in files:
            if excess <= 0 or status.st_mtime >= spare_since:
                break
            path.unlink(missing_ok=True)
            excess -= status.st_size
