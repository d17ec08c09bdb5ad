"""JSON and XML files of annotations: telling them by their content, and joining those of several splits."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tagbox.core.boxes import BoxSet
from tagbox.errors import InputError
from tagbox.formats.alignment import merge_classes, relabel
from tagbox.formats.coco import is_coco, parse_coco
from tagbox.formats.cvat import parse_cvat
from tagbox.formats.label_studio import is_label_studio, parse_label_studio
from tagbox.formats.layout import split_of
from tagbox.formats.records import load_json, parsing
from tagbox.formats.voc import parse_voc

DOCUMENT_SUFFIXES = (".json", ".xml")
_TELLTALE = re.compile(rb'annotation|instances|"(images|categories|rectanglelabels)"', re.IGNORECASE)


def load_document(path: Path) -> Any:
    """The root element of an XML file, or the content of a JSON file."""
    if path.suffix.lower() == ".json":
        return load_json(path)
    with parsing(path, "XML"):
        return ElementTree.parse(path).getroot()


def load_annotations(path: Path) -> Any:
    """As `load_document`, but None for a stray file. A damaged one is a stray only if nothing in it says otherwise."""
    try:
        document = load_document(path)
    except InputError:
        with parsing(path, "annotations"):
            telltale = _TELLTALE.search(path.name.encode(errors="replace") + path.read_bytes().replace(b"\0", b""))
        if telltale:
            raise
        return None
    if isinstance(document, Element):
        return document if document.tag in ("annotation", "annotations") else None
    return document if is_coco(document) or is_label_studio(document) else None


def is_voc(document: Any) -> bool:
    """Whether a document describes one image only, as Pascal VOC."""
    return isinstance(document, Element) and document.tag != "annotations"


def parse_document(document: Any, path: Path) -> BoxSet:
    """The boxes of one file."""
    if isinstance(document, Element):
        return parse_voc({path: document}, (), path.parent) if is_voc(document) else parse_cvat(document, path)
    if not isinstance(document, list):
        return parse_coco(document, path)
    if document and isinstance(document[0], dict) and {"image_id", "category_id"} <= document[0].keys():
        raise InputError(f"{path} is a list of COCO results, which names no images or classes. Give a whole COCO file.")
    return parse_label_studio(document, path)


def join_splits(parts: Mapping[Path, BoxSet], folder: Path) -> BoxSet:
    """All the images of several files. A name that two of them use begins with its folder or its split."""
    uses = Counter(name for part in parts.values() for name in {image.name for image in part.images})
    classes: tuple[str, ...] = ()
    images, owners = [], dict[str, Path]()
    for path, part in parts.items():
        classes, labels = merge_classes(classes, part.classes)
        prefix = _prefix(path.relative_to(folder))
        for image in part.images:
            name = f"{prefix}/{image.name}" if uses[image.name] > 1 else image.name
            other = owners.setdefault(name, path)
            if other != path or (uses[image.name] > 1 and not prefix):
                rival = next(one for one in parts if one != path and image.name in {i.name for i in parts[one].images})
                raise InputError(f"Both {rival} and {path} hold boxes of '{image.name}'. Give one of them.")
            images.append(replace(relabel(image, labels), name=name))
    return BoxSet(classes, tuple(images))


def _prefix(path: Path) -> str:
    folders = [part for part in path.parent.parts if part.casefold() != "annotations"]
    split = split_of(Path(path.stem))
    return "/".join([*folders, split] if split and not split_of(path.parent) else folders)
