"""What a run found, as plain data for output folders and reports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from tagbox.core.arrays import Mask
from tagbox.core.boxes import BoxedImage, Boxes, BoxSet
from tagbox.data.images import ImageSource, Skipped
from tagbox.data.tags import tag_key
from tagbox.learning.thresholds import PresenceScores
from tagbox.method import Evidence, Exhibit, Finding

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
        given: The tags that it came with, before any correction.
        uncertain: The classes that are neither clearly present nor clearly absent.
        unsorted: Whether it came as neither tagged nor background. Its classes are predicted until they are corrected.
        screened: Whether it is background that only had a cheap look.
    """

    source: ImageSource
    digest: str
    size_wh: tuple[int, int]
    candidates: Boxes
    kept: Mask
    tags: tuple[int, ...] = ()
    corrected: tuple[int, ...] = ()
    evidence: Mapping[int, Evidence] = field(default_factory=dict)
    given: tuple[int, ...] = ()
    uncertain: tuple[int, ...] = ()
    unsorted: bool = False
    screened: bool = False

    @property
    def boxes(self) -> Boxes:
        """The kept candidates."""
        return self.candidates[self.kept]

    @property
    def unresolved(self) -> list[int]:
        """The tags that have no box."""
        return sorted(set(self.tags).difference(self.candidates.labels[self.kept].tolist()))

    def relabelled(self, labels: Sequence[int]) -> ImageFindings:
        """The same, with each class at the place that `labels` gives it."""
        sets: dict[str, Any] = {
            name: tuple(sorted(labels[label] for label in getattr(self, name)))
            for name in ("tags", "corrected", "given", "uncertain")
        }
        candidates = replace(self.candidates, labels=np.array(labels)[self.candidates.labels])
        return replace(self, candidates=candidates, evidence={labels[k]: v for k, v in self.evidence.items()}, **sets)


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
        absent_below: The presence up to which an untagged image clearly lacks the class. None if not known.
        scores: The held-out presences that the threshold follows from. Models of version 1 lack them.
        misses: The share of new images with the class that are expected not to pass the threshold.
        by_box_score: Whether the score of an image's best box serves as its presence.
    """

    name: str
    unresolved: str | None = None
    auc: float | None = None
    threshold: float | None = None
    negatives: int = 0
    objectives: Sequence[float] = ()
    exhibits: Sequence[Exhibit] = ()
    notes: Mapping[str, str | float | bool] = field(default_factory=dict)
    absent_below: float | None = None
    scores: PresenceScores | None = None
    misses: float | None = None
    by_box_score: bool = False

    def allowing(self, false_alarms: float) -> ClassFindings:
        """The class with the threshold that this share of the images without it passes."""
        if self.scores is None:
            return self
        threshold = self.scores.threshold(false_alarms)
        return replace(self, threshold=threshold, misses=None if self.auc is None else self.scores.misses(threshold))

    def presence(self, finding: Finding) -> float:
        """What the thresholds apply to."""
        return best_score(finding) if self.by_box_score else finding.presence

    def is_present(self, finding: Finding) -> bool:
        """Whether an untagged image counts as showing the class."""
        return self.threshold is not None and self.presence(finding) > self.threshold


def best_score(finding: Finding) -> float:
    """That of its best box, or 0 if it has none."""
    return float(finding.scores.max(initial=0))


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
        set_aside: The corrections that could not be used, by the image's name when they were made.
    """

    root: Path | None
    classes: Sequence[ClassFindings]
    images: Sequence[ImageFindings]
    predicted: bool = False
    skipped: Sequence[Skipped] = ()
    doubts: Sequence[Doubt] = ()
    settings: Mapping[str, str | float | None] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    set_aside: Sequence[Skipped] = ()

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

    def waiting(self) -> list[ImageFindings]:
        """The unsorted images in which some class has not been reviewed."""
        return [image for image in self.images if image.unsorted and len(image.corrected) < len(self.classes)]

    def unresolved(self) -> list[tuple[str, str]]:
        """The image and class name of each tag that has no box."""
        return [(image.source.name, self.classes[label].name) for image in self.images for label in image.unresolved]

    def removed_tags(self) -> list[tuple[ImageFindings, str]]:
        """The image and class name of each tag that a correction overrules."""
        return [(image, self.classes[k].name) for image in self.images for k in image.given if k not in image.tags]

    def folders(self) -> set[Path]:
        """The folders that hold the images."""
        return {image.source.content.parent for image in self.images if isinstance(image.source.content, Path)}

    def keeping(self, min_score: float | None) -> Findings:
        """The same findings, keeping every candidate that scores at least `min_score` if that is given."""
        if min_score is None:
            return self
        return replace(self, images=[replace(item, kept=item.candidates.scores >= min_score) for item in self.images])

    def after(self, earlier: Sequence[str]) -> Findings:
        """The same findings, in which the classes of an earlier run have the labels that they had there."""
        names, labels = continued(earlier, [item.name for item in self.classes])
        if labels == list(range(len(names))):
            return self
        known = {item.name: item for item in self.classes}
        return replace(
            self,
            classes=[known.get(name) or ClassFindings(name) for name in names],
            images=[image.relabelled(labels) for image in self.images],
            doubts=[replace(doubt, label=labels[doubt.label]) for doubt in self.doubts],
        )

    def box_set(self) -> BoxSet:
        """The kept boxes."""
        images = (
            BoxedImage(image.source.name, image.size_wh, image.boxes, image.tags, corrected=image.corrected)
            for image in self.images
        )
        return BoxSet(tuple(item.name for item in self.classes), tuple(images))


def continued(earlier: Sequence[str], classes: Sequence[str]) -> tuple[tuple[str, ...], list[int]]:
    """The earlier classes, also those that are gone, and then the new ones; and the place of each of `classes`."""
    names = tuple({tag_key(name): name for name in (*earlier, *classes)}.values())
    return names, [names.index(name) for name in classes]
