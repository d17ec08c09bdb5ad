"""The boxes of one image, and of a set of images."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.errors import InputError

UNKNOWN_SIZE = (0, 0)
"""The size of an image whose file gives boxes in pixels, but no size."""
UNIT_SIZE = (1, 1)
"""The size of an image whose file gives boxes as shares of its sides, but no size."""
MOST_PRINTED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Boxes:
    """Parallel arrays, a row a box. `Boxes()` is the empty case.

    Attributes:
        xyxy: (n, 4) corners, zero-based and half-open, in pixels of the upright original.
        labels: (n,) indices into the class names.
        scores: (n,) confidence from 0 to 1.
        classes: The names that the labels index, if they are known.
    """

    xyxy: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    labels: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    scores: Floats = field(default_factory=lambda: np.zeros(0))
    classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, dtype in (("xyxy", np.float64), ("labels", np.int64), ("scores", np.float64)):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype))
        if self.xyxy.size == 0:
            object.__setattr__(self, "xyxy", np.zeros((0, 4)))
        shapes = self.xyxy.shape, self.labels.shape, self.scores.shape
        count = self.labels.size
        if shapes != ((count, 4), (count,), (count,)):
            raise InputError(f"Boxes need xyxy, labels and scores of shapes (n, 4), (n,) and (n,), not {shapes}.")
        if not np.isfinite(self.xyxy).all() or (self.xyxy[:, 2:] < self.xyxy[:, :2]).any():
            raise InputError("Boxes need finite corners with x0 <= x1 and y0 <= y1.")
        if self.classes and ((self.labels < 0) | (self.labels >= len(self.classes))).any():
            raise InputError(f"Labels must index the classes {self.classes}, from 0. Give every class's name.")

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: Ints | Mask | slice) -> Boxes:
        return Boxes(self.xyxy[rows], self.labels[rows], self.scores[rows], self.classes)

    def __repr__(self) -> str:
        shown = self[:MOST_PRINTED]
        names, corners = shown.class_names.tolist(), shown.xyxy.round(1).tolist()
        rows = zip(names, shown.scores, corners, strict=True)
        lines = [f"  {name:{max(map(len, names))}}  {score:.2f}  {xyxy}" for name, score, xyxy in rows]
        more = [f"  and {len(self) - len(shown)} more"] if len(self) > len(shown) else []
        return "\n".join(["Boxes(", *lines, *more, ")"]) if lines else "Boxes()"

    @property
    def class_names(self) -> NDArray[np.str_]:
        """(n,) the name of each box's class. Without `classes`, its label as text."""
        return np.array(self.classes)[self.labels] if self.classes else self.labels.astype(str)

    @classmethod
    def join(cls, parts: Iterable[Boxes]) -> Boxes:
        """All the rows of `parts`, in order. They keep their `classes` if all have the same."""
        parts = list(parts)
        rows = [(part.xyxy, part.labels, part.scores) for part in (cls(), *parts)]
        xyxy, labels, scores = (np.concatenate(column) for column in zip(*rows, strict=True))
        classes = {tuple(part.classes) for part in parts if len(part)}
        return cls(xyxy, labels, scores, classes.pop() if len(classes) == 1 else ())


@dataclass(frozen=True, eq=False)
class BoxedImage:
    """One image and its boxes.

    Attributes:
        name: Its path relative to the image folder, with `/`.
        size_wh: Its upright size in pixels. Read from another tool's file, it may be `UNKNOWN_SIZE` or `UNIT_SIZE`.
        boxes: Its objects.
        tags: Indices of the classes that it is tagged with, whether or not they have a box.
        ignored: Crowds and difficult objects of a truth file, which scoring passes over.
        untouched: The rows of `boxes` that a review tool marks as predictions that nobody changed.
        corrected: The classes whose boxes here are marked as a person's.
        submitted: Whether a review tool says that a person finished the image.
        handout: The id under which tagbox handed the image out for review, if the format carries one.
    """

    name: str
    size_wh: tuple[int, int]
    boxes: Boxes = field(default_factory=Boxes)
    tags: tuple[int, ...] = ()
    ignored: Boxes = field(default_factory=Boxes)
    untouched: tuple[int, ...] = ()
    corrected: tuple[int, ...] = ()
    submitted: bool = False
    handout: str = ""


@dataclass(frozen=True, eq=False)
class BoxSet:
    """Images with their boxes, and the class names that the labels index."""

    classes: tuple[str, ...]
    images: tuple[BoxedImage, ...]
