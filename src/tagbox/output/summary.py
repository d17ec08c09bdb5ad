"""`summary.json`, and reading a run back from its output folder."""

import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from math import isfinite
from pathlib import Path
from typing import Any

import msgspec

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.boxes import BoxedImage, Boxes
from tagbox.data.images import ImageSource, Skipped
from tagbox.data.sources import existing_folder, relative_name
from tagbox.errors import InputError, UnreadableImageError
from tagbox.formats.coco import read_coco
from tagbox.output.old_folders import SOURCES, sources_of_version_1
from tagbox.runner.findings import ClassFindings, Counts, Doubt, Findings, ImageFindings

log = logging.getLogger(__name__)

VERSION = 2
LOST = "it is gone, or has changed since the run"


class _Source(msgspec.Struct, omit_defaults=True):
    """An entry of `SOURCES`, with classes as in `ImageFindings`. It has a path if the run has no image folder."""

    image: str
    sha256: str = ""
    path: str | None = None
    unsorted: bool = False
    screened: bool = False
    corrected: Sequence[str] = ()
    given: Sequence[str] = ()
    uncertain: Sequence[str] = ()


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
            "unsorted": len(findings.waiting()),
            "screened": sum(image.screened for image in images),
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
        "removed_tags": [{"image": image.source.name, "class": name} for image, name in findings.removed_tags()],
        "set_aside": [{"image": name, "cause": cause} for name, cause in findings.set_aside],
        "doubtful_tags": [
            {"image": images[doubt.image].source.name, "class": classes[doubt.label].name, "tagged": doubt.tagged}
            for doubt in findings.doubts
        ],
    }
    (staged / "summary.json").write_text(json.dumps(summary, indent=1) + "\n", encoding="ascii")
    sources = [
        _Source(
            *(image.source.name, image.digest, _own_path(image, root), image.unsorted, image.screened),
            *([classes[label].name for label in labels] for labels in (image.corrected, image.given, image.uncertain)),
        )
        for image in images
    ]
    (staged / SOURCES).write_text(json.dumps(msgspec.to_builtins(sources)), encoding="ascii")


def _class_summary(item: ClassFindings, counts: Counts, estimate: float | None) -> dict[str, object]:
    return {
        **dict(zip(("tagged", "boxed", "reviewed", "boxes"), counts, strict=True)),
        "estimated_precision": estimate,
        "held_out_auc": item.auc,
        "presence_threshold": item.threshold,
        "expected_misses": item.misses,
        "held_out_negatives": item.negatives,
        "objectives": [_plain(value) for value in item.objectives],
        "notes": {key: _plain(value) for key, value in item.notes.items()},
    }


def _plain(value: object) -> object:
    """JSON has no NaN or infinity."""
    return None if isinstance(value, float) and not isfinite(value) else value


def _own_path(image: ImageFindings, root: Path | None) -> str | None:
    return str(image.source.content) if root is None and isinstance(image.source.content, Path) else None


def read_summary(folder: Path) -> dict[str, Any]:
    """The content of `summary.json`, which is empty if there is none."""
    if not (folder / "summary.json").is_file():
        return {}
    with _reading(folder):
        summary = dict(json.loads((folder / "summary.json").read_bytes()))
        if summary["version"] > VERSION:
            raise InputError(f"{folder} was written by a newer tagbox. Upgrade tagbox.")
        return summary


def read_findings(folder: Path, images: Path | None = None, *, quick: bool = False) -> Findings:
    """An output folder's run, with those of its images that are still the same. Evidence and exhibits are not kept.

    Args:
        images: The image folder, in place of the one that the summary names.
        quick: As for `still_there`.
    """
    if not (summary := read_summary(folder)):
        raise InputError(f"{folder} has no summary.json. Give the output folder of `tagbox annotate` or `predict`.")
    kept, candidates = read_coco(folder / "annotations.json"), read_coco(folder / "candidates.json")
    with _reading(folder):
        root, classes = existing_folder(images) if images else _image_folder(folder, summary), candidates.classes
        sources = _sources(folder)
        predicted, ours = summary["command"] == "predict", {image.name: image for image in candidates.images}
        found = [_image(ours[i.name], i.boxes, sources[i.name], classes, root) for i in kept.images if i.name in ours]
        found = [replace(image, tags=(), given=()) if predicted else image for image in found]
        places = {image.source.name: place for place, image in enumerate(found)}
        doubts = [
            Doubt(places[item["image"]], classes.index(item["class"]), item["tagged"], Boxes())
            for item in summary["doubtful_tags"]
            if item["image"] in places
        ]
        causes = {item["class"]: item["cause"] for item in summary["unresolved_classes"]}
        items = [_class(name, causes.get(name), summary["classes"].get(name, {})) for name in classes]
        skipped = [Skipped(item["image"], item["cause"]) for item in summary["skipped"]]
        findings = Findings(root, items, found, predicted, skipped, doubts, summary["settings"], summary["warnings"])
    return still_there(findings, quick=quick)


def _class(name: str, cause: str | None, stored: Mapping[str, Any]) -> ClassFindings:
    auc, threshold = stored.get("held_out_auc"), stored.get("presence_threshold")
    objectives = [value for value in stored.get("objectives", ()) if value is not None]
    negatives, notes = stored.get("held_out_negatives", 0), stored.get("notes", {})
    return ClassFindings(
        name, cause, auc, threshold, negatives, objectives, notes=notes, misses=stored.get("expected_misses")
    )


def read_digests(folder: Path) -> dict[str, str]:
    """The digest of each image of an output folder's run, by name."""
    return {name: source.sha256 for name, source in _sources(folder).items()}


def _sources(folder: Path) -> dict[str, _Source]:
    """Copying with `*` leaves the hidden file behind. The images then go unchecked, as if of version 1."""
    with _reading(folder):
        listed = json.loads((folder / SOURCES).read_bytes()) if (folder / SOURCES).exists() else {}
        listed = sources_of_version_1(folder, listed, read_summary(folder)) if isinstance(listed, dict) else listed
        return {source.image: source for source in msgspec.convert(listed, list[_Source])}


def is_preview(settings: Mapping[str, object]) -> bool:
    """Whether a run with these settings was on a sample."""
    return bool(settings.get("preview") or settings.get("sample"))


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"The summary in {folder} is damaged. Run `tagbox annotate` again.") from None


def _image_folder(folder: Path, summary: dict[str, Any]) -> Path | None:
    """Where the images were, or else the same place beside an output folder that moved with them."""
    if summary["images"] is None:
        return None
    absolute, relative = Path(summary["images"]), (folder / summary["images_from_here"]).resolve()
    return relative if relative.is_dir() and not absolute.is_dir() else absolute


def _image(image: BoxedImage, kept: Boxes, stored: _Source, classes: Sequence[str], root: Path | None) -> ImageFindings:
    if root is None and stored.path is None:
        raise InputError("That run's images were in memory. Use `annotations.export(...)` in the same program.")
    source = ImageSource(image.name, root / image.name if root else Path(str(stored.path)))
    corrected, given, uncertain = (
        tuple(map(classes.index, names)) for names in (stored.corrected, stored.given, stored.uncertain)
    )
    boxes = image.boxes
    same = (boxes.xyxy[:, None] == kept.xyxy).all(2) & (boxes.scores[:, None] == kept.scores)
    chosen = (same & (boxes.labels[:, None] == kept.labels)).any(1)
    tags = tuple(label for label in image.tags if label in corrected or not stored.unsorted)  # Any box reads as a tag.
    found = ImageFindings(source, stored.sha256, image.size_wh, boxes, chosen, tags, corrected)
    return replace(found, given=given, uncertain=uncertain, unsorted=stored.unsorted, screened=stored.screened)


def still_there(findings: Findings, *, quick: bool = False) -> Findings:
    """Boxes hold only for the picture that they were found in. A `quick` check takes a file that exists as the same."""
    images, same, places, lost = findings.images, list[ImageFindings](), {}, []
    digests = progress.track(parallel_map(partial(_digest, quick), images), "Checking the images", len(images))
    for place, (digest, image) in enumerate(zip(digests, images, strict=True)):
        if digest and image.digest in ("", digest):
            places[place] = len(same)
            same.append(replace(image, digest=digest))
        else:
            lost.append(Skipped(image.source.name, LOST))
    if not same:
        place_name = findings.root or "place"
        raise InputError(f"The run's images are no longer in {place_name}. Give their folder with --images.")
    if lost:
        log.warning(
            "Images left out, as they are gone or have changed since the run: %d, such as %s.", len(lost), min(lost)[0]
        )
    doubts = [replace(doubt, image=places[doubt.image]) for doubt in findings.doubts if doubt.image in places]
    return replace(findings, images=same, doubts=doubts, skipped=[*findings.skipped, *lost])


def _digest(quick: bool, image: ImageFindings) -> str | None:
    if quick and image.digest and isinstance(image.source.content, Path):
        return image.digest if image.source.content.is_file() else None
    try:
        return image.source.digest()
    except UnreadableImageError:
        return None
