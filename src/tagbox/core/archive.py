"""The archive that holds a model, an index or a cache entry: a zip of `.npy` arrays. Nothing in it is pickled."""

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Arrays
from tagbox.core.files import atomic_path
from tagbox.errors import InputError


def write_archive(path: Path, arrays: Arrays, texts: Mapping[str, str] | None = None) -> None:
    """Write the arrays, and any text files by name, in one step. The same content gives the same bytes."""
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, text in (texts or {}).items():
            archive.writestr(zipfile.ZipInfo(name), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        # A zip's table of contents has no checksum, so damage could hide a member. The comment counts them.
        archive.comment = b"%d" % len(archive.namelist())


class Archive:
    """An open archive. Each member's checksum is verified when it is read."""

    def __init__(self, zipped: zipfile.ZipFile) -> None:
        if zipped.comment and int(zipped.comment) != len(zipped.namelist()):
            raise ValueError("A member is missing.")
        self.zipped, self.members = zipped, {name.removesuffix(".npy"): name for name in zipped.namelist()}

    @property
    def unpacked_size(self) -> int:
        """The bytes of all members."""
        return sum(member.file_size for member in self.zipped.infolist())

    def text(self, name: str) -> str:
        """One text file."""
        return self.zipped.read(name).decode()

    def array(self, name: str) -> NDArray[Any]:
        """One array."""
        with self.zipped.open(self.members[name]) as member:
            array: NDArray[Any] = np.lib.format.read_array(member, allow_pickle=False)  # type: ignore[no-untyped-call, unused-ignore]
            if member.read(1):  # The checksum is verified only at the member's end.
                raise ValueError("The array is shorter than its member.")
        return array

    def arrays(self, *names: str) -> Arrays:
        """The named arrays, or every member of an archive that holds only arrays."""
        return {name: self.array(name) for name in names or self.members}


@contextmanager
def reading_archive(path: Path, if_damaged: str) -> Iterator[Archive]:
    """Open an archive. If it is malformed, or the block fails on its content, raise `InputError(if_damaged)`."""
    with path.open("rb") as file:
        try:
            yield Archive(zipfile.ZipFile(file))
        except InputError, MemoryError:
            raise
        except Exception as error:  # Damage surfaces as many kinds of error.
            raise InputError(if_damaged) from error


def has_member(path: Path, name: str) -> bool:
    """Whether `path` is an archive with that member, which tells our files from others before one is replaced."""
    if not path.is_file():
        return False
    try:
        with reading_archive(path, "") as archive:
            return name in archive.members
    except InputError:
        return False
