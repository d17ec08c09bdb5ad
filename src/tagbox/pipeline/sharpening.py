"""Evidence at the grain of ResNet's cells, taught by that of DINOv2's patches."""

from collections.abc import Mapping

import cv2
import numpy as np
from scipy.special import softmax

from tagbox.core.arrays import Floats
from tagbox.learning.logistic import fit_logistic
from tagbox.pipeline.reading import FeatureReader
from tagbox.pipeline.state import ClassState
from tagbox.pipeline.training_set import TrainingSet

OBJECT_POINTS, BACKGROUND_POINTS = 24, 60


def fit_sharp_evidence(
    data: TrainingSet, state: ClassState, maps: Mapping[int, Floats], reader: FeatureReader, seed: int
) -> Floats:
    """A linear model of a pyramid's cells, from the `maps` of patch logits in some tagged images.

    The background is drawn mostly from where the logits are just below zero, which is around the objects.
    """
    settings, rng, objects, background = reader.settings, np.random.default_rng(seed), [], []
    for image, coarse in maps.items():
        pyramid = data.pyramid_of(reader, image)(settings.features.cells)
        logits = cv2.resize(coarse, pyramid.grids[0].shape[1::-1]).ravel().astype(float)
        sure = logits >= min(settings.fine.sure * logits.max(), logits.max())
        objects.append(pyramid.features(pyramid.centres(rng.choice(np.flatnonzero(sure), OBJECT_POINTS))))
        if (low := (logits < 0) & ~sure).any():
            cells = rng.choice(np.flatnonzero(low), BACKGROUND_POINTS, p=softmax(logits[low] / 2))
            background.append(pyramid.features(pyramid.centres(cells)))
    for image in data.similar_negatives(
        state.supervision.tagged, state.presence.trusted, settings.dense.negative_images
    ):
        pyramid = data.pyramid_of(reader, image)(settings.features.cells)
        background.append(pyramid.features(rng.random((BACKGROUND_POINTS, 2))))
    counts = np.array([OBJECT_POINTS * len(objects), BACKGROUND_POINTS * len(background)])
    costs = np.repeat([settings.fine.object_cost, settings.fine.background_cost] / np.maximum(counts, 1), counts)
    targets = np.repeat(np.array([1, 0], np.float32), counts)
    return fit_logistic(np.vstack(objects + background), targets, costs[:, None].astype(np.float32))[:, 0]
