"""Stage 9: the weight of each source and cue, and the scores. The user's held-out boxes move both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np
from scipy.special import logit

from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats
from tagbox.core.geometry import MIN_IOU, hits, iou
from tagbox.learning.logistic import fit_shift
from tagbox.learning.verdicts import held_out_auc
from tagbox.pipeline.fusion import fuse, log_sides, pool, support
from tagbox.pipeline.fusion_weights import FusionWeights
from tagbox.pipeline.model import Fusion
from tagbox.pipeline.regions import kept_regions
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.sources import Sources
from tagbox.pipeline.state import Boxed, ClassTrial, DetectorState, Trials
from tagbox.pipeline.terms import ScoreTerms, Terms

MOST_SHAPES = 200
BOX_TERMS = 3
"""The `ScoreTerms` that differ between the boxes of a class."""
USUAL_AUC = 0.9
"""Stands in where there are too few images to measure one."""


def with_fusion(state: DetectorState, trials: Trials, settings: Settings) -> DetectorState:
    """Give each class its `Fusion`."""
    measured = parallel_map(lambda label: class_trial(state, label, trials[label], settings), trials)
    by_label, own, models = {**state.trials, **dict(zip(trials, measured, strict=True))}, settings.fusion, {}
    for fitted, labels in ((own.accurate, sorted(state.rankers)), (own.fast, sorted(by_label.keys() - state.rankers))):
        for label, fusion in zip(labels, fit_fusions([by_label[k] for k in labels], fitted, settings), strict=True):
            models[label] = replace(state.detector.classes[label], fusion=fusion)
    return replace(state.with_models({label: models[label] for label in trials}), trials=by_label)


def class_trial(state: DetectorState, label: int, trial: Mapping[int, Sources], settings: Settings) -> ClassTrial:
    """Measure one class. No image's boxes are compared with their own shapes."""
    given, model = state.classes[label].supervision, state.detector.classes[label]
    boxed = [Boxed(pool(trial[i], model, _shapes(given.boxes, i), settings), xyxy) for i, xyxy in given.boxes.items()]
    settled = bool(boxed) or model.obeyed or not given.tagged.all()
    return ClassTrial(boxed, _shapes(given.boxes), _class_terms(state, label, trial, settings), settled)


def fit_fusions(classes: Sequence[ClassTrial], fitted: FusionWeights, settings: Settings) -> list[Fusion]:
    """The user's boxes move the weights of all classes that have some, and then those of their own."""
    own, fusions = settings.fusion, []
    starts = [(_between(fitted.untaught, fitted.taught, len(each.boxed), settings), each) for each in classes]
    pooled = _shift([(start, image) for start, each in starts for image in each.boxed], own.stiffness)
    for start, (boxed, shapes, terms, settled) in starts:
        weights = start + (pooled if boxed else 0)
        if sum(bool(each.boxed) for each in classes) > 1:
            weights = weights + _shift([(weights, image) for image in boxed], own.stiffness)
        score = _between(fitted.untaught_score, fitted.taught_score, len(boxed), settings)
        score_weights = np.r_[terms.array() @ score, score[1:BOX_TERMS]]
        score_weights[0] += _score_shift(boxed, weights, score_weights, settings)
        fusions.append(Fusion(weights, score_weights, 1.0 if settled else own.unsettled, shapes))
    return fusions


def _between(untaught: Terms, taught: Terms, boxed_images: int, settings: Settings) -> Floats:
    share = boxed_images / (boxed_images + settings.fusion.half_taught)
    return (1 - share) * untaught.array() + share * taught.array()


def _class_terms(
    state: DetectorState, label: int, trial: Mapping[int, Sources], settings: Settings
) -> ScoreTerms[float]:
    """The terms that hold for a whole class. Those of a single box are zero."""
    own, objectness, agreement = state.classes[label], [], []
    for image, sources in trial.items():
        objectness.append(float(state.data.images[image].candidates.objectness[sources.main.rows[:1]].sum()))
        regions = kept_regions(sources.evidence, settings.fusion.levels[1], settings.regions)
        agreement.append(float(support(sources.main.xyxy[:1], regions)[0]))
    auc = held_out_auc(own.presence.held_out, own.supervision.tagged) or USUAL_AUC
    return ScoreTerms(1, 0, 0, median(objectness), fmean(agreement), logit(np.clip(auc, 0.5, 0.99)))


def _shapes(boxes: Mapping[int, Floats], without: int | None = None) -> Floats:
    xyxy = np.vstack([np.zeros((0, 4)), *(own for image, own in boxes.items() if image != without)])
    return log_sides(xyxy[:: 1 + len(xyxy) // MOST_SHAPES])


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
