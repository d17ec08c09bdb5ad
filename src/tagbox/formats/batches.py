"""Telling a folder of several exports, each made at its own time, from one export in several parts."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path

from tagbox.core.files import OUTPUT_MARKER
from tagbox.formats.documents import DOCUMENT_SUFFIXES, is_voc, load_annotations
from tagbox.formats.layout import split_of
from tagbox.formats.reading import visible_files
from tagbox.formats.yolo import class_lists, label_files


def batches(path: Path, image_folders: Collection[str]) -> list[Path]:
    """The exports in a folder in the order of their names, or else the path alone.

    Args:
        image_folders: The names of the folders that hold the images. A subfolder so named is a part, as a split is.
    """
    if not path.is_dir() or (path / OUTPUT_MARKER).exists():
        return [path]
    found = [child for child in path.iterdir() if not child.name.startswith((".", "__MACOSX")) and _is_export(child)]
    parts = all(child.name in image_folders or split_of(Path(child.stem)) for child in found)
    if (len(found) < 2 or parts) and not any(child.suffix.lower() == ".zip" for child in found):
        return [path]
    return sorted(found, key=_natural)


def _is_export(path: Path) -> bool:
    if path.is_dir():
        files = sorted(visible_files(path))
        documents = (load_annotations(file) for file in files if file.suffix.lower() in DOCUMENT_SUFFIXES)
        return any(document is not None for document in documents) or bool(class_lists(files) and label_files(files))
    if path.suffix.lower() == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                return any(name.lower().endswith((*DOCUMENT_SUFFIXES, ".txt")) for name in archive.namelist())
        except zipfile.BadZipFile:  # Its reader will say so.
            return True
    document = load_annotations(path) if path.suffix.lower() in DOCUMENT_SUFFIXES else None
    return document is not None and not is_voc(document)


def _natural(path: Path) -> list[str | int]:
    """`batch2` comes before `batch10`, and `export.zip` before `export (1).zip`."""
    pieces = re.split(r"([0-9]+)", (path.name if path.is_dir() else path.stem).casefold())
    return [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
