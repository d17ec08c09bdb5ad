"""The classic method: colours and HOG words give first boxes, and a latent SVM moves them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tagbox import progress
from tagbox.classic.colours import ColourDescriber
from tagbox.classic.exhibits import exhibits
from tagbox.classic.held_out import held_out_presence
from tagbox.classic.image_features import ImageFeatures, word_describer
from tagbox.classic.initial import TaggedImage
from tagbox.classic.model import ClassModel, fit_class
from tagbox.classic.words import WordDescriber
from tagbox.compute.threads import batched_map, parallel_map
from tagbox.core.arrays import Ints
from tagbox.data.lookalikes import lookalike_groups, sketch
from tagbox.features.store import Described, Describer, FeatureStore
from tagbox.learning.trust import fit_trust
from tagbox.method import Finding, Learned, LearnedClass, Task

ROUNDS = 4


@dataclass(frozen=True, eq=False)
class ClassicModel:
    """The vocabulary, and each class's model by label."""

    describer: WordDescriber
    classes: dict[int, ClassModel]


class Classic:
    """Ries et al. as a method. It keeps no state, so it always learns from the start."""

    model_type = ClassicModel

    def describers(self, model: ClassicModel | None = None) -> Sequence[Describer]:
        """The words are described later, since their vocabulary comes from the images."""
        return [ColourDescriber()]

    def fit(self, task: Task, store: FeatureStore, state: None = None) -> Learned[ClassicModel]:
        describer, models, classes = word_describer(task, store), {}, {}
        read = parallel_map(partial(ImageFeatures.read, describer, store), task.images)
        images = list(progress.track(read, "Finding words", len(task.images)))
        groups = lookalike_groups(np.array(batched_map(lambda image: sketch(image.colours()[0]), images)))
        for label in progress.track(task.labels, "Learning classes", len(task.labels)):
            models[label], classes[label] = _learn(task, label, images, groups)
        return Learned(ClassicModel(describer, models), classes)

    def detect(
        self,
        model: ClassicModel,
        images: Sequence[Described],
        labels: Sequence[int],
        store: FeatureStore,
        state: None = None,
    ) -> Iterator[Mapping[int, Finding]]:
        wanted = replace(model, classes={label: model.classes[label] for label in labels})
        return store.workers.map(partial(_find, wanted, store), images)


def _find(model: ClassicModel, store: FeatureStore, image: Described) -> dict[int, Finding]:
    features = ImageFeatures.read(model.describer, store, image)
    return {label: own.find(features) for label, own in model.classes.items()}


def _learn(task: Task, label: int, images: Sequence[ImageFeatures], groups: Ints) -> tuple[ClassModel, LearnedClass]:
    given, rounds = task.supervision(label), ROUNDS if task.rounds is None else task.rounds
    positives = {i: TaggedImage(images[i], given.boxes.get(i)) for i in np.flatnonzero(given.tagged).tolist()}
    negatives = {i: images[i] for i in np.flatnonzero(~given.tagged).tolist()}
    model, objectives = fit_class(list(positives.values()), list(negatives.values()), rounds, task.seed)
    findings = dict(zip(positives, batched_map(model.find, [images[i] for i in positives]), strict=True))
    held_out = held_out_presence(positives, negatives, groups, rounds, task.seed)
    trust = fit_trust(held_out, given.tagged, given.corrected)
    return model, LearnedClass(findings, held_out, trust, objectives, exhibits(model.initial, positives))
