"""The classic method as a recipe."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tagbox import progress
from tagbox.data.arrays import Arrays, Floats, Ints
from tagbox.data.lookalikes import lookalike_groups, sketch
from tagbox.features.colours import ColourDescriber
from tagbox.features.store import Described, FeatureStore
from tagbox.features.words import WordDescriber
from tagbox.features.workers import parallel_map
from tagbox.methods.classic.exhibits import exhibits
from tagbox.methods.classic.held_out import held_out_presence
from tagbox.methods.classic.initial import Tagged
from tagbox.methods.classic.model import ClassModel, fit_class
from tagbox.methods.classic.views import View, spread, word_describer
from tagbox.methods.recipe import Finding, Learned, LearnedClass, Task

ROUNDS = 4


class Classic:
    """Colours and HOG words give first boxes, and a latent SVM moves them."""

    describers = (ColourDescriber(),)
    """The words are described in `fit`, since their vocabulary comes from the images."""

    def fit(self, task: Task, store: FeatureStore) -> Learned:
        describer = word_describer(task, store)
        views = [View(image, describer, store) for image in task.images]
        sketches = list(progress.track(parallel_map(_read, views), "Finding words", len(views)))
        groups = lookalike_groups(np.array(sketches))
        labels = progress.track(range(len(task.classes)), "Learning classes", len(task.classes))
        return Learned([_learn(task, label, views, groups) for label in labels], describer.to_arrays())

    def detect(
        self, shared: Arrays, classes: Sequence[Arrays], images: Sequence[Described], store: FeatureStore
    ) -> Iterator[Sequence[Finding]]:
        describer, models = WordDescriber.from_arrays(shared), [ClassModel.from_arrays(arrays) for arrays in classes]
        return store.spread(partial(_find, models, describer, store), images)


def _find(
    models: Sequence[ClassModel], describer: WordDescriber, store: FeatureStore, image: Described
) -> list[Finding]:
    view = View(image, describer, store)
    return [model.find(view) for model in models]


def _read(view: View) -> Floats:
    """Bring an image's words and histogram into memory, and return its sketch."""
    _ = view.pyramid, view.histogram
    return sketch(view.colours()[0])


def _learn(task: Task, label: int, views: Sequence[View], groups: Ints) -> LearnedClass:
    tagged = task.tags[:, label]
    positives = {index: Tagged(views[index], _known(task, index, label)) for index in np.flatnonzero(tagged).tolist()}
    negatives = {index: views[index] for index in np.flatnonzero(~tagged).tolist()}
    rounds = ROUNDS if task.rounds is None else task.rounds
    model, objectives = fit_class(list(positives.values()), list(negatives.values()), rounds, task.seed)
    findings = dict(zip(positives, spread(model.find, [item.view for item in positives.values()]), strict=True))
    held_out = held_out_presence(positives, negatives, groups, rounds, task.seed)
    return LearnedClass(model.to_arrays(), findings, held_out, objectives, exhibits(model.initial, positives))


def _known(task: Task, index: int, label: int) -> Floats | None:
    """The user's boxes of a class in fractions of the image, if there are any."""
    boxes = task.known.get(index)
    if boxes is None or label not in boxes.labels:
        return None
    return np.asarray(boxes.xyxy[boxes.labels == label] / np.tile(task.images[index].size_wh, 2))
