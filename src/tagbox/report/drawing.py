"""Boxes and evidence as `static/drawing.js` takes them."""

import base64
from pathlib import Path
from typing import TypedDict

import numpy as np
from PIL import Image

from tagbox.core.boxes import Boxes
from tagbox.method import Evidence

STATIC = Path(__file__).with_name("static")


class PlainBox(TypedDict):
    """A row of `Boxes`."""

    xyxy: list[float]
    label: int
    score: float


def plain_boxes(boxes: Boxes) -> list[PlainBox]:
    """The rows, with scores rounded. Only the user's boxes score 1."""
    scores = np.where(boxes.scores < 1, boxes.scores.round(3).clip(max=0.999), 1)
    rows = zip(boxes.xyxy.round(2).tolist(), boxes.labels.tolist(), scores.tolist(), strict=True)
    return [PlainBox(xyxy=xyxy, label=label, score=score) for xyxy, label, score in rows]


def packed_maps(evidence: Evidence, side: int) -> dict[str, tuple[int, int, str]]:
    """The width, height and bytes of each map, reduced to `side`. The page paints them itself."""
    pictures = {name: Image.fromarray(grey) for name, grey in evidence.maps.items()}
    for picture in pictures.values():
        picture.thumbnail((side, side), Image.Resampling.BOX)
    return {name: (*small.size, base64.b64encode(small.tobytes()).decode()) for name, small in pictures.items()}
