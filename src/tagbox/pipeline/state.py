"""What a fit keeps in memory, so that it can learn again from new corrections without reading features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tagbox.core.arrays import Floats, Mask
from tagbox.learning.folds import Folded
from tagbox.method import Finding, LearnedClass, Supervision
from tagbox.pipeline.cues import ClassCues
from tagbox.pipeline.fusion import Pool
from tagbox.pipeline.model import ClassModel, Detector, Ranker, Typical
from tagbox.pipeline.presence import Presence
from tagbox.pipeline.reading import FeatureReader, ImageFeatures
from tagbox.pipeline.scoring import detect
from tagbox.pipeline.sources import Sources, find_sources
from tagbox.pipeline.terms import ScoreTerms
from tagbox.pipeline.training_set import TrainingSet

Trials = Mapping[int, Mapping[int, Sources]]
"""By label and image, what held-out models find in the images that the user boxed and in some other tagged ones."""


class PatchTrial(NamedTuple):
    """A latent model of patches, and how much better it tells the class than that of candidates: see `auc_lead`."""

    presence: Presence
    lead: float


class ClassState(NamedTuple):
    """What the stages that see one class alone made of it. It holds for as long as its supervision is the same.

    Attributes:
        contrasts: See `patch_contrasts`. Empty if they were not needed.
        on_patches: None unless the class is small, in `accurate`.
    """

    supervision: Supervision
    presence: Presence
    obeyed: bool
    evidence: Folded
    cues: ClassCues
    contrasts: Mapping[int, Floats] = {}
    on_patches: PatchTrial | None = None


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


class Boxed(NamedTuple):
    """An image that the user boxed: the pool that held-out models give, and the user's boxes."""

    pool: Pool
    xyxy: Floats


class ClassTrial(NamedTuple):
    """What a class's `Fusion` is fitted to.

    Attributes:
        boxed: The images that the user boxed.
        shapes: See `Fusion`.
        terms: Those that hold for the whole class.
        settled: Whether anything says what the object is: a negative, an obeyed name or a box of the user's.
    """

    boxed: Sequence[Boxed]
    shapes: Floats
    terms: ScoreTerms[float]
    settled: bool


@dataclass(frozen=True, eq=False)
class DetectorState:
    """A detector with all that it was learned from. Mappings are by label.

    Attributes:
        trials: Those that the fusions were fitted to.
        outcomes: Of the classes that are done. Stages 7 to 10 pass over those, which a quick fit takes from the last.
        anomalies: By image, the maps that have been measured with the detector's fine encoder.
        quick: Whether it kept anything that a fresh fit would have learned again.
    """

    data: TrainingSet
    classes: Mapping[int, ClassState]
    rankers: Mapping[int, FoldedRanker]
    detector: Detector
    heads: Mapping[int, Folded] = field(default_factory=dict)
    trials: Mapping[int, ClassTrial] = field(default_factory=dict)
    outcomes: Mapping[int, LearnedClass] = field(default_factory=dict)
    anomalies: dict[int, Floats | None] = field(default_factory=dict)
    quick: bool = False

    @property
    def pending(self) -> dict[int, ClassState]:
        """The classes that have no outcome yet."""
        return {label: own for label, own in self.classes.items() if label not in self.outcomes}

    def keeping(self, earlier: DetectorState, tags: Mask) -> DetectorState:
        """The state with the earlier fine encoder, and with all of each class that is the same as it was there.

        `tags` are the task's, which may have changed beyond the training set too.
        """
        same = [label for label, own in self.classes.items() if own is earlier.classes.get(label)]
        kept = {label for label in same if earlier.outcomes[label].covers(tags[:, label])}

        def only[T](by_label: Mapping[int, T]) -> dict[int, T]:
            return {label: item for label, item in by_label.items() if label in kept}

        models, rankers = self.detector.classes | only(earlier.detector.classes), only(earlier.rankers)
        detector, rankers = replace(earlier.detector, classes=models), {**self.rankers, **rankers}
        done = only(earlier.heads), only(earlier.trials), only(earlier.outcomes)
        return DetectorState(self.data, self.classes, rankers, detector, *done, earlier.anomalies, quick=True)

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
        return find_sources(detector, reader.settings, self._image(image), self.data.pyramid_of(reader, image), trust)

    def detect_tags(self, reader: FeatureReader, image: int) -> dict[int, Finding]:
        """A held-out finding for each tag of an image of the training set."""
        detector, trust = self.held_out(image)
        return detect(detector, reader.settings, self._image(image), self.data.pyramid_of(reader, image), trust)

    def _image(self, image: int) -> ImageFeatures:
        features = self.data.images[image]
        if self.detector.fine and image not in self.anomalies:
            self.anomalies[image] = self.detector.fine.anomaly(features.grid())
        return features._replace(anomaly=self.anomalies.get(image))


State = Mapping[bool, DetectorState]
"""The state of the detector of whole images (False), and of that of tiles (True) if a class was zoomed."""
