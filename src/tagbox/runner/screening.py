"""A cheap look at a large background, which chooses the images that are worth describing in full."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.vectors import unpack
from tagbox.data.dataset import Dataset
from tagbox.features.store import Described, Describer, FeatureStore
from tagbox.learning.likeness import fit_likeness, likeness
from tagbox.learning.trust import fit_trust
from tagbox.method import LearnedClass
from tagbox.runner.images import DistinctImages
from tagbox.runner.runner import Runner

MOST_UNSCREENED = 400
"""Up to this many background images are all described in full."""
HARD, RANDOM = 150, 150
"""Of more, those that look most like a class are, and some of the rest."""
TRAINING_IMAGES = 150
"""Of each class, and of the background, for the cheap model."""


@dataclass(frozen=True, eq=False)
class Screening:
    """By place among the distinct images: the background that is not described in full, and a random sample of it."""

    left_out: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    sample: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def completed(self, learned: LearnedClass, tagged: Mask, corrected: Mask) -> LearnedClass:
        """The described negatives are harder than usual, so the sample's scores are repeated for those left out."""
        missing, sample = self.left_out[~corrected[self.left_out]], self.sample[~tagged[self.sample]]
        if not (len(missing) and len(sample)):
            return learned
        held_out = learned.held_out.copy()
        held_out[missing] = np.resize(held_out[sample], len(missing))
        trust = fit_trust(held_out, tagged, corrected)
        trust[missing] = 1
        return replace(learned, held_out=held_out, trust=trust)


def describe_dataset(runner: Runner, dataset: Dataset, seed: int) -> tuple[DistinctImages, Screening]:
    """Cache what learning needs. Corrections play no part, so that a rerun with more of them chooses alike."""
    if runner.glance is None or dataset.is_background.sum() <= MOST_UNSCREENED:
        return runner.describe(dataset.images), Screening()
    images = DistinctImages.of(runner.store.describe(dataset.images, [runner.glance]))
    tags, background = images.in_any_copy(dataset.tags), images.in_every_copy(dataset.is_background)
    screening = _screen(runner.store, runner.glance, images.distinct, tags, np.flatnonzero(background), seed)
    chosen = np.delete(np.arange(len(tags)), screening.left_out)
    described = runner.describe([images.distinct[place].source for place in chosen.tolist()])
    full = {image.digest: image for image in described.distinct}
    return replace(images, distinct=[full.get(image.digest, image) for image in images.distinct]), screening


def _screen(
    store: FeatureStore, glance: Describer, images: Sequence[Described], tags: Mask, background: Ints, seed: int
) -> Screening:
    """There is room among the hard ones for every missing tag that a run may report."""
    if len(background) <= MOST_UNSCREENED:
        return Screening()
    rng = np.random.default_rng(seed)
    order, hard = rng.permutation(background), max(HARD, int(tags.sum()) // 3)
    classes = [rng.permutation(np.flatnonzero(tagged))[:TRAINING_IMAGES] for tagged in tags.T if tagged.any()]
    if classes:
        positives = [[images[place] for place in own] for own in classes]
        scores = _likeness(store, glance, positives, [images[place] for place in order])
        ranks = np.argsort(np.argsort(-scores, axis=0), axis=0).min(1)  # The classes take turns.
        order = np.delete(order, np.argsort(ranks, kind="stable")[:hard])
    return Screening(np.sort(order[RANDOM:]), order[:RANDOM])


def _likeness(
    store: FeatureStore, glance: Describer, classes: Sequence[Sequence[Described]], background: Sequence[Described]
) -> Floats:
    """(background, classes) how much each image looks like each class. The first ones are the models' negatives."""
    read = partial(_patches, store, glance)
    negatives = list(map(read, background[:TRAINING_IMAGES]))
    models = np.stack(list(parallel_map(lambda own: fit_likeness(list(map(read, own)), negatives), classes)), axis=1)
    scores = store.workers.map(partial(_score, store, glance, models), list(enumerate(background)))
    return np.array(list(progress.track(scores, "Screening the background", len(background))))


def _score(store: FeatureStore, glance: Describer, models: Floats, item: tuple[int, Described]) -> Floats:
    return likeness(models, _patches(store, glance, item[1]), item[0])


def _patches(store: FeatureStore, glance: Describer, image: Described) -> Floats:
    grid = store.load(image, glance, "patches")["patches"]
    return unpack(grid.reshape(-1, grid.shape[-1]))
