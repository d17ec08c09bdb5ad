"""What a fit keeps in memory, so that it can learn again from new corrections without reading features."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tagbox.core.arrays import Floats
from tagbox.learning.folds import Folded
from tagbox.method import Finding, Supervision
from tagbox.pipeline.cues import ClassCues
from tagbox.pipeline.model import ClassModel, Detector, Ranker, Typical
from tagbox.pipeline.presence import Presence
from tagbox.pipeline.reading import FeatureReader
from tagbox.pipeline.scoring import detect
from tagbox.pipeline.sources import Sources, find_sources
from tagbox.pipeline.training_set import TrainingSet


class ClassState(NamedTuple):
    """What the stages that see one class alone made of it. It holds for as long as its supervision is the same."""

    supervision: Supervision
    presence: Presence
    obeyed: bool
    evidence: Folded
    cues: ClassCues


@dataclass(frozen=True, eq=False)
class FoldedRanker:
    """A class's `Ranker`, with a model for each fold.

    Attributes:
        own: The class's own classifier.
        shared: The classifier of all classes. From many more images than any class has, it learns what an object of
            this set looks like when it is boxed well.
    """

    latent: Folded
    word_shares: Floats
    cue_weights: Floats
    own: Folded
    shared: Folded
    typical: Typical = field(default=Typical())
    rivals: tuple[int, ...] = ()

    def held_out(self, image: int) -> Ranker:
        """The ranker that did not see an image of the training set."""
        return self._ranker(self.latent.held_out(image), self.own.held_out(image) + self.shared.held_out(image))

    def mean(self) -> Ranker:
        """The ranker for new images."""
        return self._ranker(self.latent.mean(), self.own.mean() + self.shared.mean())

    def _ranker(self, latent: Floats, classifier: Floats) -> Ranker:
        return Ranker(latent, self.word_shares, self.cue_weights, classifier, self.typical, self.rivals)


@dataclass(frozen=True, eq=False)
class DetectorState:
    """A detector with all that it was learned from. Mappings are by label."""

    data: TrainingSet
    classes: Mapping[int, ClassState]
    rankers: Mapping[int, FoldedRanker]
    detector: Detector
    heads: Mapping[int, Folded] = field(default_factory=dict)

    def with_models(self, models: Mapping[int, ClassModel]) -> DetectorState:
        """The state with other models of some classes."""
        return replace(self, detector=replace(self.detector, classes={**self.detector.classes, **models}))

    def held_out(self, image: int) -> tuple[Detector, dict[int, float]]:
        """For an image of the training set: a detector of its tags that did not see it, and the trust of each tag."""
        models = {}
        for label, state in self.classes.items():
            if state.supervision.tagged[image]:
                model, ranker = self.detector.classes[label], self.rankers.get(label)
                models[label] = replace(
                    model,
                    evidence=state.evidence.held_out(image),
                    ranker=ranker.held_out(image) if ranker else None,
                    dense=replace(model.dense, weights=self.heads[label].held_out(image)) if model.dense else None,
                )
        return replace(self.detector, classes=models), {k: self.classes[k].presence.trust[image] for k in models}

    def sources(self, reader: FeatureReader, image: int) -> dict[int, Sources]:
        """The held-out sources of each tag of an image of the training set."""
        detector, trust = self.held_out(image)
        return find_sources(
            detector, reader.settings, self.data.images[image], self.data.pyramid_of(reader, image), trust
        )

    def detect_tags(self, reader: FeatureReader, image: int) -> dict[int, Finding]:
        """A held-out finding for each tag of an image of the training set."""
        (detector, trust), pyramid_of = self.held_out(image), self.data.pyramid_of(reader, image)
        return detect(detector, reader.settings, self.data.images[image], pyramid_of, trust) if trust else {}


State = Mapping[bool, DetectorState]
"""The state of the detector of whole images (False), and of that of tiles (True) if a class was zoomed."""
