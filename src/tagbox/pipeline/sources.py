"""What each source of boxes finds for a class in one image. Boxes are in shares of the image's sides."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tagbox.core.arrays import Floats
from tagbox.core.geometry import area, intersection
from tagbox.learning.logistic import apply
from tagbox.learning.margins import with_margins
from tagbox.pipeline.candidates import Candidates, name_logits
from tagbox.pipeline.cues import word_logits, wordless_cues
from tagbox.pipeline.dense_head import dense_boxes
from tagbox.pipeline.model import ClassModel, DenseHead, Detector
from tagbox.pipeline.pyramid import Pyramid
from tagbox.pipeline.reading import ImageFeatures
from tagbox.pipeline.regions import kept_regions, region_boxes, smoothed_logits
from tagbox.pipeline.selection import Objects, Ranking, rank, selected_boxes
from tagbox.pipeline.settings import Settings

PyramidOf = Callable[[int], Pyramid]
"""Gives one image's pyramid of some number of cells."""


class Sources(NamedTuple):
    """One class in one image.

    Attributes:
        main: The objects of the ranker, or without one of the regions.
        names: OWL-ViT's logit for the class's name in each of those, if the name is obeyed.
        evidence: The map of logits that the regions come from.
        anomaly: See `FineEncoder.anomaly`.
        dense: The dense head's boxes and logits.
    """

    main: Objects
    names: Floats | None
    evidence: Floats
    anomaly: Floats | None
    dense: tuple[Floats, Floats] | None = None

    def with_margins(self, margins: Floats) -> Sources:
        """With the main source's boxes as the user would draw them."""
        return self._replace(main=self.main._replace(xyxy=with_margins(self.main.xyxy, margins).clip(0, 1)))

    def with_dense(self, head: DenseHead | None, pyramid_of: PyramidOf, settings: Settings) -> Sources:
        """With the boxes of a dense head, if there is one."""
        return self._replace(dense=dense_boxes(pyramid_of(head.cells), head.weights, settings.dense)) if head else self


def find_sources(
    detector: Detector, settings: Settings, image: ImageFeatures, pyramid_of: PyramidOf, present: Mapping[int, float]
) -> dict[int, Sources]:
    """The sources of each class, by label. `present` is the chance that the image shows each."""
    classes, grid, found = detector.classes, image.grid(), {}
    anomaly = detector.fine.anomaly(grid) if detector.fine and image.anomaly is None else image.anomaly
    ranked = rankings(classes, settings, image.candidates, grid, present)
    coarse = {label: model.evidence for label, model in classes.items() if model.sharp_evidence is None}
    maps = dict(zip(coarse, smoothed_logits(list(coarse.values()), grid, settings.regions), strict=True))
    for label, model in classes.items():
        sharp, names = model.sharp_evidence, None
        evidence = maps[label] if sharp is None else sharp_logits(sharp, pyramid_of, settings)
        if model.ranker:
            main = selected_boxes(image.candidates, ranked[label], model.ranker.typical, settings.selection)
            main = _outlined(main, image.candidates, kept_regions(evidence, model.level, settings.regions), settings)
            names = name_logits(image.candidates, label, settings)[main.rows] if model.obeyed else None
        else:
            xyxy, certainty, kept = region_boxes(evidence, model.level, settings)
            main = Objects(xyxy, np.where(kept, 0.9, 0.1), certainty, kept, np.zeros(0, np.int64))
        sources = Sources(main, names, evidence, anomaly).with_margins(model.margins)
        found[label] = sources.with_dense(model.dense, pyramid_of, settings)
    return found


def sharp_logits(weights: Floats, pyramid_of: PyramidOf, settings: Settings) -> Floats:
    """The map of a class's sharp evidence."""
    return pyramid_of(settings.features.cells).apply(weights)


def rankings(
    classes: Mapping[int, ClassModel],
    settings: Settings,
    candidates: Candidates,
    grid: Floats,
    present: Mapping[int, float],
) -> dict[int, Ranking]:
    """The ranking of the candidates for each class that has a ranker."""
    rankers, cues = {label: model.ranker for label, model in classes.items() if model.ranker}, {}
    for label, ranker in rankers.items():
        words = word_logits(candidates, label, settings, obeyed=classes[label].obeyed) @ ranker.word_shares
        wordless = wordless_cues(candidates, ranker.latent, apply(classes[label].evidence, grid), settings)
        cues[label] = replace(wordless, words=words).array()
    return rank(candidates, rankers, cues, present, settings.selection)


def _outlined(objects: Objects, candidates: Candidates, regions: Floats, settings: Settings) -> Objects:
    """Where OWL-ViT sees no object, its box tells the place but not the extent. One alone in a region grows to it."""
    inside = intersection(objects.xyxy, regions) > settings.selection.max_inside * area(objects.xyxy)[:, None]
    inside &= objects.kept[:, None]
    alone = inside & (inside.sum(0) == 1)
    faintness = expit(2 * (settings.fusion.faint - candidates.objectness[objects.rows]))
    pull = settings.fusion.faint_pull * faintness * alone.any(1)
    return objects._replace(xyxy=objects.xyxy + pull[:, None] * (regions[alone.argmax(1)] - objects.xyxy))
