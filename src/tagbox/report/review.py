"""`report.html`: the boxes of a run, least certain first, with what was learned and what was left out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.boxes import Boxes
from tagbox.data.images import read_image
from tagbox.data.sources import relative_name
from tagbox.errors import UnreadableImageError
from tagbox.method import Evidence
from tagbox.report.drawing import STATIC, packed_maps, plain_boxes
from tagbox.report.pages import data_url, jpeg, thumbnail, write_page
from tagbox.runner.findings import Doubt, Findings, ImageFindings

MOST_EMBEDDED = 500
"""Up to this many thumbnails lie in the page, which can then be sent alone. More go in a folder beside it."""
MOST_RUNNERS_UP = 5
EVIDENCE_SIDE = 40
CROP_SIDE = 128


def write_report(findings: Findings, folder: Path, final: Path | None = None) -> None:
    """Write `report.html` into `folder`, which is to become `final`, and for a large run `thumbnails/`."""
    images = findings.images
    cards = [card for index, image in enumerate(images) for card in _cards(index, image, findings.predicted)]
    doubts = [_doubt_card(doubt, images[doubt.image]) for doubt in findings.doubts]
    shown = {index: images[index] for index in sorted({card["image"] for card in cards + doubts})}
    urls, root = _thumbnails(list(shown.values()), folder), findings.root
    photos = relative_name(root, (final or folder).resolve()) if root else None
    data = {
        "classes": [item.name for item in findings.classes],
        "images": {index: _image(image, urls[image.digest], photos) for index, image in shown.items()},
        "cards": cards,
        "doubts": doubts,
    }
    write_page(
        "review.html",
        folder / "report.html",
        findings=findings,
        data=data,
        summaries=_class_summaries(findings),
        maps=sorted({name for card in cards for name in card["maps"]}),
        drawing=data_url((STATIC / "drawing.js").read_bytes(), "text/javascript"),
        script=(STATIC / "report.js").read_text(encoding="utf-8"),
    )


def _image(image: ImageFindings, thumbnail_url: str, photos: str | None) -> dict[str, object]:
    name = image.source.name
    original = photos and quote(f"{photos}/{name}", errors="surrogateescape")
    return {"name": name, "size": image.size_wh, "thumbnail": thumbnail_url, "original": original}


def _cards(index: int, image: ImageFindings, predicted: bool) -> Iterator[dict[str, Any]]:
    """A card for each class that the image is tagged with or was found to show."""
    labels = sorted({*image.tags, *image.boxes.labels.tolist()})
    for label in labels or [-1] * (predicted or image.unsorted):
        yield _card(index, image, label, image.candidates[~image.kept & (image.candidates.labels == label)])


def _doubt_card(doubt: Doubt, image: ImageFindings) -> dict[str, Any]:
    """It shows the boxes that are in the output, or else the best guess as a runner-up."""
    guess = Boxes() if doubt.label in image.boxes.labels else doubt.boxes
    return {**_card(doubt.image, image, doubt.label, guess), "tagged": doubt.tagged}


def _card(index: int, image: ImageFindings, label: int, others: Boxes) -> dict[str, Any]:
    return {
        "image": index,
        "label": label,
        "boxes": plain_boxes(image.candidates[image.kept & (image.candidates.labels == label)]),
        "others": plain_boxes(others[:MOST_RUNNERS_UP]),
        "corrected": label in image.corrected,
        "maps": packed_maps(image.evidence.get(label, Evidence()), EVIDENCE_SIDE),
    }


def _thumbnails(images: Sequence[ImageFindings], folder: Path) -> dict[str, str]:
    """The address of each image's thumbnail, by digest."""
    distinct = {image.digest: image for image in images}
    embed = len(distinct) <= MOST_EMBEDDED
    if not embed:
        (folder / "thumbnails").mkdir()

    def address(image: ImageFindings) -> str:
        try:
            content = thumbnail(image.source)
        except UnreadableImageError:  # It went missing during the run; its boxes still stand.
            return "data:,"
        if embed:
            return data_url(content)
        name = f"thumbnails/{image.digest[:20]}.jpg"
        (folder / name).write_bytes(content)
        return name

    made = progress.track(parallel_map(address, distinct.values()), "Writing the report", len(distinct))
    return dict(zip(distinct, made, strict=True))


def _class_summaries(findings: Findings) -> list[dict[str, object]]:
    """What the page shows of each class."""
    crop = partial(_crop, findings.images)
    return [
        {
            "item": item,
            "counts": counts,
            "estimate": estimate,
            "curve": _curve(item.objectives),
            "exhibits": [(exhibit, list(filter(None, map(crop, exhibit.crops)))) for exhibit in item.exhibits],
        }
        for item, counts, estimate in zip(findings.classes, findings.counts(), findings.estimates(), strict=True)
    ]


def _curve(values: Sequence[float]) -> str:
    """The points of an SVG line, in a frame of 100 by 20."""
    if len(values) < 2:
        return ""
    heights = (np.max(values) - np.asarray(values)) / (np.ptp(values) or 1) * 20
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, 100, len(values)), heights, strict=True))


def _crop(images: Sequence[ImageFindings], crop: tuple[int, tuple[float, float, float, float]]) -> str | None:
    image, (x0, y0, x1, y1) = images[crop[0]], crop[1]
    with suppress(UnreadableImageError):
        side = ceil(max(image.size_wh) * CROP_SIDE / max(x1 - x0, y1 - y0, CROP_SIDE))
        picture = Image.fromarray(read_image(image.source, side).rgb)
        left, top, right, bottom = (round(value * picture.width / image.size_wh[0]) for value in (x0, y0, x1, y1))
        return data_url(jpeg(np.asarray(picture.crop((left, top, max(right, left + 1), max(bottom, top + 1))))))
    return None
