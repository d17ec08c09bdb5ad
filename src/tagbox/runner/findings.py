"""What a run found, as plain data for output folders and reports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from tagbox.core.arrays import Mask
from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.images import ImageSource, Skipped
from tagbox.method import Evidence, Exhibit

SURE_ENOUGH = 0.7
"""A class with a lower estimate gains much from a few drawn boxes."""


@dataclass(frozen=True, eq=False)
class ImageFindings:
    """One readable image and what was found in it.

    Attributes:
        candidates: Every box that was considered, of all classes.
        kept: The candidates that tagbox stands by.
        tags: The classes that it is tagged with.
        corrected: The classes whose boxes here are the user's own.
        evidence: By class.
    """

    source: ImageSource
    digest: str
    size_wh: tuple[int, int]
    candidates: Boxes
    kept: Mask
    tags: tuple[int, ...] = ()
    corrected: tuple[int, ...] = ()
    evidence: Mapping[int, Evidence] = field(default_factory=dict)

    @property
    def boxes(self) -> Boxes:
        """The kept candidates."""
        return self.candidates[self.kept]

    @property
    def unresolved(self) -> list[int]:
        """The tags that have no box."""
        return sorted(set(self.tags).difference(self.candidates.labels[self.kept].tolist()))


@dataclass(frozen=True, eq=False)
class ClassFindings:
    """How well one class was learned.

    Attributes:
        unresolved: Why it could not be learned, or None if it was.
        auc: The chance that a held-out tagged image outscores a held-out negative. None if there were too few.
        threshold: The presence above which an untagged image counts as showing the class. None if unresolved.
        negatives: How many held-out negatives that threshold rests on.
        objectives: The latent learner's objective after each round.
        exhibits: Pictures of what was learned. Their crops index `Findings.images`.
        notes: The method's own facts.
    """

    name: str
    unresolved: str | None = None
    auc: float | None = None
    threshold: float | None = None
    negatives: int = 0
    objectives: Sequence[float] = ()
    exhibits: Sequence[Exhibit] = ()
    notes: Mapping[str, str | float | bool] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Doubt:
    """An image that has a tag but does not look like it, or lacks one and does.

    Attributes:
        image: An index into `Findings.images`.
        boxes: Where the object is most likely to be.
    """

    image: int
    label: int
    tagged: bool
    boxes: Boxes


class Counts(NamedTuple):
    """For one class: images with the tag, with a box and with the user's own boxes; and the boxes."""

    tagged: int
    boxed: int
    corrected: int
    boxes: int


@dataclass(frozen=True, eq=False)
class Findings:
    """All that one run found.

    Attributes:
        root: The folder that the images' names are relative to, if there is one.
        predicted: Whether the images came without tags.
        settings: What the run was asked to do.
        warnings: What the user should know about the input.
    """

    root: Path | None
    classes: Sequence[ClassFindings]
    images: Sequence[ImageFindings]
    predicted: bool = False
    skipped: Sequence[Skipped] = ()
    doubts: Sequence[Doubt] = ()
    settings: Mapping[str, str | int | None] = field(default_factory=dict)
    warnings: Sequence[str] = ()

    def counts(self) -> list[Counts]:
        """The counts of each class."""
        tallies: list[Counter[int]] = [Counter() for _ in Counts._fields]
        for image in self.images:
            found = image.candidates.labels[image.kept].tolist()
            for tally, labels in zip(tallies, (image.tags, set(found), image.corrected, found), strict=True):
                tally.update(labels)
        return [Counts(*(tally[label] for tally in tallies)) for label in range(len(self.classes))]

    def estimates(self) -> list[float | None]:
        """For each class, the share of tagbox's own boxes that it expects to be right. None if it has none.

        A score is the chance that its box is right, so this is their mean.
        """
        scores: list[list[float]] = [[] for _ in self.classes]
        for image in self.images:
            boxes = image.boxes
            for label, score in zip(boxes.labels.tolist(), boxes.scores.tolist(), strict=True):
                if label not in image.corrected:
                    scores[label].append(score)
        return [round(fmean(own), 2) if own else None for own in scores]

    def unsure(self) -> list[str]:
        """The classes that need more of the user's boxes."""
        pairs = zip(self.classes, self.estimates(), strict=True)
        return [item.name for item, estimate in pairs if estimate is not None and estimate < SURE_ENOUGH]

    def unresolved(self) -> list[tuple[str, str]]:
        """The image and class name of each tag that has no box."""
        return [(image.source.name, self.classes[label].name) for image in self.images for label in image.unresolved]

    def folders(self) -> set[Path]:
        """The folders that hold the images."""
        return {image.source.content.parent for image in self.images if isinstance(image.source.content, Path)}

    def keeping(self, min_score: float | None) -> Findings:
        """The same findings, keeping every candidate that scores at least `min_score` if that is given."""
        if min_score is None:
            return self
        return replace(self, images=[replace(item, kept=item.candidates.scores >= min_score) for item in self.images])

    def box_set(self) -> BoxSet:
        """The kept boxes."""
        images = (BoxedImage(image.source.name, image.size_wh, image.boxes, image.tags) for image in self.images)
        return BoxSet(tuple(item.name for item in self.classes), tuple(images))
