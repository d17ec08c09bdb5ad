"""Stage 3: a linear classifier of patches, trained on their contrast and then on its own output."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.grids import coverage
from tagbox.learning.logistic import apply, fit_logistic
from tagbox.method import Supervision
from tagbox.pipeline.contrast import contrast
from tagbox.pipeline.settings import EvidenceSettings
from tagbox.pipeline.training_set import TrainingSet


class LabelledPatches(NamedTuple):
    """An image's patches (rows), those that are the object, and those that are not. The rest are left out."""

    patches: Floats
    positive: Mask
    negative: Mask


def fit_evidence(
    data: TrainingSet, supervision: Supervision, trusted: Mask, seed: int, settings: EvidenceSettings
) -> Floats:
    """A class's patch classifier, from the prototypes of some `trusted` images and from the user's boxes."""
    tagged = _varied(np.flatnonzero(supervision.tagged & trusted), data.groups, seed)[: settings.matched]
    pool = data.similar_negatives(supervision.tagged, trusted, settings.negative_pool)
    rows = {image: data.images[image].prototypes.vectors() for image in (*tagged, *pool.tolist())}
    contrasts = []
    for image in tagged:
        others = [rows[other] for other in tagged if data.groups[other] != data.groups[image]]
        nearest = pool[np.argsort(-data.embeddings[pool] @ data.embeddings[image], kind="stable")[: settings.matched]]
        backdrop = data.images[image].prototypes.backdrop
        contrasts.append(contrast(rows[image], backdrop, others, [rows[other] for other in nearest], settings))
    boxed = list(supervision.boxes.items())[: settings.matched]
    corrected = [_labelled_by_boxes(data.images[image].grid(), xyxy, settings) for image, xyxy in boxed]
    untagged = [rows[image] for image in pool[: settings.matched]]
    return fit_patch_classifier([rows[image] for image in tagged], contrasts, untagged, corrected, settings)


def fit_patch_classifier(
    tagged: Sequence[Floats],
    contrasts: Sequence[Floats],
    untagged: Sequence[Floats],
    corrected: Sequence[LabelledPatches],
    settings: EvidenceSettings,
) -> Floats:
    """The weights, from the patches of each image and the contrast of those of the tagged ones."""
    pairs = zip(tagged, contrasts, strict=True)
    guessed = [LabelledPatches(rows, value >= settings.sure, value <= settings.unlikely) for rows, value in pairs]
    weights = _fit(guessed, untagged, corrected, settings)
    for _ in range(settings.refits):
        guessed = [_labelled_by_logits(rows, apply(weights, rows), settings) for rows in tagged]
        weights = _fit(guessed, untagged, corrected, settings)
    return weights


def _varied(images: Ints, groups: Ints, seed: int) -> list[int]:
    """The images in a seeded order, with near duplicates of earlier ones last."""
    order = np.random.default_rng(seed).permutation(images)
    repeats = np.tril(groups[order][:, None] == groups[order], -1).sum(1)
    return [int(image) for image in order[np.argsort(repeats, kind="stable")]]


def _labelled_by_boxes(grid: Floats, xyxy: Floats, settings: EvidenceSettings) -> LabelledPatches:
    """Not all that is inside a box is the object, so only its middle counts as such."""
    grid_hw, inset = (len(grid), grid.shape[1]), settings.correction_inset
    middles = coverage((1 - inset) * xyxy + inset * xyxy[:, [2, 3, 0, 1]], grid_hw)
    inside = (middles > 0.5 * middles.max(1, keepdims=True)).any(0)
    return LabelledPatches(grid.reshape(-1, grid.shape[2]), inside, coverage(xyxy, grid_hw).max(0) == 0)


def _labelled_by_logits(rows: Floats, logits: Floats, settings: EvidenceSettings) -> LabelledPatches:
    sure = logits >= min(logits.max(), settings.refit_sure * logits.max())
    return LabelledPatches(rows, sure, (logits < settings.refit_unlikely) & ~sure)


def _fit(
    guessed: Sequence[LabelledPatches],
    untagged: Sequence[Floats],
    corrected: Sequence[LabelledPatches],
    settings: EvidenceSettings,
) -> Floats:
    """The object, its background and the untagged images weigh the same, and so does each image within them."""
    images, shares = [*guessed, *corrected], [1.0] * len(guessed) + [settings.correction_weight] * len(corrected)
    parts = [
        ([image.patches[image.positive] for image in images], shares),
        ([image.patches[image.negative] for image in images], shares),
        (list(untagged), [1.0] * len(untagged)),
    ]
    costs = [
        np.full(len(rows), settings.cost * weight / sum(weights) / max(len(rows), 1), np.float32)
        for part, weights in parts
        for rows, weight in zip(part, weights, strict=True)
    ]
    features = np.vstack([rows for part, _ in parts for rows in part])
    targets = np.arange(len(features)) < sum(map(len, parts[0][0]))
    return fit_logistic(features, targets.astype(np.float32), np.concatenate(costs)[:, None], settings.steps)[:, 0]
