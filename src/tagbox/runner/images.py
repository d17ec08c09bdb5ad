"""The readable images of a run, with byte-identical copies counted once, and the user's corrections to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.data.images import Skipped
from tagbox.errors import InputError
from tagbox.features.store import Described

FEWEST_IMAGES = 2
"""One image has nothing in common with others, so a class needs two."""
FEWEST_NEGATIVES = 10
"""With fewer, a new image without the object outscores them all too often."""


@dataclass(frozen=True, eq=False)
class Corrections:
    """The user's boxes by image name and label. No rows means that the user deleted them all."""

    boxes: Mapping[tuple[str, int], Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class DistinctImages:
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
    def of(cls, described: Sequence[Described | Skipped]) -> DistinctImages:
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

    def in_any_copy(self, given: Mask) -> Mask:
        """From a row for each given image to one for each distinct image."""
        merged = np.zeros((len(self.distinct), *given.shape[1:]), bool)
        np.logical_or.at(merged, self.places, given[self.readable])
        return merged

    def in_every_copy(self, given: Mask) -> Mask:
        """As `in_any_copy`."""
        return ~self.in_any_copy(~given)

    def merge_tags(self, tags: Mask, unsorted: Mask | bool = False) -> tuple[Mask, list[str]]:
        """The tags of each distinct image, and a warning that names any copy that was given as background."""
        merged, background = self.in_any_copy(tags), np.asarray(~(tags.any(1) | unsorted))
        both = np.flatnonzero(merged[self.places].any(1) & background[self.readable])
        names = ", ".join(self.files[index].source.name for index in both.tolist())
        warning = f"These are background but also copies of tagged images, so they count as tagged: {names}."
        return merged, [warning] if names else []

    def by_place(self, corrections: Corrections) -> dict[tuple[int, int], Floats]:
        """The user's boxes by distinct image and class."""
        places = {file.source.name: int(place) for file, place in zip(self.files, self.places, strict=True)}
        return {(places[name], label): xyxy for (name, label), xyxy in corrections.boxes.items()}


def learnable(tags: Mask, classes: Sequence[str]) -> Mask:
    """Which classes have enough images. There must be one."""
    counts = tags.sum(0)
    if not (counts >= FEWEST_IMAGES).any():
        found = ", ".join(f"'{name}' has {count}" for name, count in zip(classes[:5], counts, strict=False))
        raise InputError(
            f"Too few images: a class needs {FEWEST_IMAGES} different readable images, and works best with 20 or more, "
            f"but {found}. Add images, or give them all one class with --label. "
            "An unsorted image counts once it has a box."
        )
    return np.asarray(counts >= FEWEST_IMAGES)
