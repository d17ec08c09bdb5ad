"""The named terms of the pipeline's linear scores."""

from dataclasses import dataclass

import numpy as np

from tagbox.core.arrays import Floats


class Terms:
    """The named terms of a linear score. They hold either its weights, or a value of each term for each box."""

    def array(self) -> Floats:
        """The terms along the last axis, so that `values.array() @ weights.array()` is the score."""
        return np.stack(np.broadcast_arrays(*vars(self).values()), axis=-1)


@dataclass(frozen=True)
class Cues[T](Terms):
    """What speaks for a candidate before any box has been chosen."""

    latent: T  # The presence model's score for the box, or for its best part.
    evidence_inside: T  # The log of the mean chance that a patch in the box shows the class.
    logit_inside: T  # The mean logit of that chance.
    evidence_around: T  # The mean chance in a ring around the box.
    region_overlap: T  # The box's best IoU with a region of the evidence.
    log_area: T
    words: T  # OWL-ViT's logit for the class's name and the stock words.
    shift: T  # OWL-ViT's liking for the box, whatever the words.


@dataclass(frozen=True)
class ObjectTerms[T](Terms):
    """What tells whether a box after an image's best is one more object."""

    bias: T
    behind: T  # How far it scores below the best box.
    strength: T  # How far it scores above the class's typical best box.
    likeness: T  # The inner product of its features and the best box's.
    size_gap: T  # The absolute log of the ratio of their areas.
    crowding: T  # The log of how many boxes typically score near the best.


@dataclass(frozen=True)
class BoxTerms[T](Terms):
    """What tells whether a chosen candidate overlaps an object by half or more."""

    bias: T
    first: T  # 1 for the image's best box.
    odds: T  # For the others, the log odds of being one more object.
    score: T


@dataclass(frozen=True)
class RegionTerms[T](Terms):
    """What tells whether a region's box overlaps an object by half or more. See `Cues`."""

    bias: T
    log_area: T
    logit_inside: T
    evidence_around: T


@dataclass(frozen=True)
class FusionTerms[T](Terms):
    """What speaks for a box of any source.

    The main source is the ranker in `accurate` and the regions in `fast`. A source's support for a box is its belief in
    its own boxes, as far as they overlap that one.
    """

    bias: T
    is_main: T  # 1 for a box of this source,
    is_dense: T  # of this one,
    is_anomaly: T  # or of this one. The rest are regions of the evidence.
    first: T  # 1 for the main source's best box.
    odds: T  # The main source's log odds for its own boxes.
    main: T  # Its support.
    crowding: T  # See `ObjectTerms`.
    obeyed: T  # 1 if the class's name is obeyed,
    name: T  # and then OWL-ViT's logit for it.
    region: T  # The support of the regions of the evidence,
    stability: T  # and its mean over several levels.
    logit_inside: T  # See `Cues`.
    evidence_around: T
    anomaly: T  # The support of the regions that no background image shows,
    anomaly_inside: T  # and how unlike those images the box is, in deviations.
    dense: T  # The dense head's support, or without one the main source's,
    log_dense: T  # and its log.
    shape: T  # How like the user's boxes the box is in width and height.


@dataclass(frozen=True)
class ScoreTerms[T](Terms):
    """What tells whether a kept box overlaps an object by half or more."""

    bias: T
    fused: T  # Its logit in the one ranking.
    certainty: T  # The main source's log odds that it is right.
    # The rest hold for a whole class, and are medians or means over the main source's best boxes.
    objectness: T  # How surely OWL-ViT takes them for objects.
    agreement: T  # The support of the regions of the evidence.
    presence: T  # The log odds of the class's held-out AUC.
