"""Named arrays on disk, written atomically, checked when read and bounded in size."""

import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tagbox.core.archive import reading_archive, write_archive
from tagbox.core.arrays import Arrays
from tagbox.core.files import cache_folder
from tagbox.errors import InputError

DEFAULT_LIMIT_GB = 20.0
TRIMMED_SHARE = 0.9
"""A full cache is trimmed to this share of its limit, so that the next entries need no walk through it."""
BLOCK_BYTES = 4096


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
        self.tally = _Tally(self.folder / ".tally")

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
        write_archive(path := self.path(key), arrays)
        with suppress(FileNotFoundError):
            self.tally.add(path.stat().st_size)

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

    def keep_within(self, limit: int, *, spare_since: float) -> None:
        """Trim the cache if it may have outgrown `limit`. Otherwise this takes no longer for a large one."""
        if self.tally.size() > limit:
            self.trim(int(TRIMMED_SHARE * limit), spare_since=spare_since)

    def trim(self, limit: int, *, spare_since: float = math.inf) -> None:
        """Drop the entries used longest ago until `limit` bytes remain, but none used after `spare_since`."""
        files = sorted(self.files(), key=lambda file: file[1].st_mtime)
        size = sum(status.st_size for _, status in files)
        for path, status in files:
            if size <= limit or status.st_mtime >= spare_since:
                break
            path.unlink(missing_ok=True)
            size -= status.st_size
        self.tally.reset(size)


class _Tally:
    """A file with a byte for each block in the cache. Processes can append to it at once, and need no lock."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def size(self) -> float:
        """The cache's bytes, rounded up. Infinite until they have been counted once."""
        try:
            return self.path.stat().st_size * BLOCK_BYTES
        except OSError:
            return math.inf

    def add(self, size: int) -> None:
        if self.size() < math.inf:
            self._write("ab", size)

    def reset(self, size: int) -> None:
        self._write("wb", size)

    def _write(self, mode: str, size: int) -> None:
        with suppress(OSError), self.path.open(mode) as file:
            file.write(bytes(math.ceil(size / BLOCK_BYTES)))
