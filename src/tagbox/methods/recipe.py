"""What the Annotator gives a method, and what it gets back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from tagbox.data.arrays import Arrays, Floats, Mask
from tagbox.data.boxes import Boxes
from tagbox.data.findings import Evidence, Exhibit
from tagbox.features.store import Described, Describer, FeatureStore


@dataclass(frozen=True, eq=False)
class Task:
    """What to learn from.

    Attributes:
        images: Distinct readable images, ordered by content so that names and file order change nothing.
        classes: The class names. Each class has at least two tagged images; it may have no negatives.
        tags: (images, classes). An image that lacks a tag is a negative for that class.
        known: The user's own boxes by image index. For a class that has some in an image, they are all its objects.
        rounds: The most rounds of latent learning: 0 for none, None for the method's default.
        seed: The source of all randomness.
    """

    images: Sequence[Described]
    classes: tuple[str, ...]
    tags: Mask
    known: Mapping[int, Boxes] = field(default_factory=dict)
    rounds: int | None = None
    seed: int = 0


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
        arrays: What `detect` needs for this class. Model files store it.
        findings: By the index of each tagged image.
        held_out: (images,) `Finding.presence` by a model that was trained on neither the image nor its near
            duplicates, for tagged images and negatives alike. NaN where it was not measured.
        objectives: The latent learner's objective after each round.
        exhibits: Pictures of what was learned.
        notes: Facts for the summary, such as whether the class name was used.
    """

    arrays: Arrays
    findings: Mapping[int, Finding]
    held_out: Floats
    objectives: Sequence[float] = ()
    exhibits: Sequence[Exhibit] = ()
    notes: Mapping[str, str | float | bool] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Learned:
    """The outcome for each of the task's classes, and the arrays that they share, such as a vocabulary."""

    classes: Sequence[LearnedClass]
    shared: Arrays = field(default_factory=dict)


class Recipe(Protocol):
    """A way from tags to boxes: describe, find evidence, propose candidates, learn."""

    @property
    def describers(self) -> Sequence[Describer]:
        """What must be cached for each image before `fit` or `detect`."""

    def fit(self, task: Task, store: FeatureStore) -> Learned:
        """Learn every class and find its boxes in its tagged images."""

    def detect(
        self, shared: Arrays, classes: Sequence[Arrays], images: Sequence[Described], store: FeatureStore
    ) -> Iterator[Sequence[Finding]]:
        """For each image, a finding for each class, from the arrays that `fit` returned."""
