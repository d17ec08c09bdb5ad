"""A person at work in a review tool, on the photos of `blobs`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from blobs import SIZE_WH, Blobs

from tagbox import Boxes, BoxSet, Dataset, read_boxes
from tagbox.formats import write_format
from tagbox.formats.alignment import align

CLASSES = ("green", "red")


def drawn(label, *rows):
    return Boxes(np.array(rows), [CLASSES.index(label)] * len(rows), [1] * len(rows))


def edited(boxes, changes):
    images = (replace(image, boxes=changes.get(image.name, image.boxes), tags=()) for image in boxes.images)
    return BoxSet(boxes.classes, tuple(images))


def review(export, name, changes, folder):
    """Read the whole task, change some images, and export it. In Label Studio, only those are submitted."""
    sources = {source.name: source for source in Dataset.from_folder("photos").images}
    task = align(read_boxes(export), dict.fromkeys(sources, SIZE_WH), CLASSES).boxes
    write_format(name, edited(task, changes), sources, Path(folder))
    if name == "label-studio":
        tasks = json.loads(Path(folder, "tasks.json").read_bytes())
        done = [task for task in tasks if task["data"]["image"].partition("images/")[2] in changes]
        Path(folder, "tasks.json").write_text(json.dumps([submitted(task) for task in done]))


def submitted(task, **more):
    """The task with its prediction as its annotation."""
    return {"data": task["data"], "annotations": [{"result": task["predictions"][0]["result"], **more}]}


def taught():
    """The boxes that the method was last given, by image."""
    task = Blobs.last_task
    return {task.images[index].source.name: xyxy for (index, _), xyxy in task.corrections.items() if len(xyxy)}


def image_in(folder, name):
    return next(image for image in read_boxes(folder).images if image.name == name)


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_bytes())
