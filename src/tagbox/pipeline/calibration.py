"""Stage 9: the weight of each source and cue, and the scores. The user's held-out boxes move both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats
from tagbox.core.geometry import MIN_IOU, area, hits, iou
from tagbox.core.grids import inside_and_ring
from tagbox.core.vectors import unit
from tagbox.learning.logistic import fit_shift
from tagbox.learning.verdicts import held_out_auc
from tagbox.pipeline.class_models import Trials
from tagbox.pipeline.fusion import Pool, fuse, log_sides, pool, support
from tagbox.pipeline.model import Fusion
from tagbox.pipeline.regions import kept_regions
from tagbox.pipeline.settings import FusionWeights, Settings
from tagbox.pipeline.sources import Sources
from tagbox.pipeline.state import DetectorState
from tagbox.pipeline.terms import ScoreTerms

MOST_SHAPES = 200
BOX_TERMS = 3
"""The `ScoreTerms` that differ between the boxes of a class."""
USUAL_AUC = 0.9
"""Stands in where there are too few images to measure one."""


class Boxed(NamedTuple):
    """An image that the user boxed: the pool that held-out models give, and the user's boxes."""

    pool: Pool
    xyxy: Floats


def with_fusion(state: DetectorState, trials: Trials, settings: Settings) -> DetectorState:
    """The user's boxes move the weights of all classes that have some, and then those of their own."""
    fitted, own = method_weights(state, settings), settings.fusion
    boxed = {label: _boxed(state, label, trial, settings) for label, trial in trials.items()}
    untaught, taught = fitted.untaught.array(), fitted.taught.array()
    starts = {k: untaught + _taught(len(images), settings) * (taught - untaught) for k, images in boxed.items()}
    pooled = _shift([(starts[k], image) for k, images in boxed.items() for image in images], own.stiffness)
    terms = parallel_map(lambda label: class_terms(state, label, trials[label], settings), trials)
    models = {}
    for (label, images), of_class in zip(boxed.items(), terms, strict=True):
        given, weights = state.classes[label].supervision, starts[label] + (pooled if images else 0)
        if sum(map(bool, boxed.values())) > 1:
            weights = weights + _shift([(weights, image) for image in images], own.stiffness)
        score_weights = fitted.score.array()[:BOX_TERMS]
        score_weights[0] = of_class.array() @ fitted.score.array()
        score_weights[0] += _score_shift(images, weights, score_weights, settings)
        settled = images or state.classes[label].obeyed or not given.tagged.all()
        fusion = Fusion(weights, score_weights, 1.0 if settled else own.unsettled, _shapes(given.boxes))
        models[label] = replace(state.detector.classes[label], fusion=fusion)
    return state.with_models(models)


def method_weights(state: DetectorState, settings: Settings) -> FusionWeights:
    """Those of `accurate` or of `fast`."""
    return settings.fusion.accurate if state.rankers else settings.fusion.fast


def class_terms(
    state: DetectorState, label: int, trial: Mapping[int, Sources], settings: Settings
) -> ScoreTerms[float]:
    """The terms that hold for a whole class. Those of a single box are zero."""
    own, rows = state.classes[label], []
    for index, sources in trial.items():
        image, best = state.data.images[index], sources.main.xyxy[:1]
        inside, ring = map(unit, inside_and_ring(best, image.grid(), settings.features.ring_width))
        regions = kept_regions(sources.evidence, settings.fusion.levels[1], settings.regions)
        objectness = image.candidates.objectness[sources.main.rows[:1]].sum()
        rows.append([objectness, 1 - (inside * ring).sum(), np.log(area(best[0]) + 1e-5), support(best, regions)[0]])
    objectness, outline, log_area, _ = np.median(rows, axis=0).tolist()
    auc = held_out_auc(own.presence.held_out, own.supervision.tagged) or USUAL_AUC
    return ScoreTerms(
        bias=1,
        fused=0,
        certainty=0,
        objectness=objectness,
        outline=min(outline, 0.4),
        agreement=float(np.mean(rows, axis=0)[-1]),
        log_area=log_area,
        presence=logit(np.clip(auc, 0.5, 0.99)),
        obeyed=float(own.obeyed),
        taught=_taught(len(own.supervision.boxes), settings),
    )


def _taught(images: int, settings: Settings) -> float:
    return images / (images + settings.fusion.half_taught)


def _shapes(boxes: Mapping[int, Floats], without: int | None = None) -> Floats:
    xyxy = np.vstack([np.zeros((0, 4)), *(own for image, own in boxes.items() if image != without)])
    return log_sides(xyxy[:: 1 + len(xyxy) // MOST_SHAPES])


def _boxed(state: DetectorState, label: int, trial: Mapping[int, Sources], settings: Settings) -> list[Boxed]:
    boxes, model = state.classes[label].supervision.boxes, state.detector.classes[label]
    return [Boxed(pool(trial[image], model, _shapes(boxes, image), settings), xyxy) for image, xyxy in boxes.items()]


def _shift(images: Sequence[tuple[Floats, Boxed]], stiffness: float) -> Floats | float:
    """What to add to the weights that each image comes with. The boxes of a crowded image count somewhat less."""
    if not images:
        return 0
    terms = np.vstack([image.pool.terms for _, image in images])
    offsets = np.concatenate([image.pool.terms @ weights for weights, image in images])
    right = np.concatenate([iou(image.pool.xyxy, image.xyxy).max(1) >= MIN_IOU for _, image in images])
    costs = np.concatenate([np.full(len(image.pool.xyxy), len(image.xyxy) ** -0.3) for _, image in images])
    return fit_shift(offsets, terms, right * 1.0, costs, stiffness * np.maximum(terms.var(0), 0.1))


def _score_shift(images: Sequence[Boxed], weights: Floats, score_weights: Floats, settings: Settings) -> float:
    """What to add to the scores' bias, so that they tell how the kept boxes fared in the user's images."""
    if not images:
        return 0
    kept = [
        (fused.xyxy[fused.kept], fused.terms[fused.kept]) for fused in (fuse(i.pool, weights, settings) for i in images)
    ]
    right = np.concatenate([hits(iou(xyxy, image.xyxy)) for (xyxy, _), image in zip(kept, images, strict=True)])
    offsets, ones = np.concatenate([terms @ score_weights for _, terms in kept]), np.ones(len(right))
    return float(fit_shift(offsets, ones[:, None], right * 1.0, ones, np.array([settings.fusion.score_stiffness]))[0])
