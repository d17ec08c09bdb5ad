"""An image under review: tagbox's boxes, the person's, and what is still to be asked about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagbox.core.boxes import Boxes
from tagbox.core.geometry import area, clip, iou
from tagbox.errors import InputError
from tagbox.output.record import Act, Rows
from tagbox.runner.findings import Doubt, ImageFindings

FEWEST_RUNNERS_UP, MOST_RUNNERS_UP = 2, 20
LIKELY = 0.15
"""Beyond the fewest of each class, a runner-up is offered if it scores this much."""


@dataclass(frozen=True, eq=False)
class ReviewImage:
    """One image, however many copies of it there are.

    Attributes:
        found: Its findings, with the person's boxes in place of ours.
        tags: The classes that it was given, or for `predict` was found, to show.
        asked: The classes that a review of the whole image settles, whether or not they get a box.
        doubts: Its tags, or lacks of a tag, that look wrong.
        acts: What the record holds of it.
    """

    found: ImageFindings
    tags: frozenset[int]
    asked: frozenset[int]
    doubts: Sequence[Doubt] = ()
    acts: Sequence[Act] = ()

    @cached_property
    def open(self) -> frozenset[int]:
        """The classes that still need a look."""
        return self.asked.difference(self.found.corrected)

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
            fewest = FEWEST_RUNNERS_UP if label in self.tags or guesses else 0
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
            wrong = (1 - scores).sum() if len(scores) else float(label in self.tags)
            errors[label] = float(wrong + others.scores[apart & (others.labels == label)].sum())
        return errors

    def act(self, boxes: dict[str, Rows | None], **more: object) -> Act:
        """A line of the record about this image."""
        source, digest, size_wh = self.found.source, self.found.digest, self.found.size_wh
        return Act(image=source.name, boxes=boxes, source="review", size_wh=size_wh, digest=digest, **more)  # type: ignore[arg-type]

    def checked(self, boxes: object, class_count: int) -> Boxes:
        """A person's boxes, cut to the image."""
        name = self.found.source.name
        if not isinstance(boxes, Boxes):
            raise InputError(f"The boxes of {name} must be a tagbox.Boxes, not {type(boxes).__name__}.")
        if not np.isin(boxes.labels, range(class_count)).all():
            raise InputError(f"The labels of {name} must be from 0 to {class_count - 1}, not {boxes.labels.tolist()}.")
        xyxy = clip(boxes.xyxy, self.found.size_wh)
        if not (area(xyxy) > 0).all():
            raise InputError(f"A box of {name} is empty, or lies outside its {self.found.size_wh} pixels.")
        return Boxes(xyxy, boxes.labels, boxes.scores)
