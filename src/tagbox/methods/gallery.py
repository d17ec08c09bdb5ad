"""The readable images of a run, with byte-identical copies counted once, and the task that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tagbox.data.arrays import Floats, Ints, Mask
from tagbox.data.boxes import Boxes
from tagbox.data.images import Skipped
from tagbox.errors import InputError
from tagbox.features.store import Described
from tagbox.methods.known import Known

FEWEST_IMAGES = 2
"""One image has nothing in common with others, so a class needs two."""


@dataclass(frozen=True, eq=False)
class Gallery:
    """Images as the user named them, and as a method sees them.

    Attributes:
        files: The readable images, in the order given.
        distinct: One of each content, ordered by digest.
        places: (files,) where each file is in `distinct`.
        readable: (given,) which of the given images are in `files`.
        skipped: The others.
    """

    files: Sequence[Described]
    distinct: Sequence[Described]
    places: Ints
    readable: Mask
    skipped: Sequence[Skipped]

    @classmethod
    def of(cls, described: Sequence[Described | Skipped]) -> "Gallery":
        """Sort out what the feature store returned."""
        files = [item for item in described if isinstance(item, Described)]
        skipped = [item for item in described if isinstance(item, Skipped)]
        if not files:
            raise InputError(f"No image could be read. The first, {skipped[0].name}: {skipped[0].cause}.")
        _, first, places = np.unique([file.digest for file in files], return_index=True, return_inverse=True)
        readable = np.array([isinstance(item, Described) for item in described])
        return cls(files, [files[index] for index in first], places, readable, skipped)

    def first_file(self, place: int) -> int:
        """The index of the first file that is a copy of `distinct[place]`."""
        return int(np.argmax(self.places == place))

    def merge_tags(self, tags: Mask) -> tuple[Mask, list[str]]:
        """The tags of each distinct image, and a warning that names any copy that was given as background."""
        given = tags[self.readable]
        merged = np.zeros((len(self.distinct), tags.shape[1]), bool)
        np.logical_or.at(merged, self.places, given)
        both = np.flatnonzero(merged[self.places].any(1) & ~given.any(1))
        names = ", ".join(self.files[index].source.name for index in both.tolist())
        warning = f"These are background but also copies of tagged images, so they count as tagged: {names}."
        return merged, [warning] if names else []

    def reviews(self, known: Known) -> dict[tuple[int, int], Floats]:
        """The user's boxes by distinct image and class."""
        places = {file.source.name: int(place) for file, place in zip(self.files, self.places, strict=True)}
        return {(places[name], label): xyxy for (name, label), xyxy in known.boxes.items()}


def reviewed_tags(tags: Mask, reviews: Mapping[tuple[int, int], Floats]) -> Mask:
    """The tags as the user's boxes have them: a drawn box adds its tag, and deleting every box removes it."""
    tags = tags.copy()
    for pair, xyxy in reviews.items():
        tags[pair] = len(xyxy) > 0
    return tags


def learnable(tags: Mask, classes: Sequence[str]) -> list[int]:
    """The classes that have enough images. There must be one."""
    counts = tags.sum(0)
    if not (counts >= FEWEST_IMAGES).any():
        found = ", ".join(f"'{name}' has {count}" for name, count in zip(classes[:5], counts, strict=False))
        raise InputError(
            f"Too few images: a class needs {FEWEST_IMAGES} different readable images, and works best with 20 or more, "
            f"but {found}. Add images, or give them all one class with --label."
        )
    return [label for label, count in enumerate(counts) if count >= FEWEST_IMAGES]


def task_boxes(reviews: Mapping[tuple[int, int], Floats], labels: Sequence[int]) -> dict[int, Boxes]:
    """The reviews as `Task.known`, for a task that has only the classes `labels`."""
    known: dict[int, Boxes] = {}
    for place, label in sorted(reviews):
        if label in labels and len(xyxy := reviews[place, label]):
            boxes = Boxes(xyxy, np.full(len(xyxy), labels.index(label)), np.ones(len(xyxy)))
            known[place] = Boxes.join([known.get(place, Boxes()), boxes])
    return known
