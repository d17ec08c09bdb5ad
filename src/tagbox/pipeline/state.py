"""What a fit keeps in memory, so that it can learn again from new corrections without reading features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tagbox.core.arrays import Floats
from tagbox.learning.folds import Folds
from tagbox.method import Finding, Supervision
from tagbox.pipeline.cues import ClassCues
from tagbox.pipeline.model import ClassModel, Detector, Ranker, Typical
from tagbox.pipeline.presence import Presence
from tagbox.pipeline.scoring import detect
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.training_set import TrainingSet


class ClassState(NamedTuple):
    """What the stages that see one class alone made of it. It holds for as long as its supervision is the same."""

    supervision: Supervision
    presence: Presence
    evidence: Floats
    cues: ClassCues


@dataclass(frozen=True, eq=False)
class FoldedRanker:
    """A class's `Ranker`, with a column for each fold in its linear models.

    Attributes:
        own: The class's own classifier, on the folds of `presence`.
        shared: The classifier of all classes, on `shared_folds`. From many more images than any class has, it learns
            what an object of this set looks like when it is boxed well.
    """

    presence: Presence
    word_shares: Floats
    cue_weights: Floats
    own: Floats
    shared: Floats
    shared_folds: Folds
    typical: Typical = field(default=Typical())

    def held_out(self, image: int) -> Ranker:
        """The ranker that did not see an image of the training set."""
        latent, own = (self.presence.folds.model(weights, image) for weights in (self.presence.weights, self.own))
        classifier = own + self.shared_folds.model(self.shared, image)
        return Ranker(latent, self.word_shares, self.cue_weights, classifier, self.typical)

    def mean(self) -> Ranker:
        """The ranker for new images."""
        latent, classifier = self.presence.weights.mean(1), (self.own + self.shared).mean(1)
        return Ranker(latent, self.word_shares, self.cue_weights, classifier, self.typical)


@dataclass(frozen=True, eq=False)
class DetectorState:
    """A detector with all that it was learned from. Mappings are by label."""

    data: TrainingSet
    classes: Mapping[int, ClassState]
    rankers: Mapping[int, FoldedRanker]
    detector: Detector

    def held_out(self, image: int) -> tuple[dict[int, ClassModel], dict[int, float]]:
        """For each tag of an image of the training set: a model whose ranker did not see it, and the tag's trust."""
        tags = [label for label, state in self.classes.items() if state.supervision.tagged[image]]
        rankers = {label: self.rankers[label].held_out(image) for label in tags if label in self.rankers}
        models = {label: replace(self.detector.classes[label], ranker=rankers.get(label)) for label in tags}
        return models, {label: self.classes[label].presence.trust[image] for label in tags}

    def detect_tags(self, settings: Settings, image: int) -> dict[int, Finding]:
        """A finding for each tag of an image of the training set."""
        models, trust = self.held_out(image)
        return detect(models, settings, self.data.images[image], trust) if models else {}


State = Mapping[bool, DetectorState]
"""The state of the detector of whole images (False), and of that of tiles (True) if a class was zoomed."""
