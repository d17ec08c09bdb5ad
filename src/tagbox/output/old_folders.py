"""What an output folder of version 1 holds of the files that now outlast a run, as their JSON."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagbox.core.boxes import BoxSet
from tagbox.formats.coco import read_coco
from tagbox.formats.records import load_json, parsing, records

SOURCES = ".tagbox-images"


def acts_of_version_1(folder: Path) -> Iterator[dict[str, Any]]:
    """The reviewed images. Among the candidates, a class that the user corrected has the user's boxes alone."""
    sources = _sources(folder)
    if any(corrected for _, corrected in sources.values()):
        found = _boxes(folder)
        for image in found.images:
            digest, corrected = sources.get(image.name, ("", ()))
            rows = list(records(image, found.classes))
            boxes = {name: [row.xyxy for row in rows if row.label == name] for name in corrected}
            if boxes:
                yield {"image": image.name, "boxes": boxes, "source": "0.1.0", "size": image.size_wh, "sha256": digest}


def _sources(folder: Path) -> dict[str, tuple[str, list[str]]]:
    """By name, each image's digest and corrected classes. Later versions have a list here, and give nothing."""
    listed = load_json(folder / SOURCES) if (folder / SOURCES).exists() else None
    with parsing(folder / SOURCES, "as a list of images"):
        return {name: (row[0], row[1]) for name, row in listed.items()} if isinstance(listed, dict) else {}


def _boxes(folder: Path) -> BoxSet:
    return read_coco(folder / ("candidates.json" if (folder / "candidates.json").exists() else "annotations.json"))
