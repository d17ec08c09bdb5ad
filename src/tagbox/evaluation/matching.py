"""Pairing the boxes of one class in one image with its objects. Boxes come best first."""

from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import MIN_IOU, area, hits, intersection, iou

NEAR_IOU = 0.1
"""A box that overlaps an object by this much is moved onto it in one edit. Another is deleted and drawn anew."""


class Outcome(NamedTuple):
    """How the boxes of one class fared in one image.

    Attributes:
        located: Whether the best box is on an object, ignored ones included.
        boxes: The boxes that count: all but those that are on an ignored object alone.
        matched: Those that took an object at `MIN_IOU`.
        overlaps: For each object, its IoU with the box assigned to it, or 0.
        edits: The boxes that a person must move, add or delete. Clearing the image is one edit.
    """

    located: bool
    boxes: int
    matched: int
    overlaps: Floats
    edits: int


def judge(xyxy: Floats, objects: Floats, ignored: Floats) -> Outcome:
    """Match boxes to objects both ways: by score at `MIN_IOU`, and by overlap as Ries et al. do."""
    overlap = iou(xyxy, objects)
    on_object, on_ignored = (overlap >= MIN_IOU).any(1), (iou(xyxy, ignored) >= MIN_IOU).any(1)
    overlap = overlap[on_object | ~on_ignored]
    located = bool(np.asarray(on_object | on_ignored)[:1].any())
    assigned = _assign_by_overlap(overlap)
    edits = len(overlap) + len(objects) - (assigned >= NEAR_IOU).sum() - (assigned >= MIN_IOU).sum()
    return Outcome(located, len(overlap), int(hits(overlap).sum()), assigned, min(int(edits), len(objects) + 1))


def coco_hits(xyxy: Floats, objects: Floats, crowds: Floats) -> tuple[Mask, Mask]:
    """Which boxes take an object by COCO's rules, and which count: a box that lies mostly in a crowd does not."""
    taken = hits(iou(xyxy, objects[::-1]))  # Of equally good objects, COCO takes the last.
    in_crowd = (intersection(xyxy, crowds) >= MIN_IOU * np.maximum(area(xyxy), 1e-12)[:, None]).any(1)
    return taken, taken | ~in_crowd


def _assign_by_overlap(overlap: Floats) -> Floats:
    """Pair boxes and objects one to one, the largest overlap first."""
    assigned, used = np.zeros(overlap.shape[1]), set()
    rows, columns = np.nonzero(overlap)
    pairs = zip(overlap[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
    for value, row, column in sorted(pairs, reverse=True):
        if row not in used and not assigned[column]:
            assigned[column] = value
            used.add(row)
    return assigned
