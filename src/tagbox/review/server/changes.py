"""Carrying out what the person did in the page. A change may arrive late, twice, or after another tab's."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import msgspec
import numpy as np

from tagbox.core.boxes import Boxes
from tagbox.errors import InputError
from tagbox.output.record import Act
from tagbox.report.drawing import PlainBox
from tagbox.review.drafts import Draft, write_draft
from tagbox.review.images import ReviewImage
from tagbox.review.review import Review


class Change(msgspec.Struct):
    """One thing that the person did. An undo repeats the fields of the submit that it takes back.

    Attributes:
        revision: How many acts the record held of the image when the page was given it.
        boxes: The person's. A draft that has None is dropped.
        shown: Those that the page was given.
        label: The one class that was accepted, in the grid.
    """

    kind: Literal["submit", "draft", "skip", "undo", "withdraw"]
    digest: str
    revision: int
    boxes: list[PlainBox] | None = None
    absent: list[int] = []
    shown: list[PlainBox] = []
    drawn: bool = False
    label: int | None = None


def apply_changes(review: Review, changes: Sequence[Change]) -> list[str]:
    """All is on disk when this returns. It returns what the person should know."""
    with review.folder.lock:
        review.folder.refresh()
        return [message for change in changes if (message := _apply(review, change))]


def _apply(review: Review, change: Change) -> str | None:
    image = review.folder.images.get(change.digest)
    if change.kind == "draft":
        _keep_draft(review, change)
    elif image is None:
        return _refuse(review, change, "An image is no longer part of this run, so it was not saved as reviewed.")
    elif change.kind == "submit":
        return _submit(review, image, change)
    elif change.kind == "skip":
        review.skip(image.found.source.name)
    elif not _is_latest(review, image, change):
        return f"{image.found.source.name} has been changed elsewhere since, so nothing was taken back."
    elif change.kind == "undo":
        review.folder.append([image.reversal()])
    else:
        review.withdraw(image.found.source.name)
    return None


def _act(review: Review, image: ReviewImage, change: Change) -> Act:
    boxes, shown = _boxes(change.boxes or []), _boxes(change.shown)
    return image.correction(review.classes, boxes, shown, drawn=change.drawn, absent=change.absent, only=change.label)


def _is_latest(review: Review, image: ReviewImage, change: Change) -> bool:
    """Whether the record's last act on the image is the one that the person means to take back."""
    if change.kind == "withdraw":
        return len(image.acts) == change.revision
    with suppress(InputError):
        return len(image.acts) == change.revision + 1 and image.acts[-1].boxes == _act(review, image, change).boxes
    return False


def _submit(review: Review, image: ReviewImage, change: Change) -> str | None:
    try:
        act = _act(review, image, change)
    except InputError as error:
        return _refuse(review, change, str(error))
    if len(image.acts) == change.revision:
        review.folder.append([act])
    elif not image.acts or image.acts[-1].boxes != act.boxes:
        return _refuse(review, change, f"{act.image} was changed in another tab or program first, and that stands.")
    if change.label is None:
        write_draft(review.folder.path, change.digest, None)
    return None


def _refuse(review: Review, change: Change, cause: str) -> str:
    """Whatever the person drew is kept all the same."""
    if change.boxes is None or change.label is not None:
        return cause
    _keep_draft(review, change)
    return f"{cause} Your version is kept as unfinished edits, which the editor will bring back."


def _keep_draft(review: Review, change: Change) -> None:
    write_draft(review.folder.path, change.digest, None if change.boxes is None else Draft(change.boxes, change.absent))


def _boxes(rows: Sequence[PlainBox]) -> Boxes:
    return Boxes(np.array([row["xyxy"] for row in rows]), np.array([row["label"] for row in rows]), np.ones(len(rows)))
