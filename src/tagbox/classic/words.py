"""An image as HOG words at many scales (Ries et al., section 5.2)."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tagbox.classic.hog import CELL, hog_cells, join_cells
from tagbox.classic.pyramid import FLAT
from tagbox.core.arrays import Arrays, Floats, Ints, Mask, Pixels
from tagbox.core.vectors import unit, whitening_axes
from tagbox.learning.vocabulary import Vocabulary

VERSION = 1
WORDS = 10_000
SCALE_STEP = 2**-0.25
MIN_SIDE, MAX_SIDE = 640, 1024
"""An image is brought into this range first. From `MIN_SIDE`, the 13th scale is `COARSEST` cells long."""
COARSEST = 10
FEWEST_CELLS = 7
"""A thinner level is stretched to this, the height of the widest window."""
MIN_LENGTH = 0.8
"""A shorter descriptor is `FLAT`."""
NOISE_FLOOR, NOISE_SHARE = 1e5, 1e4
AXES = 32
WHITENING = 0.4
DESCRIPTORS_A_WORD = 20


def level_sizes(size_wh: tuple[int, int], zoom: int = 1) -> Ints:
    """(levels, 2) in cells, finest first: 13 scales, and more for a large image, until a window can span it."""
    longest = zoom * min(max(*size_wh, MIN_SIDE), MAX_SIDE) / CELL
    count = 1 + round(np.log(COARSEST / longest) / np.log(SCALE_STEP))
    scales = longest / max(size_wh) * SCALE_STEP ** np.arange(count)
    return np.asarray(np.maximum(np.rint(np.outer(scales, size_wh)), FEWEST_CELLS), np.int64)


def textured_descriptors(rgb: Pixels, cells_wh: Ints) -> Iterator[tuple[Mask, Floats]]:
    """For each level: which of its places are not flat, and their descriptors of 124 values."""
    copies: list[Pixels] = []
    for level, size_wh in enumerate((cells_wh * CELL).tolist()):
        # Reducing from two levels up keeps each step small enough for bilinear sampling not to alias.
        source = copies[level - 2] if level >= 2 and max(copies[level - 2].shape) < max(rgb.shape) else rgb
        copies.append(np.asarray(cv2.resize(source, size_wh, interpolation=cv2.INTER_LINEAR), np.uint8))
    noise = _noise(copies[0])
    for copy in copies:
        descriptors = join_cells(hog_cells(copy, noise))
        textured = np.einsum("yxv,yxv->yx", descriptors, descriptors) > MIN_LENGTH**2
        yield textured.ravel(), descriptors[textured]


def _noise(rgb: Pixels) -> float:
    """The block energy below which a gradient is faint for this image, whatever its contrast."""
    across = cv2.absdiff(rgb[1:-1:3, 2::3], rgb[1:-1:3, :-2:3]).astype(np.float32)
    steps = across + cv2.absdiff(rgb[2::3, 1:-1:3], rgb[:-2:3, 1:-1:3])
    return NOISE_FLOOR + NOISE_SHARE * float(np.square(np.maximum.reduce(cv2.split(np.asarray(steps)))).mean())


@dataclass(frozen=True, eq=False)
class WordDescriber:
    """`words` and `cells_wh`, the fields of a `Pyramid`.

    Attributes:
        mean: (124,) of the descriptors.
        axes: (124, `AXES`) their scaled principal axes. The vocabulary holds directions along these.
        zoom: 2 for double resolution.
    """

    mean: Floats
    axes: Floats
    vocabulary: Vocabulary
    zoom: int = 1

    @classmethod
    def learn(cls, descriptors: Floats, seed: int) -> WordDescriber:
        """Build the vocabulary from a sample of descriptors. A small sample gives fewer than `WORDS`."""
        sample = descriptors if len(descriptors) > 1 else np.eye(2, descriptors.shape[1], dtype=np.float32)
        mean, axes = sample.mean(axis=0), whitening_axes(sample, AXES, WHITENING, floor=1e-4)
        size = min(WORDS - 1, 1 + 2 * len(sample) // DESCRIPTORS_A_WORD)
        return cls(mean, axes, Vocabulary.learn(unit((sample - mean) @ axes), size, seed=seed))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> WordDescriber:
        """The inverse of `to_arrays`."""
        return cls(arrays["mean"], arrays["axes"], Vocabulary.from_arrays(arrays))

    def to_arrays(self) -> Arrays:
        """The arrays to store."""
        return {"mean": self.mean, "axes": self.axes, **self.vocabulary.to_arrays()}

    @property
    def size(self) -> int:
        """The number of words, `FLAT` among them."""
        return len(self.vocabulary) + 1

    @property
    def max_side(self) -> int:
        """Double resolution uses the original's own detail, if it has any."""
        return self.zoom * MAX_SIDE

    @cached_property
    def key(self) -> str:
        """Names the vocabulary too."""
        projection = hashlib.sha256(self.mean.tobytes() + self.axes.tobytes()).hexdigest()
        return f"words {VERSION} zoom {self.zoom} {projection} {self.vocabulary.digest}"

    def prepare(self) -> None:
        """There is nothing to set up."""

    def project(self, descriptors: Floats) -> Floats:
        """Descriptors as the vocabulary sees them."""
        return unit(descriptors @ self.axes - self.mean @ self.axes)

    def __call__(self, rgb: Pixels) -> Arrays:
        cells_wh = level_sizes((rgb.shape[1], rgb.shape[0]), self.zoom)
        levels = [(textured, self.project(rows)) for textured, rows in textured_descriptors(rgb, cells_wh)]
        textured, points = (np.concatenate(parts) for parts in zip(*levels, strict=True))
        words = np.full(len(textured), FLAT, np.uint16)
        words[textured] = 1 + self.vocabulary.assign(points)
        return {"words": words, "cells_wh": cells_wh}
