"""Telling the user's own boxes from ours in a file that a review tool exported whole.

The unit is one class in one image. It counts as corrected if its boxes differ from those that we handed out.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.core.geometry import area, clip
from tagbox.data.dataset import Dataset
from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.features.store import Described
from tagbox.formats.alignment import align
from tagbox.output.history import Key, ProposedBoxes, Rows
from tagbox.runner.images import Corrections

FEWEST_UNCHANGED_SHARE = 0.25
"""A file with fewer of our boxes than this was drawn afresh, and a box within a pixel of ours is a coincidence."""


@dataclass(frozen=True, eq=False)
class _Entry:
    """The boxes that the file has for one class in one image."""

    name: str
    label: int
    key: Key
    rows: Rows
    slack: float
    untouched: bool

    def within(self, ours: Rows, *, rounded: bool) -> bool:
        """Whether each of these boxes is one of ours."""
        left = list(ours)
        for box in self.rows:
            twin = next((other for other in left if _same_box(box, other, self.slack, rounded)), None)
            if twin is None:
                return False
            left.remove(twin)
        return True

    def repeats(self, proposed: ProposedBoxes, *, rounded: bool = True) -> bool:
        """Whether these are just the boxes that we proposed."""
        ours = proposed.boxes.get(self.key, [])
        return len(ours) == len(self.rows) and self.within(ours, rounded=rounded)


def find_corrections(
    file: BoxSet,
    images: Sequence[Described],
    dataset: Dataset,
    history: Sequence[ProposedBoxes],
    first_run: Callable[[], ProposedBoxes],
) -> Corrections:
    """The boxes in `file` that the user drew, corrected or left after deleting others.

    Args:
        first_run: Makes our boxes again, for a file that may be a whole task of which there is no record here.
    """
    classes = dataset.classes
    aligned, strangers = align(file, {image.source.name: image.size_wh for image in images}, classes)
    warnings = _check_images(aligned, strangers, images[0].source.name) + _check_classes(aligned, classes)
    digests = {image.source.name: image.digest for image in images}
    declared = set(map(tag_key, file.classes))  # A file says nothing about any other class.
    labels = [label for label, name in enumerate(classes) if tag_key(name) in declared]
    entries = [entry for image in aligned.images for entry in _entries(image, digests[image.name], classes, labels)]
    may_be_whole = 2 * len({entry.name for entry in entries if entry.rows}) > dataset.tags.any(1).sum()
    base = _origin(entries, [first_run()] if may_be_whole and not history else history)
    rows = {(entry.name, entry.label): entry.rows for entry in _users_entries(entries, base, history)}
    if base:  # An export may leave images out, and the user's earlier work on those still holds.
        earlier = base.corrected - {entry.key for entry in entries}
        pairs = product(digests.items(), enumerate(classes))
        rows |= {(name, label): base.boxes[d, title] for (name, d), (label, title) in pairs if (d, title) in earlier}
    if not rows:
        warnings.append("The corrections hold no box that you drew, changed or deleted, so they teach nothing.")
    return Corrections({key: np.reshape(value, (-1, 4)) for key, value in rows.items()}, warnings)


def _check_images(aligned: BoxSet, strangers: Sequence[str], example: str) -> list[str]:
    if not aligned.images:
        names = f" They name '{strangers[0]}', where the images have names like '{example}'." if strangers else ""
        raise InputError(f"The corrections are for none of the images in this run.{names}")
    if not strangers:
        return []
    return [f"The corrections name images that are not in this run ({len(strangers)}, such as '{strangers[0]}')."]


def _check_classes(aligned: BoxSet, classes: Sequence[str]) -> list[str]:
    used = {aligned.classes[label] for image in aligned.images for label in image.boxes.labels}
    foreign = ", ".join(f"'{name}'" for name in sorted(used.difference(classes)))
    if foreign and used.isdisjoint(classes):
        tags = ", ".join(f"'{name}'" for name in classes)
        raise InputError(f"The corrections are labelled {foreign}, but the tags are {tags}. Give them the same names.")
    return [f"The corrections labelled {foreign} are not used, since no image has that tag."] if foreign else []


def _entries(image: BoxedImage, digest: str, classes: Sequence[str], labels: Sequence[int]) -> Iterator[_Entry]:
    xyxy = clip(image.boxes.xyxy, image.size_wh)
    rows: dict[int, list[int]] = {label: [] for label in labels}
    for row in np.flatnonzero(area(xyxy) > 0).tolist():
        rows.get(int(image.boxes.labels[row]), []).append(row)
    slack = 0.06 + 2e-5 * max(image.size_wh)  # One decimal of a pixel, or five of the image's side.
    for label, chosen in rows.items():
        boxes = [xyxy[row].tolist() for row in chosen]
        yield _Entry(image.name, label, (digest, classes[label]), boxes, slack, set(chosen) <= set(image.untouched))


def _same_box(box: list[float], ours: list[float], slack: float, rounded: bool) -> bool:
    shifts = [theirs - own for theirs, own in zip(box, ours, strict=True)]
    if max(map(abs, shifts)) <= slack:
        return True
    # Pascal VOC has whole pixels. Tools round either way, and some keep its 1-based top left corner.
    near = min(shifts) > -1 and max(shifts[:2]) <= 1.5 + slack and max(shifts[2:]) < 1
    return rounded and near and all(abs(value - round(value)) <= slack for value in box)


def _origin(entries: Sequence[_Entry], history: Sequence[ProposedBoxes]) -> ProposedBoxes | None:
    """The proposed boxes that the file was made from: the newest of those that it repeats most."""
    boxed = [entry for entry in entries if entry.rows]
    best = max(history, key=lambda proposed: sum(entry.repeats(proposed) for entry in boxed), default=None)
    if best is None:
        return None
    unchanged = sum(entry.repeats(best) for entry in boxed if entry.key not in best.corrected)
    exact = any(entry.repeats(best, rounded=False) for entry in boxed if entry.key not in best.corrected)
    return best if unchanged and (exact or unchanged >= FEWEST_UNCHANGED_SHARE * len(boxed)) else None


def _users_entries(
    entries: Sequence[_Entry], base: ProposedBoxes | None, history: Sequence[ProposedBoxes]
) -> list[_Entry]:
    remembered = {digest for proposed in history for digest, _ in proposed.boxes}
    boxed = [entry for entry in entries if entry.rows]
    if base is None:
        # A tool's own mark is all there is to go by for an image that we have no record of.
        return [entry for entry in boxed if entry.key[0] in remembered or not entry.untouched]
    users = [entry for entry in boxed if _is_users(entry, base, history)]
    empty = [entry for entry in entries if not entry.rows]
    emptied = [entry for entry in empty if entry.key in base.boxes and entry.key not in base.corrected]
    # If most of our boxes are gone, the images are not done yet: nobody looked and found them empty.
    trusted = len(emptied) < 2 * (len(boxed) - len(users))
    return users + [entry for entry in empty if entry.key in base.corrected] + (emptied if trusted else [])


def _is_users(entry: _Entry, base: ProposedBoxes, history: Sequence[ProposedBoxes]) -> bool:
    if entry.repeats(base):
        return entry.key in base.corrected
    if entry.within(base.boxes.get(entry.key, []), rounded=True):
        return True
    # A task may mix the boxes of several rounds.
    return all(entry.key in proposed.corrected for proposed in history if entry.repeats(proposed))
