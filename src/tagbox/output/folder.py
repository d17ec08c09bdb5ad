"""Writing an output folder whole or not at all, without losing anything of the user's.

Everything is first written to a hidden work folder. A new output folder then appears by one rename. An existing one
is updated in place, so that the user's own files in it are never moved: a few renames take the old output out and the
new output in. They are listed in a journal first, and whoever next opens the folder finishes them if need be.
"""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tagbox.core.files import atomic_path
from tagbox.errors import InputError, TagboxError
from tagbox.output.lasting import LASTING
from tagbox.output.manifest import Stamp, files_below, read_manifest, write_manifest, written_files

log = logging.getLogger(__name__)

WORK = ".tagbox-work"
_DESKTOP_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


def check_output(folder: Path, kind: str, *, inputs: Iterable[Path | None] = ()) -> None:
    """Raise unless `folder` can take output of `kind`. Call it before slow work.

    Args:
        folder: New, empty, or earlier output of the same kind in which no file was edited.
        kind: A short noun phrase such as "annotations". One kind never replaces another.
        inputs: Folders that are being read, which must not lie in `folder`.
    """
    for path in inputs:
        if path and path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"The output folder {folder} holds the input {path}. Choose another output folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, where an output folder is needed. Choose another name.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"There is no permission to write in {nearest}. Choose another output folder.")
    if folder.exists():
        finish_interrupted(folder)
        _check_unedited(_replaceable(folder.resolve(), kind))


@contextmanager
def staged_output(
    folder: Path, kind: str, *, inputs: Iterable[Path | None] = (), options: dict[str, Any] | None = None
) -> Iterator[Path]:
    """An empty folder to fill, whose content appears in `folder` if the block succeeds. See `check_output`."""
    check_output(folder, kind, inputs=inputs)
    folder = folder.resolve()
    with _workspace(folder) as work:
        staged = work / "new"
        staged.mkdir()
        yield staged
        write_manifest(staged, kind, options)
        if folder.exists():
            moves = [[os.path.relpath(path, work) for path in move] for move in _plan(folder, kind, work)]
            with atomic_path(work / "journal") as partial:
                partial.write_text(json.dumps(moves), encoding="ascii")
        else:
            staged.rename(folder)


def finish_interrupted(folder: Path) -> None:
    """Complete the update of `folder` if a run was killed in the middle of it."""
    if (folder / WORK / "journal").exists():
        with _workspace(folder.resolve()):
            pass


@contextmanager
def _workspace(folder: Path) -> Iterator[Path]:
    """A locked, empty work folder on the same disk as `folder`. A journal left in it is carried out."""
    work = folder / WORK if folder.exists() else folder.with_name(f".{folder.name}{WORK}")
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout:
        raise TagboxError(f"Another run is writing to {folder}. Wait for it, or choose another folder.") from None
    try:
        with lock:
            _settle(work)
            try:
                yield work
                _settle(work)
            finally:
                _settle(work)  # Again, in case Ctrl-C arrived between two renames.
    finally:
        with suppress(OSError):
            (work / "lock").unlink(missing_ok=True)
            work.rmdir()


def _settle(work: Path) -> None:
    """Make the journal's moves that are still to be made, then empty the work folder."""
    journal = work / "journal"
    for move in json.loads(journal.read_bytes()) if journal.exists() else ():
        source, target = (Path(os.path.normpath(work / name)) for name in move)
        inside = all(path.parent.resolve().is_relative_to(work.parent) for path in (source, target))
        if inside and os.path.lexists(source) and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    journal.unlink(missing_ok=True)
    for name in ("new", "old"):
        shutil.rmtree(work / name, ignore_errors=True)


def _replaceable(folder: Path, kind: str) -> dict[Path, Stamp]:
    """The earlier output in `folder`."""
    manifest = read_manifest(folder)
    if manifest is None and any(path.name not in {WORK, *LASTING, *_DESKTOP_FILES} for path in folder.iterdir()):
        raise InputError(f"{folder} is not empty and tagbox did not write it. Choose a new or empty output folder.")
    if manifest and manifest.kind != kind:
        raise InputError(f"{folder} holds other output ({manifest.kind}), which would be lost. Choose another folder.")
    return written_files(folder)


def _changed(written: dict[Path, Stamp]) -> list[Path]:
    return [path for path, stamp in written.items() if os.path.lexists(path) and not stamp.matches(path)]


def edited_files(written: dict[Path, Stamp]) -> list[Path]:
    """Those of tagbox's files that the user has changed."""
    return [path for path in _changed(written) if not _is_training_file(path, written, "images", ".jpg", ".jpeg")]


def _check_unedited(written: dict[Path, Stamp]) -> None:
    if edited := edited_files(written):
        others = f" (and {len(edited) - 1} more)" if len(edited) > 1 else ""
        raise InputError(
            f"{edited[0]}{others} was edited after tagbox wrote it, and will not be overwritten. "
            "Move it elsewhere (and give it to --boxes, if it holds corrections), or choose another output folder."
        )


def _is_training_file(path: Path, written: dict[Path, Stamp], subfolder: str, *suffixes: str) -> bool:
    """Whether `path` has one of `suffixes` and lies in that subfolder of a YOLO export of ours."""
    return path.suffix.lower() in suffixes and any(
        parent.name == subfolder and parent.with_name("data.yaml") in written for parent in path.parents
    )


def _plan(folder: Path, kind: str, work: Path) -> list[tuple[Path, Path]]:
    """The renames that replace the earlier output with the staged one."""
    staged = work / "new"
    written = _replaceable(folder, kind)
    for path in staged.iterdir():  # An export that was made separately gives way to a new one of the same name.
        written |= written_files(folder / path.name)
    _check_unedited(written)
    rewritten = _changed(written)
    present = {path for path in files_below(folder) if not path.is_relative_to(work)}
    staying = {path for path in present - written.keys() if not _is_stale_cache(path, written)}
    shared = {folder, *(parent for path in staying for parent in path.parents)}
    arriving = {path: folder / path.relative_to(staged) for path in _units(staged, shared, folder)}
    for target in arriving.values():
        if target in staying or target in shared:
            raise InputError(f"{target} is yours and is in the way. Move it, or choose another output folder.")
    emptied = {parent for path in present - staying for parent in path.parents}
    ours = {*(present - staying), *emptied, *arriving.values()}.difference(rewritten)
    leaving = [path for path in _units(folder, shared, folder) if path in ours]
    return [
        *_set_aside(rewritten, folder),
        *((path, work / "old" / str(number)) for number, path in enumerate(leaving)),
        *arriving.items(),
    ]


def _is_stale_cache(path: Path, written: dict[Path, Stamp]) -> bool:
    """Ultralytics would reuse these caches of the old labels and images for the new ones."""
    return _is_training_file(path, written, "labels", ".cache") or _is_training_file(path, written, "images", ".npy")


def _units(tree: Path, shared: set[Path], counterpart: Path) -> Iterator[Path]:
    """The largest parts of `tree` that can move whole: all but folders whose counterparts hold the user's files."""
    for path in sorted(tree.iterdir()):
        if path.is_dir() and counterpart / path.name in shared:
            yield from _units(path, shared, counterpart / path.name)
        else:
            yield path


def _set_aside(rewritten: list[Path], folder: Path) -> list[tuple[Path, Path]]:
    """Trainers repair some JPEGs in place. That must not block a rerun, but it could be the user's edit."""
    aside = next(path for number in count(1) if not (path := folder / f"set-aside-{number}").exists())
    if rewritten:
        log.warning("%d exported images had been changed. The changed files are kept in %s.", len(rewritten), aside)
    return [(path, aside / path.relative_to(folder)) for path in rewritten]
