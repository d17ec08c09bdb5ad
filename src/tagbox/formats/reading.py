"""Reading boxes from a file, folder or zip archive in whichever format it is."""

import os
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from tagbox.core.boxes import BoxSet
from tagbox.core.files import OUTPUT_MARKER
from tagbox.data.sources import PathLike
from tagbox.data.suffixes import is_video, split_suffix
from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.formats.documents import (
    DOCUMENT_SUFFIXES,
    is_voc,
    join_splits,
    load_annotations,
    load_document,
    parse_document,
)
from tagbox.formats.records import Draft
from tagbox.formats.voc import parse_voc
from tagbox.formats.yolo import class_lists, label_files, names_a_class_list, read_yolo

MAX_UNPACKED_GIGABYTES = 2
_EXPECTED = "Expected COCO, Label Studio JSON, CVAT or Pascal VOC XML, or YOLO labels with data.yaml or classes.txt"
_MAIN_FILES = ("annotations.json", "annotations.xml", "tasks.json", "result.json")
"""What tagbox and Label Studio call the file that holds everything."""


def read_boxes(path: PathLike) -> BoxSet:
    """Read COCO, YOLO, Pascal VOC, CVAT or Label Studio annotations, or a tagbox output folder.

    Images keep the names that the file gives them; `tagbox.formats.alignment.align` matches those to others.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"{path} does not exist. {_EXPECTED}.")
    if path.is_dir():
        return _read_folder(path)
    return _read_archive(path) if path.suffix.lower() == ".zip" else _read_file(path)


def as_box_set(boxes: BoxSet | PathLike) -> BoxSet:
    """Boxes as they are, or read from a path."""
    return boxes if isinstance(boxes, BoxSet) else read_boxes(boxes)


def as_truth(boxes: BoxSet | PathLike) -> BoxSet:
    """As `as_box_set`, but of a project that people have worked on, only the images that they finished."""
    whole = as_box_set(boxes)
    finished = tuple(image for image in whole.images if not isinstance(image, Draft))
    if whole.images and not finished:
        raise InputError("No task of the truth has been submitted, so it has only predictions. Submit some first.")
    return BoxSet(whole.classes, finished)


def _read_file(path: Path) -> BoxSet:
    if path.suffix.lower() in DOCUMENT_SUFFIXES:
        return parse_document(load_document(path), path)
    if not names_a_class_list(path):
        raise InputError(f"Cannot tell the format of {path}. {_EXPECTED}.")
    files = sorted(visible_files(path.parent))
    return read_yolo([path], label_files(files), files, path.parent)


def _read_folder(folder: Path) -> BoxSet:
    is_output = any((folder / name).is_file() for name in (OUTPUT_MARKER, "candidates.json"))
    if is_output and (folder / "annotations.json").is_file():  # Beside it lie the lower scorers and the exports.
        return _read_file(folder / "annotations.json")
    files = sorted(visible_files(folder))
    tops = {file.relative_to(folder).parts[0] for file in files}
    if len(tops) == 1 and (inner := folder / min(tops)).is_dir():
        return _read_folder(inner)
    if not (readings := list(_readings(files, folder))):
        # The reader of the likeliest file says best what is wrong with it.
        suspects = [file for file in files if file.suffix.lower() in DOCUMENT_SUFFIXES or names_a_class_list(file)]
        if len(suspects) == 1:
            return _read_file(suspects[0])
        raise InputError(f"Found no annotations in {folder}. {_EXPECTED}.")
    (first, boxes), *others = readings
    for other, more in others:
        if _counts(more) != _counts(boxes):
            raise InputError(f"{folder} holds two sets of boxes that differ, such as {first} and {other}. Give one.")
    return boxes


def _readings(files: Sequence[Path], folder: Path) -> Iterator[tuple[Path, BoxSet]]:
    """The boxes in each format that the folder holds, with one of their files."""
    for suffix in DOCUMENT_SUFFIXES:
        loaded = {file: load_annotations(file) for file in files if file.suffix.lower() == suffix}
        found = {file: document for file, document in loaded.items() if document is not None}
        voc = {file: document for file, document in found.items() if is_voc(document)}
        if parts := {file: parse_document(document, file) for file, document in found.items() if file not in voc}:
            if main := next((file for file in parts if _holds_everything(file, parts)), None):
                yield main, parts[main]
                return
            yield min(parts), join_splits(parts, folder)
        if voc:
            yield min(voc), parse_voc(voc, files, folder)
    if (lists := class_lists(files)) and (labels := label_files(files)):
        yield lists[0], read_yolo(lists, labels, files, folder)


def _holds_everything(file: Path, parts: Mapping[Path, BoxSet]) -> bool:
    """Whether this is the main file, of whose images any others give only a share."""
    if file.name not in _MAIN_FILES or not all(other.is_relative_to(file.parent) for other in parts):
        return False
    return {image.name for image in parts[file].images} >= {one.name for part in parts.values() for one in part.images}


def _counts(boxes: BoxSet) -> Counter[str]:
    parts = (part for image in boxes.images for part in (image.boxes, image.ignored))
    return Counter(tag_key(boxes.classes[label]) for part in parts for label in part.labels)


def visible_files(folder: Path) -> Iterator[Path]:
    """The files below a folder, without hidden ones."""
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _read_archive(path: Path) -> BoxSet:
    """Unpack the annotations. The images' names are enough, so they are unpacked as empty files."""
    with TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(path) as archive:
                _unpack(archive, Path(scratch))
        except (zipfile.BadZipFile, RuntimeError, EOFError, zipfile.zlib.error) as error:  # type: ignore[attr-defined]
            raise InputError(f"Cannot unpack {path}: {error}. Export it again, or unpack it yourself.") from error
        try:
            return _read_folder(Path(scratch))
        except InputError as error:
            raise InputError(str(error).replace(scratch, str(path))) from error


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    members = [one for one in archive.infolist() if not split_suffix(one.filename)[1] and not is_video(one.filename)]
    if sum(member.file_size for member in members) > MAX_UNPACKED_GIGABYTES * 1e9:
        raise RuntimeError(f"its annotations are over the limit of {MAX_UNPACKED_GIGABYTES} GB")
    archive.extractall(folder, members)
    for name in archive.namelist():
        if split_suffix(name)[1] and (image := (folder / name).resolve()).is_relative_to(folder.resolve()):
            image.parent.mkdir(parents=True, exist_ok=True)
            image.touch()
