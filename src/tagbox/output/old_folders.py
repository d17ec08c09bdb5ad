"""What an output folder of version 1 holds of the files that now outlast a run, as their JSON."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagbox.core.boxes import BoxSet
from tagbox.data.names import export_names
from tagbox.data.suffixes import split_suffix
from tagbox.data.tags import tag_key
from tagbox.formats.coco import read_coco
from tagbox.formats.records import load_json, parsing, records

SOURCES = ".tagbox-images"
"""What a run knows of each image besides its boxes."""
_HISTORY = ".tagbox-history"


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


def handouts_of_version_1(folder: Path) -> Iterator[dict[str, Any]]:
    """The boxes of its last runs, oldest first. They have no scores."""
    if (sources := _sources(folder)) and (folder / _HISTORY).exists():
        found = _boxes(folder)
        with parsing(folder / _HISTORY, "as a history of boxes"):
            for number, entries in enumerate(reversed(load_json(folder / _HISTORY)["handouts"])):
                boxes, corrected = defaultdict[str, dict[str, Any]](dict), defaultdict[str, list[str]](list)
                for digest, name, own, rows in entries:
                    boxes[digest][tag_key(name)] = [[*row, 1] for row in rows]
                    corrected[digest] += [tag_key(name)] * own
                listed = ((image, sources[image.name][0]) for image in found.images if image.name in sources)
                images = {one.name: [key, one.size_wh, boxes[key], corrected[key]] for one, key in listed}
                yield {"id": f"old{number}", "classes": found.classes, "images": images}


def sides_of_version_1(folder: Path) -> dict[str, dict[str, str]]:
    """The name of each training and validation image by digest, from the YOLO or VOC export in the folder."""
    sources = _sources(folder)
    names = {split_suffix(flat)[0]: name for name, flat in export_names(sources, flat=True).items()}
    sides = {}
    for side in ("train", "val"):
        stems = [path.stem for path in folder.glob(f"yolo/labels/{side}/*.txt")]
        if not (folder / "yolo").exists() and (listing := folder / f"voc/ImageSets/Main/{side}.txt").exists():
            stems = listing.read_text(encoding="utf-8", errors="replace").splitlines()
        sides[side] = {sources[names[stem]][0]: names[stem] for stem in sorted(stems) if stem in names}
    return sides


def sources_of_version_1(folder: Path, listed: dict[str, list[Any]], summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The entries of `SOURCES`. The tags before correction were not kept, so those after it stand in."""
    found, doubted = _boxes(folder), defaultdict(list)
    for doubt in summary["doubtful_tags"]:
        doubted[doubt["image"]].append(doubt["class"])
    return [
        dict(zip(("sha256", "corrected", "path"), listed.get(image.name, ()), strict=False))
        | {"image": image.name, "given": [found.classes[k] for k in image.tags], "uncertain": doubted[image.name]}
        for image in found.images
    ]


def _sources(folder: Path) -> dict[str, tuple[str, list[str]]]:
    """By name, each image's digest and corrected classes. Later versions have a list here, and give nothing."""
    listed = load_json(folder / SOURCES) if (folder / SOURCES).exists() else None
    with parsing(folder / SOURCES, "as a list of images"):
        return {name: (row[0], row[1]) for name, row in listed.items()} if isinstance(listed, dict) else {}


def _boxes(folder: Path) -> BoxSet:
    return read_coco(folder / ("candidates.json" if (folder / "candidates.json").exists() else "annotations.json"))
