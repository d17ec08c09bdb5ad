"""Label Studio tasks, with boxes in percent."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlsplit
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from tagbox.core.boxes import UNIT_SIZE, BoxedImage, BoxSet
from tagbox.data.names import split_suffix
from tagbox.formats import markup
from tagbox.formats.records import Entry, Record, assemble, corners, enclosing, parsing, records

Json = dict[str, Any]


def write_label_studio(boxes: BoxSet, folder: Path) -> None:
    """Write `tasks.json`, whose predictions are the boxes, and the labelling config that it needs."""
    view = Element("View")
    SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    control = SubElement(view, "RectangleLabels", name="label", toName="image", canRotate="false")
    for name in boxes.classes:
        SubElement(control, "Label", value=name)
    markup.save(view, folder / "config.xml", declaration=False)
    tasks = [_task(image, boxes.classes) for image in boxes.images]
    (folder / "tasks.json").write_text(json.dumps(tasks), encoding="ascii")


def parse_label_studio(tasks: list[Json], path: Path) -> BoxSet:
    """Read a JSON or JSON-MIN export: each task's latest annotation, or else its prediction."""
    with parsing(path, "Label Studio JSON"):
        # JSON-MIN repeats a task for each annotation of it.
        latest = {entry.name: entry for entry in map(_entry, sorted(tasks, key=_age) if _is_minimal(tasks) else tasks)}
        return assemble(latest.values())


def _task(image: BoxedImage, classes: Sequence[str]) -> Json:
    width, height = map(int, image.size_wh)
    results = []
    for number, record in enumerate(records(image, classes)):
        x0, y0, x1, y1 = (np.array(record.xyxy) / (width, height, width, height) * 100).tolist()
        value = {
            "x": x0,
            "y": y0,
            "width": x1 - x0,
            "height": y1 - y0,
            "rotation": 0,
            "rectanglelabels": [record.label],
        }
        results.append(
            {"id": f"box{number}", "type": "rectanglelabels", "from_name": "label", "to_name": "image"}
            | {"original_width": width, "original_height": height, "image_rotation": 0}
            | {"value": value, "score": round(record.score, 6)}
        )
    score = min((result["score"] for result in results), default=0.0 if image.tags else 1.0)  # type: ignore[type-var]
    data = {
        "image": f"/data/local-files/?d={quote(f'images/{image.name}')}",
        "tags": ", ".join(classes[tag] for tag in image.tags),
    }
    return {"data": data, "predictions": [{"model_version": "tagbox", "score": score, "result": results}]}


def _is_minimal(tasks: list[Json]) -> bool:
    return not any("data" in task for task in tasks)


def _age(item: Json) -> str:
    return str(item.get("updated_at") or item.get("created_at") or "")


def _entry(task: Json) -> Entry:
    entry = Entry(_image_name(task.get("data", task)), UNIT_SIZE)
    for result, untouched in _results(task):
        value = result.get("value", {})
        labels = next((value[key] for key in ("rectanglelabels", "polygonlabels", "labels") if value.get(key)), ())
        if labels and ("width" in value or "points" in value):
            if not entry.records:
                entry.size_wh = int(result.get("original_width") or 1), int(result.get("original_height") or 1)
            xyxy, score = _extent(value, entry.size_wh), result.get("score")
            entry.records += [
                Record(label, xyxy, 1.0 if score is None else score, False, untouched) for label in labels
            ]
    return entry


def _results(task: Json) -> Iterator[tuple[Json, bool]]:
    """Each region, and whether it is a prediction that nobody changed."""
    submitted = [item for item in task.get("annotations") or () if not item.get("was_cancelled")]
    predictions = [item for item in task.get("predictions") or () if isinstance(item, dict)]
    if "data" not in task:
        regions = (region for field in task.values() if isinstance(field, list) for region in field)
        yield from (({**region, "value": region}, False) for region in regions if isinstance(region, dict))
    elif submitted or predictions:
        for result in sorted(submitted or predictions, key=_age)[-1]["result"]:
            yield result, not submitted or result.get("origin") == "prediction"


def _extent(value: Json, size_wh: tuple[int, int]) -> list[float]:
    """A rectangle turns about its first corner."""
    scale = np.array(size_wh) / 100
    if "points" in value:
        return enclosing(np.array(value["points"], float) * scale)
    x, y, width, height = (float(value[key]) for key in ("x", "y", "width", "height"))
    points = np.array(corners(x, y, x + width, y + height)) * scale
    return enclosing(points, float(value.get("rotation") or 0), points[0])


def _image_name(data: Json) -> str:
    links = [value for value in (data.get("image"), *data.values()) if isinstance(value, str)]
    for link in map(urlsplit, links):
        name = parse_qs(link.query).get("d", [unquote(link.path)])[0]
        if split_suffix(name)[1]:
            return name.removeprefix("images/").lstrip("/")
    raise ValueError("a task names no image file")
