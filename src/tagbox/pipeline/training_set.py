"""Stage 1: a bounded sample of the images, in memory. Later stages number images by their place in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.vectors import unit, whitening_axes
from tagbox.data.lookalikes import lookalike_groups
from tagbox.features.store import Described
from tagbox.method import Task
from tagbox.pipeline.candidates import CandidateEncoder, Candidates, embed_words
from tagbox.pipeline.pyramid import Pyramid, PyramidEncoder
from tagbox.pipeline.reading import Bag, FeatureReader, ImageFeatures, Pyramids
from tagbox.pipeline.settings import SampleSettings, Settings


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The features that learning needs. None depends on tags or corrections.

    Attributes:
        indices: Where each image is in the task.
        handles: Those images.
        pyramids: None unless the run uses fine features.
        by_digest: The images again, by content.
        embeddings: A row for each image.
        groups: Each image's group of near duplicates.
        bags: Each image's bag, in the basis in which presence is learned.
        from_basis: Turns a linear model of `bags` into one of `ImageFeatures.bag`.
    """

    indices: Ints
    handles: Sequence[Described]
    pyramids: Pyramids | None
    images: Sequence[ImageFeatures]
    by_digest: Mapping[str, ImageFeatures]
    encoder: CandidateEncoder | None
    embeddings: Floats
    groups: Ints
    bags: Sequence[Bag]
    from_basis: Floats
    settings: Settings

    def similar_negatives(self, tagged: Mask, trusted: Mask, count: int) -> Ints:
        """The untagged images that look most like the tagged ones, each of which nominates its nearest in turn."""
        untagged = np.flatnonzero(~tagged & trusted)
        ranks = np.argsort(np.argsort(-self.embeddings[untagged] @ self.embeddings[tagged & trusted].T, axis=0), axis=0)
        return np.asarray(untagged[np.argsort(ranks.min(1), kind="stable")[:count]])

    @cached_property
    def on_prototypes(self) -> TrainingSet:
        """The set as `fast` has it, with the prototypes for bags."""
        images = [image._replace(candidates=Candidates()) for image in self.images]
        bags, from_basis = _prototype_bags(images, self.settings)
        return replace(self, images=images, encoder=None, bags=bags, from_basis=from_basis)

    def without_fine_features(self) -> TrainingSet:
        """The set with the bags that it would have without pyramids."""
        widths = self.settings.candidates.widths
        bags = [Bag(unit(rows[:, : sum(widths)]) * len(widths) ** 0.5, priors) for rows, priors in self.bags]
        return replace(self, bags=bags, from_basis=np.eye(sum(widths) + 1, dtype=np.float32))

    def pyramid_of(self, reader: FeatureReader, image: int) -> Callable[[int], Pyramid]:
        """What gives an image's pyramid of some number of cells."""
        return cache(partial(reader.pyramid, self.pyramids, self.handles[image]))

    def varied(self, images: Ints, seed: int) -> list[int]:
        """The images in a seeded order, with near duplicates of earlier ones last."""
        order = np.random.default_rng(seed).permutation(images)
        repeats = np.tril(self.groups[order][:, None] == self.groups[order], -1).sum(1)
        return [int(image) for image in order[np.argsort(repeats, kind="stable")]]


def read_training_set(
    task: Task, indices: Ints, reader: FeatureReader, earlier: TrainingSet | None, *, fine: bool
) -> TrainingSet:
    """Sample the task's images at `indices`, and read those that `earlier` does not hold."""
    offered, held = [task.images[index] for index in indices], dict(earlier.by_digest if earlier else {})
    reader.describe_tiles([image for image in offered if image.digest not in held])
    indices = sample_images(task, indices, float(np.mean(list(map(reader.tiles, offered)))), reader.settings.sample)
    sample = [task.images[index] for index in indices]
    if earlier and np.array_equal(indices, earlier.indices) and [image.digest for image in sample] == list(held):
        return earlier
    encoder = earlier.encoder if earlier else _fit_encoder(task, sample, reader)
    missing, pyramids = [image for image in sample if image.digest not in held], None
    if fine:
        reader.describe_cells(missing, reader.settings.features.cells)
        pyramids = earlier.pyramids if earlier else _fit_pyramids(sample, task.seed, reader)
    passing = pyramids and Pyramids(pyramids.encoder)  # The workers hold none, so that later stages choose which.
    read = reader.store.workers.map(partial(reader.read, encoder, passing, training=True), missing)
    held.update(zip((i.digest for i in missing), progress.track(read, "Reading features", len(missing)), strict=True))
    by_digest = {image.digest: held[image.digest] for image in sample}
    images = list(by_digest.values())
    embeddings, layouts = np.array([i.embedding for i in images]), np.array([i.prototypes.layout for i in images])
    groups = lookalike_groups(unit(layouts - layouts.mean(0)))
    bags, from_basis = (_candidate_bags if encoder else _prototype_bags)(images, reader.settings)
    parts = indices, sample, pyramids, images, by_digest, encoder, embeddings, groups, bags, from_basis
    return TrainingSet(*parts, reader.settings)


def sample_images(task: Task, indices: Ints, tiles: float, settings: SampleSettings) -> Ints:
    """All images if they are few. Else an equal share for each class, corrected ones first, and two of background."""
    if len(indices) * tiles <= settings.most_tiles / 2:
        return indices
    share = settings.most_tiles / tiles / (len(task.labels) + 2)
    count = int(np.clip(share, settings.fewest_a_class, settings.most_a_class))
    order = np.random.default_rng(task.seed).permutation(indices)
    order = order[np.argsort(~np.isin(order, [image for image, _ in task.corrections]), kind="stable")]
    background = order[~task.tags[order].any(1)][: 2 * count]
    tagged = [order[column[order]][:count] for column in task.tags.T]
    return np.asarray(np.unique(np.concatenate([background, *tagged])))


def _fit_encoder(task: Task, images: Sequence[Described], reader: FeatureReader) -> CandidateEncoder | None:
    if not reader.has_candidates:
        return None
    names = [task.prompts.get(label, name) for label, name in enumerate(task.classes)]
    queries, rows = embed_words(names, reader.settings), []
    order = np.random.default_rng(task.seed).permutation(len(images))
    for image, _ in parallel_map(lambda index: reader.read_raw(images[index], queries), order):
        rows.append(image.candidates.features)
        if sum(map(len, rows)) >= reader.settings.candidates.projection_boxes:
            break
    return CandidateEncoder.fit(queries, np.vstack(rows), reader.settings)


def _fit_pyramids(images: Sequence[Described], seed: int, reader: FeatureReader) -> Pyramids:
    settings = reader.settings
    order = np.random.default_rng(seed).permutation(len(images))[: settings.fine.projection_images]
    raw = list(parallel_map(lambda index: reader.raw_grids(images[index], settings.features.cells), order))
    room = np.clip(settings.sample.most_tiles / 2 / len(images), 1, 3)  # A small sample leaves memory free.
    return Pyramids(PyramidEncoder.fit(raw, settings), round(room * settings.fine.held_bytes))


def _candidate_bags(images: Sequence[ImageFeatures], settings: Settings) -> tuple[list[Bag], Floats]:
    """The encoder has whitened these already."""
    bags = [image.bag(settings) for image in images]
    return bags, np.eye(bags[0].features.shape[1] + 1, dtype=np.float32)


def _prototype_bags(images: Sequence[ImageFeatures], settings: Settings) -> tuple[list[Bag], Floats]:
    """On a few half-whitened axes the latent learner needs fewer steps, and each costs less."""
    step = 1 + len(images) // settings.presence.prototype_images
    sample = np.vstack([image.prototypes.vectors() for image in images[::step]])
    mean, axes = sample.mean(0), whitening_axes(sample, settings.presence.prototype_axes, settings.features.whitening)
    axes /= np.linalg.norm((sample - mean) @ axes, axis=1).mean() + 1e-6
    bags = [Bag((rows - mean) @ axes, priors) for rows, priors in (image.bag(settings) for image in images)]
    return bags, np.block([[axes, np.zeros_like(mean)[:, None]], [-mean @ axes, np.float32(1)]])
