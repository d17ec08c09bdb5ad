"""Applying class models to one image. Every box of `annotate` and of `predict` comes from `detect`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import expit

from tagbox.core.arrays import Floats
from tagbox.learning.bags import bag_score
from tagbox.learning.logistic import apply
from tagbox.learning.margins import with_margins
from tagbox.method import Evidence, Finding
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.cues import word_logits, wordless_cues
from tagbox.pipeline.model import ClassModel
from tagbox.pipeline.reading import ImageFeatures
from tagbox.pipeline.regions import region_boxes, smoothed_logits
from tagbox.pipeline.selection import Ranking, rank, selected_boxes
from tagbox.pipeline.settings import Settings


def detect(
    classes: Mapping[int, ClassModel],
    settings: Settings,
    image: ImageFeatures,
    present: Mapping[int, float] | None = None,
) -> dict[int, Finding]:
    """A finding for each class, by label. `present` is the chance that the image shows each, if its tags tell."""
    presence, maps = presences(classes, settings, image), evidence_maps(classes, settings, image)
    present = present or {label: expit(value) for label, value in presence.items()}
    ranked, findings = rankings(classes, settings, image.candidates, maps, present), {}
    for label, model in classes.items():
        if model.ranker:
            xyxy, scores, kept = selected_boxes(
                image.candidates, ranked[label], model.ranker.typical, settings.selection
            )
        else:
            xyxy, scores, kept = region_boxes(maps[label], model.level, settings)
        pixels = with_margins(xyxy, model.margins) * np.tile(image.size_wh, 2)
        picture = np.rint(255 * expit(maps[label])).astype(np.uint8)
        findings[label] = Finding(pixels, scores, kept, presence[label], Evidence({"patches": picture}))
    return findings


def presences(classes: Mapping[int, ClassModel], settings: Settings, image: ImageFeatures) -> dict[int, float]:
    """The log odds that the image shows each class."""
    features, priors = image.bag(settings)
    return {label: float(bag_score(apply(model.presence, features), priors)) for label, model in classes.items()}


def evidence_maps(classes: Mapping[int, ClassModel], settings: Settings, image: ImageFeatures) -> dict[int, Floats]:
    """Each class's logit for each patch. Where its regions are to be the boxes, the map is smoothed."""
    grid, models = image.grid(), [model.evidence for model in classes.values()]
    if len(image.candidates.xyxy):
        return {label: apply(model, grid) for label, model in zip(classes, models, strict=True)}
    return dict(zip(classes, smoothed_logits(models, grid, settings.regions), strict=True))


def rankings(
    classes: Mapping[int, ClassModel],
    settings: Settings,
    candidates: Candidates,
    maps: Mapping[int, Floats],
    present: Mapping[int, float],
) -> dict[int, Ranking]:
    """The ranking of the candidates for each class that has a ranker."""
    rankers, cues = {label: model.ranker for label, model in classes.items() if model.ranker}, {}
    for label, ranker in rankers.items():
        words = word_logits(candidates, label, settings) @ ranker.word_shares
        cues[label] = replace(wordless_cues(candidates, ranker.latent, maps[label], settings), words=words).array()
    return rank(candidates, rankers, cues, present, settings.selection)
