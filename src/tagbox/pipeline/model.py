"""What `accurate` and `fast` learn. A linear model is an array of weights with its bias last.

Model files store these classes by their field names: changing one needs a migration in `output/migrations.py`.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from tagbox.core.arrays import Floats
from tagbox.learning.logistic import apply
from tagbox.pipeline.candidates import CandidateEncoder
from tagbox.pipeline.fine import FineEncoder
from tagbox.pipeline.settings import Settings


@dataclass(frozen=True)
class Typical:
    """What is usual in a class's images: the best box's score, and the log of how many boxes come near it."""

    score: float = 0
    crowding: float = 0


@dataclass(frozen=True, eq=False)
class Ranker:
    """Scores the candidates of an image for one class.

    Attributes:
        latent: The linear model of a candidate's features that gives the cue `latent`.
        word_shares: How much each stock word, and last the class's name, counts in the cue `words`.
        cue_weights: The weight of each cue, in the order of `Cues`.
        classifier: The linear model of a candidate's features that self-training gave.
        rivals: The labels of the classes that cannot be the same object as this one.
    """

    latent: Floats
    word_shares: Floats
    cue_weights: Floats
    classifier: Floats
    typical: Typical = field(default=Typical())
    rivals: tuple[int, ...] = ()

    def scores(self, cues: Floats, features: Floats) -> Floats:
        """The score of each candidate (rows)."""
        return np.asarray(cues @ self.cue_weights + apply(self.classifier, features))


@dataclass(frozen=True, eq=False)
class DenseHead:
    """The (features and bias, 5) weights of `dense_head.py`, and how many cells an image has for it."""

    weights: Floats
    cells: int


@dataclass(frozen=True, eq=False)
class Fusion:
    """Ranks and scores the boxes of all sources for one class.

    Attributes:
        weights: In the order of `FusionTerms`.
        score_weights: Those of the first three `ScoreTerms`. The bias includes the terms of the class.
        top_score: The factor of every score.
        shapes: The logs of the width and height of some of the user's boxes (rows), in shares of the image's sides.
    """

    weights: Floats
    score_weights: Floats
    top_score: float
    shapes: Floats


@dataclass(frozen=True, eq=False)
class ClassModel:
    """One class.

    Attributes:
        presence: The linear model of an image's bag that tells whether it shows the class.
        evidence: The linear model of a patch that tells where.
        level: Where the regions of that evidence end, as a share of the image's highest logit.
        ranker: Chooses among the candidates. Without one, the regions are the boxes.
        margins: What to add to either side of those boxes, in shares of their width and height.
        obeyed: Whether the class's name says what to box.
        sharp_evidence: A linear model of a pyramid's cells, whose regions replace those of `evidence`.
        dense: A further source of boxes.
        fusion: Without one, the boxes of the ranker or the regions are final.
    """

    presence: Floats
    evidence: Floats
    level: float
    ranker: Ranker | None = None
    margins: Floats = field(default_factory=lambda: np.zeros(2))
    obeyed: bool = False
    sharp_evidence: Floats | None = None
    dense: DenseHead | None = None
    fusion: Fusion | None = None


@dataclass(frozen=True, eq=False)
class Detector:
    """The classes, by label, that are sought in whole images or in tiles. `fast` has no candidates, so no encoder."""

    tiled: bool
    encoder: CandidateEncoder | None
    classes: dict[int, ClassModel]
    fine: FineEncoder | None = None

    def only(self, labels: set[int]) -> Detector:
        """The detector of some of its classes."""
        return replace(self, classes={k: model for k, model in self.classes.items() if k in labels})


@dataclass(frozen=True, eq=False)
class PipelineModel:
    """All that is needed to box a new image. Each class is in one of the detectors."""

    settings: Settings
    detectors: list[Detector]
