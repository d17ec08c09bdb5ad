"""Reading boxes from a file, folder or zip archive in whichever format it is."""

import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

from tagbox.core.boxes import BoxSet
from tagbox.data.names import split_suffix
from tagbox.data.sources import PathLike
from tagbox.errors import InputError
from tagbox.formats.coco import parse_coco
from tagbox.formats.cvat import parse_cvat
from tagbox.formats.label_studio import parse_label_studio
from tagbox.formats.records import load_json, parsing
from tagbox.formats.voc import read_voc
from tagbox.formats.yolo import is_class_list, read_yolo

MAX_UNPACKED_GIGABYTES = 2
_EXPECTED = "Expected COCO, Label Studio JSON, CVAT or Pascal VOC XML, or YOLO labels with data.yaml or classes.txt"
_MAIN_FILES = ("annotations.json", "annotations.xml", "tasks.json", "result.json")
_SIDE_FILES = ("notes.json", "labels.json", "crops.json", "dataset_meta.json", "args.yaml")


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


def _read_file(path: Path) -> BoxSet:
    if is_class_list(path):
        return read_yolo(path, sorted(_files(path.parent)), path.parent)
    if path.suffix.lower() == ".xml":
        with parsing(path, "XML"):
            root = ElementTree.parse(path).getroot()
        return parse_cvat(root, path) if root.tag == "annotations" else read_voc([path], path.parent)
    if path.suffix.lower() != ".json":
        raise InputError(f"Cannot tell the format of {path}. {_EXPECTED}.")
    document = load_json(path)
    if not isinstance(document, list):
        return parse_coco(document, path)
    if document and isinstance(document[0], dict) and "image_id" in document[0]:
        raise InputError(f"{path} is a list of COCO results, which names no images or classes. Give a whole COCO file.")
    return parse_label_studio(document, path)


def _read_folder(folder: Path) -> BoxSet:
    if main := next((folder / name for name in _MAIN_FILES if (folder / name).is_file()), None):
        return _read_file(main)
    files = sorted(file for file in _files(folder) if file.name not in _SIDE_FILES)
    if (
        len(tops := {file.relative_to(folder).parts[0] for file in files}) == 1
        and (inner := folder / min(tops)).is_dir()
    ):
        return _read_folder(inner)
    lists = sorted(
        filter(is_class_list, files), key=lambda file: (len(file.parts), file.stem not in ("data", "classes"))
    )
    xml, json = ([file for file in files if file.suffix.lower() == suffix] for suffix in (".xml", ".json"))
    if lists and not xml and not json:
        return read_yolo(lists[0], files, folder)
    if len(xml) + len(json) == 1 and (json or xml[0].parent == folder):
        return _read_file((xml + json)[0])
    if xml:
        return read_voc(xml, folder)
    if json:
        raise InputError(f"{folder} holds several JSON files, such as {json[0].name} and {json[1].name}. Give one.")
    raise InputError(f"Found no annotations in {folder}. {_EXPECTED}.")


def _files(folder: Path) -> Iterator[Path]:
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
    members = [member for member in archive.infolist() if not split_suffix(member.filename)[1]]
    if sum(member.file_size for member in members) > MAX_UNPACKED_GIGABYTES * 1e9:
        raise RuntimeError(f"its annotations are over the limit of {MAX_UNPACKED_GIGABYTES} GB")
    archive.extractall(folder, members)
    for name in archive.namelist():
        if split_suffix(name)[1] and (image := (folder / name).resolve()).is_relative_to(folder.resolve()):
            image.parent.mkdir(parents=True, exist_ok=True)
            image.touch()
