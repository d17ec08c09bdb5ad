"""An image under review: tagbox's boxes, the person's, and what is still to be asked about it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec import structs

from tagbox.core.boxes import Boxes
from tagbox.core.geometry import area, clip, iou
from tagbox.data.tags import tag_key
from tagbox.errors import InputError
from tagbox.output.record import ONE_CLASS, WHOLE, Act, Record, Rows
from tagbox.review.run import Run
from tagbox.runner.findings import Doubt, ImageFindings

FEWEST_RUNNERS_UP, MOST_RUNNERS_UP = 2, 20
LIKELY = 0.15
"""Beyond the fewest of each class, and more in a crowd, a runner-up is offered if it scores this much."""
DRAW = "random draw"
"""The note of an act that holds, by class name, the boxes that were proposed, with their scores."""


@dataclass(frozen=True, eq=False)
class ReviewImage:
    """One image, however many copies of it there are.

    Attributes:
        found: Its findings, with the person's boxes in place of ours.
        required: Its tags. Of a prediction or an unsorted image, every class, since nobody has ruled any out.
        doubts: Its tags, or lacks of a tag, that look wrong.
        acts: What the record holds of it.
        is_news: Whether that is more than the run knows.
    """

    found: ImageFindings
    required: frozenset[int]
    doubts: Sequence[Doubt]
    acts: list[Act] = field(default_factory=list)
    is_news: bool = False

    @cached_property
    def asked(self) -> frozenset[int]:
        """The classes that a review settles, with a box or without. No doubt brings a reviewed image back."""
        reviewed = self.found.corrected and self.acts and self.acts[-1].source == WHOLE
        return self.required.union(doubt.label for doubt in self.doubts if not reviewed)

    @cached_property
    def open(self) -> frozenset[int]:
        """The classes that still need a look."""
        return self.asked.difference(self.found.corrected)

    @cached_property
    def subjects(self) -> frozenset[int]:
        """The classes that it is tagged with, may show, or has a box of."""
        doubted = self.asked.intersection(doubt.label for doubt in self.doubts)
        return doubted.union(self.found.given, self.found.boxes.labels.tolist())

    @cached_property
    def proposed(self) -> Boxes:
        """The boxes that are still tagbox's."""
        boxes = self.found.boxes
        return boxes[~np.isin(boxes.labels, self.found.corrected)]

    @cached_property
    def runners_up(self) -> Boxes:
        """The best candidates that were not kept. For a tag that may be missing, that is the best guess."""
        guesses = [doubt.boxes for doubt in self.doubts if not doubt.tagged and doubt.label in self.open]
        others = Boxes.join([self.found.candidates[~self.found.kept], *guesses])
        parts = []
        for label in np.unique(others.labels).tolist():
            rows = np.flatnonzero(others.labels == label)
            fewest = FEWEST_RUNNERS_UP * (label in self.subjects) + (self.proposed.labels == label).sum() // 3
            count = np.clip((others.scores[rows] >= LIKELY).sum(), fewest, MOST_RUNNERS_UP)
            parts.append(others[rows[np.argsort(-others.scores[rows], kind="stable")[:count]]])
        return Boxes.join(parts)

    @cached_property
    def expected_errors(self) -> dict[int, float]:
        """For each open class, how many boxes are likely wrong or missing, since a score is a chance of being right."""
        errors, kept, others = dict.fromkeys(self.open, 0.0), self.proposed, self.runners_up
        apart = ~(iou(others.xyxy, kept.xyxy) > 0).any(1)
        for label in self.open:
            scores = kept.scores[kept.labels == label]
            wrong = (1 - scores).sum() if len(scores) else float(label in self.found.given)
            errors[label] = float(wrong + others.scores[apart & (others.labels == label)].sum())
        return errors

    def act(self, boxes: dict[str, Rows | None], source: str = WHOLE) -> Act:
        """A line of the record about this image."""
        found = self.found
        return Act(image=found.source.name, boxes=boxes, source=source, size_wh=found.size_wh, digest=found.digest)

    def correction(
        self,
        classes: Sequence[str],
        boxes: Boxes,
        shown: Boxes,
        *,
        drawn: bool = False,
        absent: Collection[int] = (),
        only: int | None = None,
    ) -> Act:
        """The act of a person who was shown some boxes, and says that `boxes` are all that there are.

        Args:
            drawn: Whether the image was a random draw.
            absent: Classes to record as absent even if nothing suggested them.
            only: The one class that the person looked at.
        """
        boxes = self._checked(boxes)
        whole = self.asked.union(self.found.corrected, absent, boxes.labels.tolist(), shown.labels.tolist())
        labels = sorted(whole) if only is None else [only]
        if strange := set(labels).difference(range(len(classes))):
            name = self.found.source.name
            raise InputError(f"The labels of {name} must be from 0 to {len(classes) - 1}, not {min(strange)}.")
        own, ours = ({classes[label]: _rows(each, label) for label in labels} for each in (boxes, shown))
        first = {classes[label]: ours[classes[label]] for label in labels if label not in self.found.corrected}
        confirmed = tuple(name for name, rows in first.items() if rows and sorted(rows) == sorted(own[name]))
        scored = np.column_stack([shown.xyxy, shown.scores]).round(3)
        notes = {DRAW: {name: scored[shown.labels == classes.index(name)].tolist() for name in first}} if drawn else {}
        act = self.act({**own}, WHOLE if only is None else ONE_CLASS)
        return structs.replace(act, confirmed=confirmed, notes=notes)

    def reversal(self) -> Act:
        """The act that puts back what stood before the last one."""
        earlier = {key: correction.rows for (_, key), correction in Record(self.acts[:-1]).standing.items()}
        return self.act({name: earlier.get(tag_key(name)) for name in self.acts[-1].boxes})

    def _checked(self, boxes: object) -> Boxes:
        name, size_wh = self.found.source.name, self.found.size_wh
        if not isinstance(boxes, Boxes):
            raise InputError(f"The boxes of {name} must be a tagbox.Boxes, not {type(boxes).__name__}.")
        xyxy = clip(boxes.xyxy, size_wh)
        if not (area(xyxy) > 0).all():
            raise InputError(f"A box of {name} is empty, or lies outside its {size_wh[0]} x {size_wh[1]} pixels.")
        return Boxes(xyxy, boxes.labels, boxes.scores)


def unreviewed_images(run: Run) -> dict[str, ReviewImage]:
    """By digest, before the record is laid over them. The first of several copies stands for them all."""
    findings, doubts, every = run.findings, defaultdict(list), frozenset(range(len(run.classes)))
    for doubt in findings.doubts:
        doubts[findings.images[doubt.image].digest].append(doubt)
    return {
        found.digest: ReviewImage(
            found, every if findings.predicted or found.unsorted else frozenset(found.given), doubts[found.digest]
        )
        for found in reversed(findings.images)
    }


def _rows(boxes: Boxes, label: int) -> Rows:
    return list(map(tuple, boxes.xyxy[boxes.labels == label].tolist()))
