"""Applying class models to one image. Every box of `annotate` and of `predict` comes from `detect`."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.special import expit

from tagbox.features.store import Described
from tagbox.learning.bags import bag_score
from tagbox.learning.logistic import apply
from tagbox.method import Evidence, Finding
from tagbox.pipeline.fusion import fuse, pool, scores
from tagbox.pipeline.model import ClassModel, Detector
from tagbox.pipeline.reading import FeatureReader, ImageFeatures, Pyramids
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.sources import PyramidOf, find_sources


def detect(
    detector: Detector,
    settings: Settings,
    image: ImageFeatures,
    pyramid_of: PyramidOf,
    present: Mapping[int, float] | None = None,
) -> dict[int, Finding]:
    """A finding for each class, by label. `present` is the chance that the image shows each, if its tags tell."""
    presence, findings = presences(detector.classes, settings, image), {}
    present = present or {label: expit(value) for label, value in presence.items()}
    for label, sources in find_sources(detector, settings, image, pyramid_of, present).items():
        model = detector.classes[label]
        xyxy, chances, kept = sources.main.xyxy, sources.main.certainty, sources.main.kept
        if model.fusion:
            fused = fuse(pool(sources, model, model.fusion.shapes, settings), model.fusion.weights, settings)
            xyxy, chances, kept = fused.xyxy, scores(fused, model.fusion), fused.kept
        order, picture = np.lexsort((-chances, ~kept)), np.rint(255 * expit(sources.evidence)).astype(np.uint8)
        pixels = xyxy[order] * np.tile(image.size_wh, 2)
        findings[label] = Finding(pixels, chances[order], kept[order], presence[label], Evidence({"patches": picture}))
    return findings


def read_for(detector: Detector, reader: FeatureReader, image: Described) -> tuple[ImageFeatures, PyramidOf]:
    """What `detect` needs of an image that is not in memory."""
    pyramids = Pyramids(detector.fine.pyramids, reader.settings.fine.held_bytes) if detector.fine else None
    return reader.read(detector.encoder, pyramids, image), partial(reader.pyramid, pyramids, image)


def presences(classes: Mapping[int, ClassModel], settings: Settings, image: ImageFeatures) -> dict[int, float]:
    """The log odds that the image shows each class."""
    features, priors = image.bag(settings)
    return {label: float(bag_score(apply(model.presence, features), priors)) for label, model in classes.items()}
