"""CVAT for images 1.1."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.formats import markup
from tagbox.formats.records import Entry, Record, assemble, corners, enclosing, missing_tags, parsing, records

_SIDES = ("xtl", "ytl", "xbr", "ybr")
_UNTOUCHED = ("auto", "file")
"""CVAT turns these sources into `semi-auto` and `manual` when a shape is edited."""
_ATTRIBUTES = (("score", "text", ""), ("confirmed", "checkbox", "false"))
"""The name, kind and default of each. CVAT has no way of its own to say that a box is right as it is."""


def write_cvat(boxes: BoxSet, folder: Path) -> None:
    """Write `annotations.xml`, and `labels.json` for CVAT's raw label editor. A tag without a box becomes a `<tag>`."""
    root = Element("annotations")
    markup.fill(root, version="1.1")
    task = markup.add(SubElement(root, "meta"), "task", name="tagbox", size=len(boxes.images), mode="annotation")
    labels = SubElement(task, "labels")
    specs = [
        {"name": n, "mutable": False, "input_type": kind, "default_value": value} for n, kind, value in _ATTRIBUTES
    ]
    for name in boxes.classes:
        attributes = SubElement(markup.add(labels, "label", name=name, type="any"), "attributes")
        for fields in specs:
            markup.add(attributes, "attribute", **fields, values=fields["default_value"])
    # Where a name does not match, CVAT goes by the id, and it numbers frames in the order of their names.
    for number, image in enumerate(sorted(boxes.images, key=lambda image: image.name)):
        root.append(_image(number, image, boxes.classes))
    markup.save(root, folder / "annotations.xml")
    raw = [{**fields, "values": [fields["default_value"]]} for fields in specs]
    listing = [{"name": name, "type": "any", "attributes": raw} for name in boxes.classes]
    (folder / "labels.json").write_text(json.dumps(listing, indent=2), encoding="ascii")


def parse_cvat(root: Element, path: Path) -> BoxSet:
    """Read a task, job or project. Turned boxes, polygons, ellipses and masks give the box round them."""
    with parsing(path, "CVAT for images"):
        if root.find("track") is not None:
            raise ValueError("it holds video tracks, not <image> elements")
        classes = [markup.text(label, "name") for label in root.iterfind("meta/*/labels/label")]
        # Some imports call every shape manual, so that word counts only beside shapes that are not.
        mixed = any(shape.get("source") in _UNTOUCHED for shape in root.iterfind("image/*"))
        edited = ("semi-auto", "manual") if mixed else ("semi-auto",)
        return assemble((_entry(image, edited) for image in root.findall("image")), classes)


def _image(number: int, image: BoxedImage, classes: Sequence[str]) -> Element:
    width, height = map(str, image.size_wh)
    element = Element("image", id=str(number), name=image.name, width=width, height=height)
    for record in records(image, classes):
        sides = {side: f"{value:.2f}" for side, value in zip(_SIDES, record.xyxy, strict=True)}
        box = SubElement(
            element, "box", {"label": record.label, "source": record.source, "occluded": "0", **sides}, z_order="0"
        )
        SubElement(box, "attribute", name="score").text = str(round(record.score, 6))
        SubElement(box, "attribute", name="confirmed").text = str(record.corrected).lower()
    for label in missing_tags(image, classes):
        SubElement(element, "tag", label=label, source="auto")
    return element


def _entry(image: Element, edited: Sequence[str]) -> Entry:
    size_wh = int(image.get("width") or 0), int(image.get("height") or 0)
    entry = Entry(image.attrib["name"], size_wh, tags=[tag.attrib["label"] for tag in image.findall("tag")])
    for shape in image:
        if shape.get("outside") != "1" and (xyxy := _extent(shape)):
            stated = (shape.findtext("attribute[@name='score']") or "").strip()
            score = float(stated) if re.fullmatch(r"\d+(\.\d+)?(e-\d+)?", stated) else 1.0
            corrected = shape.get("source") in edited or shape.findtext("attribute[@name='confirmed']") == "true"
            untouched = shape.get("source") in _UNTOUCHED and not corrected
            entry.records.append(Record(shape.attrib["label"], xyxy, score, False, untouched, corrected))
    return entry


def _extent(shape: Element) -> list[float] | None:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    degrees = float(shape.get("rotation") or 0)
    match shape.tag:
        case "box":
            return enclosing(corners(*numbers(*_SIDES)), degrees)
        case "ellipse":
            x, y, across, down = numbers("cx", "cy", "rx", "ry")
            return enclosing(corners(x - across, y - down, x + across, y + down), degrees)
        case "polygon":
            return enclosing([float(value) for value in re.split("[,;]", shape.attrib["points"])])
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return [left, top, left + width, top + height]
    return None
