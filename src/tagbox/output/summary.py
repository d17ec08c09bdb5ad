"""`summary.json`, and reading a run back from its output folder."""

import json
import logging
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import compress
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.boxes import BoxedImage
from tagbox.data.images import ImageSource
from tagbox.data.sources import existing_folder, relative_name
from tagbox.errors import InputError, UnreadableImageError
from tagbox.formats.coco import read_coco
from tagbox.runner.findings import ClassFindings, Counts, Findings, ImageFindings

log = logging.getLogger(__name__)

VERSION = 1
SOURCES = ".tagbox-images"
"""For each image: its digest, the classes that the user corrected, and its path if the run has no image folder."""


def write_summary(findings: Findings, staged: Path, final: Path, settings: Mapping[str, str | int | None]) -> None:
    """Describe a run in `staged`, which is to become the folder `final`."""
    root, classes, images, counts = findings.root, findings.classes, findings.images, findings.counts()
    unresolved = findings.unresolved()
    summary = {
        "version": VERSION,
        "tagbox": version("tagbox"),
        "command": "predict" if findings.predicted else "annotate",
        "images": root and str(root),
        "images_from_here": root and relative_name(root, final.resolve()),
        "settings": {**findings.settings, **settings},
        "counts": {
            "images": len(images),
            "tagged": sum(bool(image.tags) for image in images),
            "with_boxes": sum(bool(image.kept.any()) for image in images),
            "reviewed": sum(bool(image.corrected) for image in images),
            "boxes": sum(count.boxes for count in counts),
            "skipped": len(findings.skipped),
            "unresolved": len({name for name, _ in unresolved}),
        },
        "classes": {
            row[0].name: _class_summary(*row) for row in zip(classes, counts, findings.estimates(), strict=True)
        },
        "warnings": list(findings.warnings),
        "skipped": [{"image": name, "cause": cause} for name, cause in findings.skipped],
        "unresolved_classes": [{"class": item.name, "cause": item.unresolved} for item in classes if item.unresolved],
        "unresolved_images": [{"image": name, "class": label} for name, label in unresolved],
        "doubtful_tags": [
            {"image": images[doubt.image].source.name, "class": classes[doubt.label].name, "tagged": doubt.tagged}
            for doubt in findings.doubts
        ],
    }
    (staged / "summary.json").write_text(json.dumps(summary, indent=1) + "\n", encoding="ascii")
    sources = {
        image.source.name: [image.digest, [classes[label].name for label in image.corrected], _own_path(image, root)]
        for image in images
    }
    (staged / SOURCES).write_text(json.dumps(sources), encoding="ascii")


def _class_summary(item: ClassFindings, counts: Counts, estimate: float | None) -> dict[str, object]:
    return {
        **dict(zip(("tagged", "boxed", "reviewed", "boxes"), counts, strict=True)),
        "estimated_precision": estimate,
        "held_out_auc": item.auc,
        "presence_threshold": item.threshold,
        "held_out_negatives": item.negatives,
        "objectives": [_plain(value) for value in item.objectives],
        "notes": {key: _plain(value) for key, value in item.notes.items()},
    }


def _plain(value: object) -> object:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not isfinite(value) else value


def _own_path(image: ImageFindings, root: Path | None) -> str | None:
    return str(image.source.content) if root is None and isinstance(image.source.content, Path) else None


def read_findings(folder: Path, file: str, images: Path | None = None) -> Findings:
    """The boxes in one of an output folder's COCO files, with those of their images that are still the same.

    Args:
        images: The image folder, in place of the one that the summary names.
    """
    if not (folder / "summary.json").is_file():
        raise InputError(f"{folder} has no summary.json. Give the output folder of `tagbox annotate` or `predict`.")
    boxes = read_coco(folder / file)
    try:
        summary = json.loads((folder / "summary.json").read_bytes())
        if summary["version"] > VERSION:
            raise InputError(f"{folder} was written by a newer tagbox. Upgrade tagbox.")
        root = existing_folder(images) if images else _image_folder(folder, summary)
        # Copying with `*` leaves the hidden file behind. The images then go unchecked.
        sources = json.loads((folder / SOURCES).read_bytes()) if (folder / SOURCES).exists() else {}
        found = [_image(image, boxes.classes, root, *sources.get(image.name, ("", (), None))) for image in boxes.images]
    except InputError:
        raise
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"The summary in {folder} is damaged. Run `tagbox annotate` again.") from None
    return Findings(root, [ClassFindings(name) for name in boxes.classes], _still_there(found, root))


def _image_folder(folder: Path, summary: dict[str, Any]) -> Path | None:
    """Where the images were, or else the same place beside an output folder that moved with them."""
    if summary["images"] is None:
        return None
    absolute, relative = Path(summary["images"]), (folder / summary["images_from_here"]).resolve()
    return relative if relative.is_dir() and not absolute.is_dir() else absolute


def _image(
    image: BoxedImage,
    classes: Sequence[str],
    root: Path | None,
    digest: str,
    corrected: Sequence[str],
    path: str | None,
) -> ImageFindings:
    if root is None and path is None:
        raise InputError("That run's images were in memory. Use `annotations.export(...)` in the same program.")
    source = ImageSource(image.name, root / image.name if root else Path(str(path)))
    labels = tuple(label for label, name in enumerate(classes) if name in corrected)
    return ImageFindings(
        source, digest, image.size_wh, image.boxes, np.ones(len(image.boxes), bool), image.tags, labels
    )


def _still_there(images: Sequence[ImageFindings], root: Path | None) -> list[ImageFindings]:
    """Boxes hold only for the picture that they were found in."""
    same = list(progress.track(parallel_map(_is_unchanged, images), "Checking the images", len(images)))
    lost = [image.source.name for image, unchanged in zip(images, same, strict=True) if not unchanged]
    if not any(same):
        raise InputError(f"The run's images are no longer in {root or 'place'}. Give their folder with --images.")
    if lost:
        log.warning(
            "Images left out, as they are gone or have changed since the run: %d, such as %s.", len(lost), lost[0]
        )
    return list(compress(images, same))


def _is_unchanged(image: ImageFindings) -> bool:
    try:
        return image.digest in ("", image.source.digest())
    except UnreadableImageError:
        return False
