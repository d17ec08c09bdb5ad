"""Stage 4: a linear classifier of patches, from their contrast or the name's boxes, and then from its own output."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.grids import coverage
from tagbox.learning.folds import Folded, Folds
from tagbox.learning.logistic import apply, fit_logistic
from tagbox.method import Supervision
from tagbox.pipeline.candidates import own_name_logits
from tagbox.pipeline.contrast import contrast
from tagbox.pipeline.reading import ImageFeatures
from tagbox.pipeline.settings import EvidenceSettings, Settings
from tagbox.pipeline.training_set import TrainingSet

Contrasts = Mapping[int, Floats]
"""By image, a value for each of its prototypes."""


class LabelledPatches(NamedTuple):
    """An image's patches (rows), those that are the object, and those that are not. The rest are left out."""

    patches: Floats
    positive: Mask
    negative: Mask


def patch_contrasts(data: TrainingSet, tagged: Mask, trusted: Mask, seed: int, settings: EvidenceSettings) -> Contrasts:
    """The contrast of the prototypes of some `trusted` images with a tag."""
    images, pool = _chosen(data, tagged, trusted, seed, settings)
    rows, contrasts = {image: data.images[image].prototypes.vectors() for image in (*images, *pool.tolist())}, {}
    for image in images:
        others = [rows[other] for other in images if data.groups[other] != data.groups[image]]
        nearest = pool[np.argsort(-data.embeddings[pool] @ data.embeddings[image], kind="stable")[: settings.matched]]
        backdrop = data.images[image].prototypes.backdrop
        contrasts[image] = contrast(rows[image], backdrop, others, [rows[other] for other in nearest], settings)
    return contrasts


def fit_evidence(
    data: TrainingSet, given: Supervision, trusted: Mask, start: Contrasts | int, seed: int, settings: Settings
) -> Folded:
    """A class's patch classifier. It can `start` from its contrasts, or from its label if its name is obeyed."""
    own = settings.evidence
    tagged, pool = _chosen(data, given.tagged, trusted, seed, own)
    untagged = [data.images[image].prototypes.vectors() for image in pool[: own.matched]]
    boxed, folds = given.boxed[: own.matched], Folds.single(len(trusted)).sharing(given.boxed, data.groups)
    corrected = [_labelled_by_boxes(data.images[i].grid(), given.boxes[i], given.boxes[i], own) for i in boxed.tolist()]
    if isinstance(start, int):
        guessed = [_labelled_by_name(data.images[image], start, settings) for image in tagged]
    else:
        guessed = [_labelled_by_contrast(data.images[image], values, own) for image, values in start.items()]
        guessed = relabelled(guessed, untagged, corrected, own)
    return Folded(folds, fit_patch_classifier(guessed, untagged, corrected, folds.sees[boxed], own))


def relabelled(
    guessed: list[LabelledPatches],
    untagged: Sequence[Floats],
    corrected: Sequence[LabelledPatches],
    settings: EvidenceSettings,
) -> list[LabelledPatches]:
    """The guesses as a classifier that was trained on them labels them, which fills objects out."""
    for _ in range(settings.refits):
        weights = fit_patch_classifier(guessed, untagged, corrected, np.ones((len(corrected), 1), bool), settings)
        guessed = [_labelled_by_logits(rows, apply(weights[:, 0], rows), settings) for rows, _, _ in guessed]
    return guessed


def fit_patch_classifier(
    guessed: Sequence[LabelledPatches],
    untagged: Sequence[Floats],
    corrected: Sequence[LabelledPatches],
    sees: Mask,
    settings: EvidenceSettings,
) -> Floats:
    """A column of weights for each column of `sees`, which says which of the corrected images it may learn from.

    The object, its background and the untagged images weigh the same, and so does each image within them.
    """
    images, models = [*guessed, *corrected], sees.shape[1]
    shares = np.vstack([np.ones((len(guessed), models)), settings.correction_weight * sees])
    parts = [
        ([image.patches[image.positive] for image in images], shares),
        ([image.patches[image.negative] for image in images], shares),
        (list(untagged), np.ones((len(untagged), models))),
    ]
    costs = [
        np.tile(settings.cost * weight / weights.sum(0) / max(len(rows), 1), (len(rows), 1))
        for part, weights in parts
        for rows, weight in zip(part, weights, strict=True)
    ]
    features = np.vstack([rows for part, _ in parts for rows in part])
    targets = np.arange(len(features)) < sum(map(len, parts[0][0]))
    return fit_logistic(features, targets.astype(np.float32), np.vstack(costs).astype(np.float32), settings.steps)


def _chosen(
    data: TrainingSet, tagged: Mask, trusted: Mask, seed: int, settings: EvidenceSettings
) -> tuple[list[int], Ints]:
    """The tagged images to learn from, and a pool of negatives, the most similar first."""
    images = data.varied(np.flatnonzero(tagged & trusted), seed)[: settings.matched]
    return images, data.similar_negatives(tagged, trusted, settings.negative_pool)


def _labelled_by_contrast(image: ImageFeatures, values: Floats, settings: EvidenceSettings) -> LabelledPatches:
    return LabelledPatches(image.prototypes.vectors(), values >= settings.sure, values <= settings.unlikely)


def _labelled_by_name(image: ImageFeatures, label: int, settings: Settings) -> LabelledPatches:
    logits, own = own_name_logits(image.candidates, label, settings), settings.naming
    sure, possible = (image.candidates.xyxy[logits >= logits.max() - gap] for gap in (own.object_gap, own.doubt_gap))
    return _labelled_by_boxes(image.grid(), sure, possible, settings.evidence)


def _labelled_by_boxes(grid: Floats, sure: Floats, possible: Floats, settings: EvidenceSettings) -> LabelledPatches:
    """Not all that is inside a box is the object, so only its middle counts as such."""
    grid_hw, inset = (len(grid), grid.shape[1]), settings.correction_inset
    middles = coverage((1 - inset) * sure + inset * sure[:, [2, 3, 0, 1]], grid_hw)
    inside = (middles > 0.5 * middles.max(1, keepdims=True)).any(0)
    return LabelledPatches(grid.reshape(-1, grid.shape[2]), inside, coverage(possible, grid_hw).max(0) == 0)


def _labelled_by_logits(rows: Floats, logits: Floats, settings: EvidenceSettings) -> LabelledPatches:
    sure = logits >= min(logits.max(), settings.refit_sure * logits.max())
    return LabelledPatches(rows, sure, (logits < settings.refit_unlikely) & ~sure)
