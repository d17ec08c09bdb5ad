"""The record, inside an output folder, of what tagbox wrote there."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from tagbox.core.files import OUTPUT_MARKER
from tagbox.errors import InputError
from tagbox.output.lasting import LASTING

VERSION = 2


class Stamp(NamedTuple):
    """A file as it was written."""

    size: int
    modified_ns: int
    digest: str

    @classmethod
    def of(cls, path: Path) -> Stamp:
        """The file as it is now."""
        status = path.stat()
        with path.open("rb") as file:
            return cls(status.st_size, status.st_mtime_ns, hashlib.file_digest(file, "sha256").hexdigest())

    def matches(self, path: Path) -> bool:
        """Whether the file still has this content. Copying a folder changes only the times."""
        if path.is_symlink() or not path.is_file():
            return False
        status = path.stat()
        return (status.st_size, status.st_mtime_ns) == self[:2] or Stamp.of(path).digest == self.digest


@dataclass(frozen=True)
class Manifest:
    """What kind of output a folder holds, its files, and its subfolders that have manifests of their own.

    `options` says how to make an export again, if runs in the folder above it are to keep it up to date.
    """

    kind: str
    files: dict[str, Stamp]
    folders: list[str]
    options: dict[str, Any] | None = None


def files_below(folder: Path) -> Iterator[Path]:
    """Every file and link below `folder`. Links are not followed."""
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not path.is_symlink():
            yield from files_below(path)
        else:
            yield path


def write_manifest(folder: Path, kind: str, options: dict[str, Any] | None = None) -> None:
    """Claim everything that is now in `folder`."""
    folders = sorted(path.parent.name for path in folder.glob(f"*/{OUTPUT_MARKER}"))
    names = (path.relative_to(folder) for path in files_below(folder))
    files = {name.as_posix(): Stamp.of(folder / name) for name in names if name.parts[0] not in {*folders, *LASTING}}
    content = {"version": VERSION, "kind": kind, "files": files, "folders": folders, "options": options}
    (folder / OUTPUT_MARKER).write_text(json.dumps(content), encoding="ascii")


def read_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if tagbox did not write the folder."""
    path = folder / OUTPUT_MARKER
    if folder.is_symlink() or not path.is_file():
        return None
    try:
        content = json.loads(path.read_bytes())
        if content["version"] > VERSION:
            raise InputError(f"{folder} was written by a newer tagbox. Upgrade tagbox, or choose another folder.")
        files = {name: Stamp(*stamp) for name, stamp in content["files"].items()}
        return Manifest(content["kind"], files, list(content["folders"]), content.get("options"))
    except InputError:
        raise
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"{path} is damaged, so your files cannot be told from ours. Choose another folder.") from None


def written_files(folder: Path) -> dict[Path, Stamp]:
    """The files that tagbox wrote into `folder`, manifests included."""
    manifest = read_manifest(folder)
    if manifest is None:
        return {}
    files = {folder / name: stamp for name, stamp in manifest.files.items()}
    for path in folder.iterdir():
        if path.name in manifest.folders:
            files |= written_files(path)
    return files | {folder / OUTPUT_MARKER: Stamp.of(folder / OUTPUT_MARKER)}
