"""What tags and corrections say of each distinct image, and so which images a method learns from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.method import LearnedClass
from tagbox.runner.images import FEWEST_NEGATIVES
from tagbox.runner.screening import Screening

ENOUGH_NEGATIVES = 50
"""Reviewed negatives are mostly hard ones, so it takes more of them than of given ones to do without stand-ins."""
MOST_STAND_INS = 500


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Rows are the distinct images, and columns the classes.

    Attributes:
        given: The tags that the images came with.
        unsorted: (images,) which are neither tagged nor background.
        corrections: The user's boxes by image and label.
    """

    given: Mask
    unsorted: Mask
    corrections: Mapping[tuple[int, int], Floats]
    screening: Screening

    @cached_property
    def corrected(self) -> Mask:
        """Where the user has drawn the boxes, or said that there are none."""
        corrected = np.zeros_like(self.given)
        for pair in self.corrections:
            corrected[pair] = True
        return corrected

    @cached_property
    def tags(self) -> Mask:
        """A drawn box adds its tag, and deleting every box removes it."""
        tags = self.given.copy()
        for pair, xyxy in self.corrections.items():
            tags[pair] = len(xyxy) > 0
        return tags

    @cached_property
    def unknown(self) -> Mask:
        """Where nobody has said whether the image shows the class."""
        return np.asarray(self.unsorted[:, None] & ~self.corrected)

    @cached_property
    def lacks_negatives(self) -> Mask:
        """(classes,) for which unsorted images stand in as negatives, though some of them show the class."""
        given, known = (~self.given[~self.unsorted]).sum(0), (~self.tags & ~self.unknown).sum(0)
        few = (given < FEWEST_NEGATIVES) & (known < ENOUGH_NEGATIVES)
        return np.asarray(few & self.tags.any(0) & self.unknown.any(0))

    @cached_property
    def taught(self) -> Ints:
        """The images to learn from. The order of digests is random, so the first stand-ins are a lasting sample."""
        taught = ~self.unsorted
        taught[self.screening.left_out] = False
        taught[np.flatnonzero(self.unsorted)[: MOST_STAND_INS * self.lacks_negatives.any()]] = True
        return np.flatnonzero(taught | self.corrected.any(1))

    def taught_corrections(self) -> dict[tuple[int, int], Floats]:
        """The corrections by place among the images to learn from."""
        return {(int(self.taught.searchsorted(at)), label): xyxy for (at, label), xyxy in self.corrections.items()}

    def spread(self, learned: LearnedClass, label: int) -> LearnedClass:
        """What a method made of the images that it learned from, by place among all. Only what is known is measured."""
        held_out, trust = np.full(len(self.given), np.nan), np.ones(len(self.given))
        held_out[self.taught], trust[self.taught] = learned.held_out, learned.trust
        unmeasured = ~self.tags[:, label] if self.lacks_negatives[label] else self.unknown[:, label]
        held_out[unmeasured], trust[unmeasured] = np.nan, 1
        places = self.taught.tolist()
        findings = {places[index]: finding for index, finding in learned.findings.items()}
        exhibits = [replace(one, crops=tuple((places[i], xyxy) for i, xyxy in one.crops)) for one in learned.exhibits]
        return replace(learned, findings=findings, held_out=held_out, trust=trust, exhibits=exhibits)
