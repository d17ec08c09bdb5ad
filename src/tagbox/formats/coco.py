"""COCO JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagbox.core.boxes import BoxSet
from tagbox.formats.records import Entry, Record, assemble, corners, enclosing, load_json, parsing, records

VERSION = "1"


def write_coco(boxes: BoxSet, path: Path) -> None:
    """Write every image, with its tags as `tag_ids` and each box with its `score` and `source`. Ids start at 1."""
    document = {
        "info": {"description": "Boxes from tagbox", "version": VERSION},
        "licenses": [],
        "categories": [
            {"id": number, "name": name, "supercategory": ""} for number, name in enumerate(boxes.classes, 1)
        ],
        "images": [
            {
                "id": number,
                "file_name": image.name,
                "width": int(image.size_wh[0]),
                "height": int(image.size_wh[1]),
                "tag_ids": [int(tag) + 1 for tag in image.tags],
            }
            for number, image in enumerate(boxes.images, 1)
        ],
        "annotations": [{"id": number, **fields} for number, fields in enumerate(_annotations(boxes), 1)],
    }
    path.write_text(json.dumps(document), encoding="ascii")


def read_coco(path: Path) -> BoxSet:
    """Read a COCO file. A box without a score has 1, and crowds are `ignored`."""
    return parse_coco(load_json(path), path)


def is_coco(document: Any) -> bool:
    """Whether JSON is COCO with boxes. A file of captions has no categories, and one of test images no annotations."""
    parts = ("images", "annotations", "categories")
    return isinstance(document, dict) and all(isinstance(document.get(part), list) for part in parts)


def parse_coco(document: Any, path: Path) -> BoxSet:
    """As `read_coco`, for a file that is already loaded."""
    with parsing(path, "COCO"):
        classes = {category["id"]: _name(category, "name") for category in document["categories"]}
        entries = {image["id"]: _entry(image, classes) for image in document["images"]}
        if len(entries) < len(document["images"]):
            raise ValueError("two images have the same id")
        for annotation in document["annotations"]:
            if annotation["image_id"] not in entries or annotation["category_id"] not in classes:
                raise ValueError(f"annotation {annotation.get('id')} names an image or a category that is not listed")
            entries[annotation["image_id"]].records.append(_record(annotation, classes))
        return assemble(entries.values(), classes.values())


def _annotations(boxes: BoxSet) -> Iterator[dict[str, Any]]:
    ids = {name: number for number, name in enumerate(boxes.classes, 1)}
    for number, image in enumerate(boxes.images, 1):
        for record in records(image, boxes.classes):
            x0, y0, x1, y1 = (round(value, 6) for value in record.xyxy)
            yield {
                "image_id": number,
                "category_id": ids[record.label],
                "bbox": [x0, y0, round(x1 - x0, 6), round(y1 - y0, 6)],
                "area": round((x1 - x0) * (y1 - y0), 6),
                "iscrowd": int(record.ignored),
                "segmentation": [],
                "score": round(record.score, 6),
                "source": record.source,
            }


def _name(item: dict[str, Any], key: str) -> str:
    if item[key] is None or not str(item[key]).strip():
        raise ValueError(f"the entry with the id {item.get('id')} has no {key}")
    return str(item[key])


def _entry(image: dict[str, Any], classes: dict[Any, str]) -> Entry:
    size_wh = int(image.get("width") or 0), int(image.get("height") or 0)
    tags = [classes[tag] for tag in image.get("tag_ids", ()) if tag in classes]
    return Entry(_name(image, "file_name"), size_wh, tags=tags)


def _record(annotation: dict[str, Any], classes: dict[Any, str]) -> Record:
    """CVAT keeps a box's score, rotation and tick among its `attributes`."""
    xyxy, attributes = _extent(annotation), annotation.get("attributes") or {}
    if degrees := float(attributes.get("rotation") or 0):
        xyxy = enclosing(corners(*xyxy), degrees)
    score = annotation.get("score", attributes.get("score"))
    crowd = bool(int(annotation.get("iscrowd") or 0))
    corrected = annotation.get("source") == "manual" or attributes.get("confirmed") is True
    label = classes[annotation["category_id"]]
    return Record(label, xyxy, 1.0 if score in (None, "") else float(score), crowd, corrected=corrected)


def _extent(annotation: dict[str, Any]) -> list[float]:
    """Some tools leave the box empty and give only the outline."""
    x, y, width, height = map(float, annotation.get("bbox") or (0, 0, 0, 0))
    if (width and height) or not (outlines := annotation.get("segmentation")):
        return [x, y, x + width, y + height]
    if isinstance(outlines, dict):
        raise ValueError(f"annotation {annotation.get('id')} has a mask but no bbox")
    return enclosing([value for outline in outlines for value in outline] or (x, y))
