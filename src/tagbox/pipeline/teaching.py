"""Stage 8: the dense head of each class that is small or has the user's boxes, and its closer look."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Ints
from tagbox.core.geometry import area
from tagbox.learning.agreement import best_f1, f1
from tagbox.learning.folds import Folded
from tagbox.pipeline.class_models import object_size
from tagbox.pipeline.dense_head import BoxedPyramid, fit_dense_head
from tagbox.pipeline.model import DenseHead
from tagbox.pipeline.reading import FeatureReader
from tagbox.pipeline.sources import Sources
from tagbox.pipeline.state import ClassState, DetectorState, Trials
from tagbox.pipeline.training_set import TrainingSet


def with_dense_heads(
    state: DetectorState, trials: Trials, reader: FeatureReader, seed: int
) -> tuple[DetectorState, Trials]:
    """Train the heads. Where objects are tiny, one on more cells is kept if it does better on held-out images."""
    settings, data = reader.settings, state.data
    teachers = {
        label: _Teacher(data, own, trials[label], reader, seed)
        for label, own in state.pending.items()
        if data.pyramids and (own.supervision.boxes or object_size(trials[label]) < settings.fine.small)
    }
    tiny = [label for label, teacher in teachers.items() if teacher.is_tiny()]
    closer = [data.handles[image] for image in sorted({image for label in tiny for image in teachers[label].images()})]
    reader.describe_cells(closer, settings.dense.closer_cells, data.pyramids)
    options = [(k, settings.features.cells) for k in teachers] + [(k, settings.dense.closer_cells) for k in tiny]
    taught = parallel_map(lambda option: teachers[option[0]].teach(option[1]), options)
    models, heads, trials, merits = {}, dict(state.heads), dict(trials), dict.fromkeys(teachers, -1.0)
    for (head, trial), (label, cells) in zip(
        progress.track(taught, "Learning details", len(options)), options, strict=True
    ):
        if (merit := teachers[label].merit(trial)) > merits[label]:
            models[label] = replace(state.detector.classes[label], dense=DenseHead(head.mean(), cells))
            heads[label], trials[label], merits[label] = head, trial, merit
    return replace(state.with_models(models), heads=heads), trials


@dataclass(frozen=True, eq=False)
class _Teacher:
    """The boxes that one class's head learns from: the user's, and in the trial's other images the main source's."""

    data: TrainingSet
    state: ClassState
    trial: Mapping[int, Sources]
    reader: FeatureReader
    seed: int

    def images(self) -> list[int]:
        return [*self.trial, *self._negatives().tolist()]

    def is_tiny(self) -> bool:
        boxes = self.state.supervision.boxes.values() or [self._boxes(image)[0] for image in self.trial]
        settings = self.reader.settings
        return bool(np.median(area(np.vstack(list(boxes)))) * settings.features.cells < settings.dense.tiny**2)

    def teach(self, cells: int) -> tuple[Folded, dict[int, Sources]]:
        """A head on so many cells for each fold, and the trial with its held-out boxes."""
        given, own, negatives = self.state.supervision, self.reader.settings.dense, self._negatives()
        folds, guess = self.state.presence.folds.sharing(given.boxed, self.data.groups), self._guess_weight()
        weights = {image: own.correction_weight if image in given.boxes else guess for image in self.trial}
        total, pyramid_of = sum(weights.values()), {i: self.data.pyramid_of(self.reader, i) for i in self.images()}
        images = [
            BoxedPyramid(pyramid_of[i](cells), *self._boxes(i), i in given.boxes, folds.sees[i] * weight / total)
            for i, weight in weights.items()
        ] + [
            BoxedPyramid(pyramid_of[i](cells), np.zeros((0, 4)), np.zeros(0), True, folds.sees[i] / len(negatives))
            for i in negatives.tolist()
        ]
        head = Folded(folds, fit_dense_head(images, self.seed, own))
        trial = {
            image: sources.with_dense(DenseHead(head.held_out(image), cells), pyramid_of[image], self.reader.settings)
            for image, sources in self.trial.items()
        }
        return head, trial

    def _boxes(self, image: int) -> tuple[Floats, Floats]:
        """An image's boxes, and the chance of each."""
        if (xyxy := self.state.supervision.boxes.get(image)) is not None:
            return xyxy, np.ones(len(xyxy))
        main = self.trial[image].main
        likely = main.chances >= self.reader.settings.dense.least_chance
        return main.xyxy[likely], main.chances[likely]

    def _guess_weight(self) -> float:
        """Wrong guesses would drown the user's few boxes, so they count only as far as those confirm their source."""
        boxes = self.state.supervision.boxes
        scores = [f1(self.trial[i].main.xyxy[self.trial[i].main.kept], xyxy) for i, xyxy in boxes.items()]
        return float(np.mean([1, *scores]) ** self.reader.settings.dense.distrust)

    def merit(self, trial: Mapping[int, Sources]) -> float:
        """Judged on the user's boxes if there are any."""
        judged = self.state.supervision.boxes or trial
        return best_f1([(*dense, self._boxes(image)[0]) for image in judged if (dense := trial[image].dense)])

    def _negatives(self) -> Ints:
        count = self.reader.settings.dense.negative_images
        return self.data.similar_negatives(self.state.supervision.tagged, self.state.presence.trusted, count)
