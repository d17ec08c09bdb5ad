"""Label Studio tasks, with boxes in percent."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from tagbox.core.boxes import UNIT_SIZE, BoxedImage, BoxSet
from tagbox.data.suffixes import split_suffix
from tagbox.errors import InputError
from tagbox.formats import markup
from tagbox.formats.records import Entry, Record, assemble, corners, enclosing, parsing, records

Json = dict[str, Any]

_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "labels")
_HANDOUT = "tagbox_handout"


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


def is_label_studio(document: Any) -> bool:
    """Whether JSON is a list of tasks, in full or as JSON-MIN."""
    if not (isinstance(document, list) and all(isinstance(task, dict) for task in document)):
        return False
    return any(task.keys() & {"annotations", "predictions"} if "data" in task else _is_done(task) for task in document)


def parse_label_studio(tasks: list[Json], path: Path) -> BoxSet:
    """Read a JSON or JSON-MIN export: each task's latest annotation, or else its prediction.

    A task with neither was skipped or is still to do. It is left out, since it does not say that its image is empty.
    """
    with parsing(path, "Label Studio JSON"):
        # JSON-MIN repeats a task for each annotation of it.
        tasks = sorted(tasks, key=_age) if _is_minimal(tasks) else tasks
        is_project = any("annotations" in task for task in tasks)
        entries = (_entry(task, is_project) for task in tasks if _is_done(task) or _predictions(task))
        latest = {entry.name: entry for entry in entries}
        if tasks and not latest:
            raise InputError(f"No task in {path} has been submitted. Submit some, and export again.")
        return assemble(latest.values())


def _task(image: BoxedImage, classes: Sequence[str]) -> Json:
    width, height = map(int, image.size_wh)
    results: list[Json] = []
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
            | {
                "value": value,
                "score": round(record.score, 6),
                "origin": "manual" if record.corrected else "prediction",
            }
        )
    score = min((result["score"] for result in results), default=0.0 if image.tags else 1.0)
    data = {
        "image": f"/data/local-files/?d={quote(f'images/{image.name}')}",
        "tags": ", ".join(classes[tag] for tag in image.tags),
        "reviewed": ", ".join(classes[label] for label in image.corrected),
        _HANDOUT: image.handout,
    }
    return {"data": data, "predictions": [{"model_version": "tagbox", "score": score, "result": results}]}


def _is_minimal(tasks: list[Json]) -> bool:
    return not any("data" in task for task in tasks)


def _age(item: Json) -> str:
    return str(item.get("updated_at") or item.get("created_at") or "")


def _submitted(task: Json) -> list[Json]:
    return [item for item in task.get("annotations") or () if not item.get("was_cancelled")]


def _predictions(task: Json) -> list[Json]:
    """An export may give only their ids."""
    return [item for item in task.get("predictions") or () if isinstance(item, dict)]


def _minimal_regions(task: Json) -> list[Json]:
    items = (item for field in task.values() if isinstance(field, list) for item in field)
    return [item for item in items if isinstance(item, dict) and item.keys() & set(_LABEL_KEYS)]


def _is_done(task: Json) -> bool:
    if "data" in task:
        return bool(_submitted(task))
    return bool(task.get("annotation_id") or _minimal_regions(task)) and not task.get("was_cancelled")


def _entry(task: Json, is_project: bool) -> Entry:
    """In a project's export, as against a file of predictions alone, a task that is not done is a draft."""
    data, done, results = task.get("data", task), _is_done(task), list(_results(task))
    sizes = ((result.get("original_width"), result.get("original_height")) for result, _ in results)
    size_wh = next(((int(width), int(height)) for width, height in sizes if width and height), UNIT_SIZE)
    handout = str(data.get(_HANDOUT) or "")
    entry = Entry(_image_name(data), size_wh, draft=is_project and not done, submitted=done, handout=handout)
    for result, untouched in results:
        value = result.get("value", {})
        labels = next((value[key] for key in _LABEL_KEYS if value.get(key)), ())
        if labels and ("width" in value or "points" in value):
            xyxy, score = _extent(value, entry.size_wh), result.get("score")
            entry.records += [
                Record(label, xyxy, 1.0 if score is None else score, False, untouched) for label in labels
            ]
    return entry


def _results(task: Json) -> Iterator[tuple[Json, bool]]:
    """Each region, and whether it is a prediction that nobody changed."""
    if "data" not in task:
        yield from (({**region, "value": region}, False) for region in _minimal_regions(task))
    else:
        submitted = _submitted(task)
        for result in sorted(submitted or _predictions(task), key=_age)[-1]["result"]:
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
    for name in (name for link in links for name in _paths(link) if split_suffix(name)[1]):
        return name.removeprefix("images/").lstrip("/")
    raise ValueError("a task names no image file")


def _paths(link: str) -> Iterator[str]:
    """Where a link may hold the file's path: each kind of storage has its own parameter, and one is in base64."""
    parts = urlsplit(link)
    yield unquote(parts.path)
    for key, value in parse_qsl(parts.query):
        encoded = key == "fileuri" and re.fullmatch(r"[\w+/=-]+", value)
        yield base64.urlsafe_b64decode(f"{value}==").decode() if encoded else value
    yield link
