"""The one ranking: the boxes of all sources, each judged by what every source says of it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from tagbox.core.arrays import Floats, Mask
from tagbox.core.geometry import iou
from tagbox.core.grids import inside_and_ring
from tagbox.core.suppression import suppress
from tagbox.pipeline.model import ClassModel, Fusion
from tagbox.pipeline.regions import kept_regions
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.sources import Sources
from tagbox.pipeline.terms import FusionTerms

NO_BOXES = np.zeros((0, 4))
SAME_REGION = 0.85
NAME_LOGITS = (-5, 1)
"""Beyond this range, OWL-ViT's logit says no more."""


class Pool(NamedTuple):
    """The boxes of all sources, their `FusionTerms` (rows), and the main source's log odds that each is right."""

    xyxy: Floats
    terms: Floats
    certainty: Floats


class Fused(NamedTuple):
    """The objects of a pool, best first, each with the `ScoreTerms` that are its own (rows)."""

    xyxy: Floats
    terms: Floats
    kept: Mask


def overlap(xyxy: Floats, others: Floats) -> Floats:
    """How far each box (rows) is each of the others (columns), from 0 at an IoU of 0.2 to 1 at 0.7."""
    return ((iou(xyxy, others) - 0.2) / 0.5).clip(0, 1)


def support(xyxy: Floats, others: Floats, beliefs: Floats | float = 1) -> Floats:
    """For each box, the greatest belief in one of the others, as far as the two are the same."""
    return np.asarray((overlap(xyxy, others) * beliefs).max(1, initial=0))


def log_sides(xyxy: Floats) -> Floats:
    """The logs of each box's width and height."""
    return np.asarray(np.log(xyxy[:, 2:] - xyxy[:, :2] + 1e-3))


def pool(sources: Sources, model: ClassModel, shapes: Floats, settings: Settings) -> Pool:
    """Gather the boxes of one class in one image. `shapes` are the `log_sides` of the user's boxes."""
    own, main, width = settings.fusion, sources.main, settings.features.ring_width
    levels = [kept_regions(sources.evidence, level, settings.regions) for level in (model.level, *own.levels)]
    regions = np.vstack([*levels, [[0, 0, 1, 1]]])
    regions = regions[suppress(regions, -np.arange(len(regions), dtype=float), SAME_REGION)]
    anomaly = np.zeros((1, 1)) if sources.anomaly is None else sources.anomaly
    anomalies = kept_regions(anomaly, settings.fine.anomaly_level, settings.regions) if anomaly.any() else NO_BOXES
    parts = [
        each[: own.most_boxes]
        for each in (main.xyxy, sources.dense[0] if sources.dense else NO_BOXES, anomalies, regions)
    ]
    xyxy, source = np.vstack(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))
    is_main, in_main = source == 0, support(xyxy, main.xyxy, main.chances)
    in_dense = support(xyxy, sources.dense[0], expit(sources.dense[1])) if sources.dense else in_main
    inside, ring = inside_and_ring(xyxy, np.dstack([sources.evidence, expit(sources.evidence)]), width)
    terms = FusionTerms(
        bias=np.ones(1),
        is_main=is_main * 1.0,
        is_dense=(source == 1) * 1.0,
        is_anomaly=(source == 2) * 1.0,
        first=np.eye(1, len(xyxy), int(main.chances[: own.most_boxes].argmax()))[0],
        odds=is_main * np.resize(logit(main.chances.clip(0.003, 0.97)), len(xyxy)),
        main=in_main,
        crowding=np.array(model.ranker.typical.crowding if model.ranker else 0),
        obeyed=np.array(float(model.obeyed)),
        name=np.zeros(1) if sources.names is None else _name(xyxy, main.xyxy, sources.names, settings),
        region=support(xyxy, levels[0]),
        stability=np.mean([support(xyxy, each) for each in levels], axis=0),
        logit_inside=inside[:, 0].clip(-4, 4),
        evidence_around=ring[:, 1],
        anomaly=support(xyxy, anomalies),
        anomaly_inside=inside_and_ring(xyxy, anomaly[..., None], width)[0][:, 0].clip(-1, 4),
        dense=in_dense,
        log_dense=np.log(in_dense + 0.02),
        shape=_shape(xyxy, shapes, own.shape_width),
    )
    return Pool(xyxy, terms.array(), logit(support(xyxy, main.xyxy, main.certainty).clip(0.05, 0.99)))


def fuse(boxes: Pool, weights: Floats, settings: Settings) -> Fused:
    """The best box of each object, averaged with those that agree. The class is present, so the first is kept."""
    logits, own = boxes.terms @ weights, settings.selection
    rows = suppress(boxes.xyxy, logits, own.max_iou, own.max_inside)[: own.most_objects]
    rows = rows[logits[rows] >= logits.max() - own.reach]
    votes = (iou(boxes.xyxy[rows], boxes.xyxy) > 0.5) * np.exp(np.minimum(logits - logits[rows, None], 0))
    votes[np.arange(len(rows)), rows] = 1
    kept = (logits[rows] >= logit(settings.fusion.keep)) | (np.arange(len(rows)) == 0)
    terms = np.column_stack([np.ones(len(rows)), logits[rows], boxes.certainty[rows]])
    return Fused(votes @ boxes.xyxy / votes.sum(1, keepdims=True), terms, kept)


def scores(fused: Fused, fusion: Fusion) -> Floats:
    """The chance that each box is right. None that is dropped scores above one that is kept."""
    chances = fusion.top_score * expit(fused.terms @ fusion.score_weights)
    return np.asarray(np.where(fused.kept, chances, np.minimum(chances, chances[fused.kept].min())))


def _name(xyxy: Floats, named: Floats, logits: Floats, settings: Settings) -> Floats:
    """From `sure`, which counts as zero."""
    least = NAME_LOGITS[0]
    return np.asarray(support(xyxy, named, logits.clip(*NAME_LOGITS) - least) + least - settings.naming.sure)


def _shape(xyxy: Floats, shapes: Floats, width: float) -> Floats:
    """The log of a kernel density, where no box at all counts as one that is a fifth alike. Zero without `shapes`."""
    likeness = np.exp(-np.square((log_sides(xyxy)[:, None] - shapes) / width).sum(2) / 2)
    return np.asarray(np.log((5 * likeness.sum(1) + 1) / (len(shapes) + 1)))
