"""What every method is given, and what it returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask, Pixels
from tagbox.features.store import Described, Describer, FeatureStore


@dataclass(frozen=True, eq=False)
class Supervision:
    """What the user has said of one class.

    Attributes:
        tagged: (images,) which have its tag.
        corrected: (images,) where the user has drawn its objects, or deleted all its boxes.
        boxes: The user's boxes in shares of the image's sides, by image.
    """

    tagged: Mask
    corrected: Mask
    boxes: Mapping[int, Floats]

    @property
    def boxed(self) -> Ints:
        """The images in which the user drew a box."""
        return np.array(list(self.boxes), np.int64)

    def __getitem__(self, images: Ints) -> Supervision:
        boxes = {place: self.boxes[image] for place, image in enumerate(images.tolist()) if image in self.boxes}
        return Supervision(self.tagged[images], self.corrected[images], boxes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Supervision) and self._content() == other._content()

    def _content(self) -> tuple[object, ...]:
        return self.tagged.tobytes(), self.corrected.tobytes(), {i: xyxy.tolist() for i, xyxy in self.boxes.items()}


@dataclass(frozen=True, eq=False)
class Task:
    """What to learn from.

    Attributes:
        images: Distinct readable images, ordered by content so that names and file order change nothing.
        classes: The class names that labels index.
        tags: (images, classes). A class to learn has at least two tagged images, and any other class has none. An
            image that lacks a tag is a negative for that class.
        corrections: By image and label, all objects of the class as the user drew them, in pixels. There may be none.
        rounds: The most rounds of latent learning: 0 for none, None for the method's default.
        seed: The source of all randomness.
        prompts: By label, the user's own words for what to box.
        quick: Whether a fit may keep more of an earlier state than gives the very boxes of a fresh fit.
    """

    images: Sequence[Described]
    classes: tuple[str, ...]
    tags: Mask
    corrections: Mapping[tuple[int, int], Floats] = field(default_factory=dict)
    rounds: int | None = None
    seed: int = 0
    prompts: Mapping[int, str] = field(default_factory=dict)
    quick: bool = False

    @property
    def labels(self) -> list[int]:
        """The classes to learn."""
        return [int(label) for label in np.flatnonzero(self.tags.any(0))]

    def supervision(self, label: int) -> Supervision:
        """The tags and corrections of one class."""
        own = {image: xyxy for (image, other), xyxy in sorted(self.corrections.items()) if other == label}
        boxes = {image: xyxy / np.tile(self.images[image].size_wh, 2) for image, xyxy in own.items() if len(xyxy)}
        return Supervision(self.tags[:, label], np.isin(np.arange(len(self.images)), list(own)), boxes)


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A row of pictures that shows something a method learned about a class.

    Attributes:
        title: What the row shows.
        colours: RGB swatches.
        crops: Regions, each the index of one of the task's images and `xyxy` in pixels of the original.
    """

    title: str
    colours: tuple[tuple[int, int, int], ...] = ()
    crops: tuple[tuple[int, tuple[float, float, float, float]], ...] = ()


@dataclass(frozen=True, eq=False)
class Evidence:
    """Small grey maps, by name, that each cover a whole image: 255 where it looks like the class."""

    maps: Mapping[str, Pixels] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Finding:
    """The candidates for one class in one image, best first.

    Attributes:
        xyxy: (n, 4) in pixels of the upright original.
        scores: (n,) confidence from 0 to 1, given that the image shows the class.
        kept: (n,) the boxes that the method stands by, given that the image shows the class.
        presence: How much the image looks as if it shows the class, on any scale that holds for the whole class.
        evidence: Where it looks so.
    """

    xyxy: Floats
    scores: Floats
    kept: Mask
    presence: float
    evidence: Evidence = field(default_factory=Evidence)


@dataclass(frozen=True, eq=False)
class LearnedClass:
    """The outcome for one class.

    Attributes:
        findings: By the index of each tagged image.
        held_out: (images,) `Finding.presence` by a model that was trained on neither the image nor its near
            duplicates, for tagged images and negatives alike. NaN where it was not measured.
        trust: (images,) the chance that each tag, or lack of one, is right.
        objectives: The latent learner's objective after each round.
        exhibits: Pictures of what was learned.
        notes: Facts for the summary, such as whether the class name was used.
    """

    findings: Mapping[int, Finding]
    held_out: Floats
    trust: Floats
    objectives: Sequence[float] = ()
    exhibits: Sequence[Exhibit] = ()
    notes: Mapping[str, str | float | bool] = field(default_factory=dict)

    def covers(self, tagged: Mask) -> bool:
        """Whether it is of this many images, and has findings in just the `tagged` ones."""
        return len(self.held_out) == len(tagged) and sorted(self.findings) == np.flatnonzero(tagged).tolist()


@dataclass(frozen=True, eq=False)
class Learned[M]:
    """The outcome of `Method.fit`.

    Attributes:
        model: What `detect` needs. Model files store it.
        classes: By label.
        state: What the method keeps in memory in order to learn again quickly, if anything.
    """

    model: M
    classes: Mapping[int, LearnedClass]
    state: Any = None


class Method[M](Protocol):
    """A way from tags to boxes: describe, find evidence, propose candidates, learn.

    `model_type` is a dataclass of plain values, arrays and more such dataclasses. Its field names are a stored format.
    """

    model_type: type[M]

    def describers(self, model: M | None = None) -> Sequence[Describer]:
        """What must be cached for each image before `fit`, or before `detect` with `model`."""

    def fit(self, task: Task, store: FeatureStore, state: Any = None) -> Learned[M]:
        """Learn the classes and box their tagged images.

        `state` is from an earlier task that differed in its images, tags and corrections alone. It is not changed.
        """

    def detect(
        self, model: M, images: Sequence[Described], labels: Sequence[int], store: FeatureStore, state: Any = None
    ) -> Iterator[Mapping[int, Finding]]:
        """For each image, a finding for each of `labels`. `state` is that of the fit that gave `model`, if at hand."""
