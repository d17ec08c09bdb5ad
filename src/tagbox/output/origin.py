"""Finding the handout that a returned file was made from, and how the tool that wrote it rounds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Mask
from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.core.geometry import area, clip
from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.formats.alignment import align
from tagbox.output.handouts import HandedImage, Handout, ScoredRows

FEWEST_WHOLE, FEWEST_WHOLE_SHARE = 2, 0.1
"""A drawn box may equal one of ours in whole pixels by chance, so it takes this many to show where a file is from."""


def _by_size(rounding: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    return lambda xyxy: np.tile(rounding(xyxy[:, :2]), 2) + rounding(xyxy - np.tile(xyxy[:, :2], 2))


_ROUNDINGS: tuple[Callable[[Floats], Floats], ...] = (
    *(np.asarray, np.round, np.floor, np.ceil, _by_size(np.round), _by_size(np.floor)),
    lambda xyxy: np.hstack([np.floor(xyxy[:, :2]), np.ceil(xyxy[:, 2:])]),
)


class Convention(NamedTuple):
    """What a tool does to every box: one of `_ROUNDINGS`, and a shift of the corner, which Pascal VOC counts from 1."""

    rounding: int = 0
    shift: int = 0

    def __call__(self, xyxy: Floats) -> Floats:
        return np.asarray(_ROUNDINGS[self.rounding](xyxy) + self.shift * np.array([1, 1, 0, 0])).clip(0)


_EXACT = Convention()
# Only whole pixels are handed out as Pascal VOC, so only those can come back one too large.
_CONVENTIONS = [Convention(*pair) for pair in product(range(len(_ROUNDINGS)), (0, -1, 1)) if pair != (0, 1)]


@dataclass(frozen=True, eq=False)
class ReturnedImage:
    """An image as the file has it, under our name for it. Classes go by their `tag_key`.

    Attributes:
        untouched: The classes of which the tool says that nobody changed a box.
        corrected: The classes of which it says that somebody did, or confirmed one.
    """

    name: str
    digest: str
    size_wh: tuple[int, int]
    boxes: dict[str, ScoredRows]
    submitted: bool
    untouched: set[str]
    corrected: set[str]

    @property
    def slack(self) -> float:
        """What writing a number may lose: one decimal of a pixel, or five of the image's side."""
        return 0.06 + 2e-5 * max(self.size_wh)

    def twins(self, key: str, ours: ScoredRows, convention: Convention) -> Mask:
        """Whether each of the file's boxes of a class (rows) is each of `ours` (columns)."""
        theirs = np.reshape(self.boxes.get(key, []), (-1, 1, 5))[..., :4]
        return np.asarray(np.abs(theirs - convention(np.reshape(ours, (-1, 5))[:, :4])).max(2) <= self.slack)


@dataclass(frozen=True, eq=False)
class Origin:
    """A file's images, the names that are no image of ours, and the handout that it was made from, if any."""

    images: list[ReturnedImage]
    strangers: tuple[str, ...]
    handout: Handout | None = None
    convention: Convention = _EXACT


def find_origin(file: BoxSet, batch: str, current: Mapping[str, HandedImage], handouts: Sequence[Handout]) -> Origin:
    """The handout that the file names, or else the newest of those that it repeats most.

    Args:
        file: Images that all name the same handout, or none.
        batch: The digest of the whole file.
        current: The images as they are now. A handout's own names come first, since photos are renamed and replaced.
    """
    named = [handout for handout in handouts if handout.id and handout.id == file.images[0].handout]
    certain = [handout for handout in named or handouts if handout.batch == batch] or named
    read: dict[tuple[tuple[str, str], ...], Origin] = {}
    ranked: list[tuple[tuple[int, ...], Origin]] = []
    for handout in certain[-1:] or handouts:
        listed = {image.digest for image in handout.images.values()}
        images = {name: image for name, image in current.items() if image.digest not in listed} | handout.images
        with suppress(InputError):  # Names or shapes that do not fit: the file is not from this one.
            key = tuple((name, image.digest) for name, image in images.items())
            own = read[key] = read.get(key) or _read(file, images)
            convention, shown, repeated, gone = _compare(own.images, handout)
            if shown or certain:
                rank = repeated, -len(own.strangers), -gone, len(ranked)
                ranked.append((rank, Origin(own.images, own.strangers, handout, convention)))
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else _read(file, current)


def is_made_from(task: Handout, handout: Handout) -> bool:
    """Whether a task that was imported as drawn afresh shows that it repeats a handout."""
    images = [ReturnedImage(name, *image[:3], False, set(), set()) for name, image in task.images.items()]
    return _compare(images, handout)[1]


def _read(file: BoxSet, images: Mapping[str, HandedImage]) -> Origin:
    aligned, strangers = align(file, {name: image.size_wh for name, image in images.items()})
    keys = list(map(tag_key, aligned.classes))
    return Origin([_returned(image, images[image.name].digest, keys) for image in aligned.images], strangers)


def _returned(image: BoxedImage, digest: str, keys: Sequence[str]) -> ReturnedImage:
    rows = np.column_stack([clip(image.boxes.xyxy, image.size_wh), image.boxes.scores]).round(6)
    boxes, touched = dict[str, ScoredRows](), set()
    for row in np.flatnonzero(area(rows[:, :4]) > 0).tolist():
        boxes.setdefault(key := keys[image.boxes.labels[row]], []).append(rows[row].tolist())
        if row not in image.untouched:
            touched.add(key)
    corrected = {keys[label] for label in image.corrected}
    return ReturnedImage(image.name, digest, image.size_wh, boxes, image.submitted, boxes.keys() - touched, corrected)


def _compare(images: Sequence[ReturnedImage], handout: Handout) -> tuple[Convention, bool, int, int]:
    """The convention that fits best, whether the file shows that it is from the handout, and two counts.

    They are of the handout's boxes and scores that the file repeats, and of its boxes that the file lacks.
    """
    pairs = np.array(list(_pairs(images, handout))).reshape(-1, 12)
    theirs, ours, slack, (scored, inner, drawn) = pairs[:, :4], pairs[:, 4:8], pairs[:, 8:9], pairs[:, 9:].T > 0
    fewest = max(FEWEST_WHOLE, FEWEST_WHOLE_SHARE * sum(len(rows) for one in images for rows in one.boxes.values()))
    matches = {each: (np.abs(theirs - each(ours)) <= slack).all(1) for each in _CONVENTIONS}
    convention = max(matches, key=lambda each: matches[each].sum())
    convention = convention if matches[convention].sum() >= fewest else _EXACT
    handed = ((image, handout.images[image.name]) for image in images if image.name in handout.images)
    gone = sum(
        max(len(rows) - len(one.boxes.get(key, ())), 0) for one, own in handed for key, rows in own.boxes.items()
    )
    # A person's boxes also return from the task that they were drawn in, but that lacks most of the handout's.
    same = matches[convention] & inner & (~drawn | (gone < len(pairs)))
    fractional = (np.abs(theirs - theirs.round()) > slack).any(1)
    shown = scored.any() or (same & fractional).any() or same.sum() >= fewest
    return convention, bool(shown), int(matches[convention].sum() + scored.sum()), gone


def _pairs(images: Sequence[ReturnedImage], handout: Handout) -> Iterator[list[float]]:
    """For each of the file's boxes: it, the handout's nearest, the slack, and three flags.

    They say whether it has one of the handout's scores, which a moved box keeps; whether it is less than the whole
    image, which anybody boxes alike; and whether a run handed it out as a person's.
    """
    for image in images:
        handed = handout.images.get(image.name)
        for key, rows in image.boxes.items():
            if handed and (ours := handed.boxes.get(key)):
                scores = {row[4] for row in ours} - {1}
                nearest = np.abs(np.array(rows)[:, None, :4] - np.array(ours)[:, :4]).max(2).argmin(1)
                for row, place in zip(rows, nearest.tolist(), strict=True):
                    inner = sum(side != edge for side, edge in zip(row, (0, 0, *image.size_wh), strict=False)) > 1
                    drawn = bool(handout.id) and key in handed.corrected
                    yield [*row[:4], *ours[place][:4], image.slack, row[4] in scores, inner, drawn]
