"""Stage 5, in `accurate`: what speaks for each candidate before any box has been chosen."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.geometry import area, intersection, iou
from tagbox.core.grids import inside_and_ring
from tagbox.learning.folds import Folded
from tagbox.learning.logistic import apply
from tagbox.method import Supervision
from tagbox.pipeline.candidates import Candidates, name_logits, own_name_logits
from tagbox.pipeline.presence import Presence
from tagbox.pipeline.regions import regions
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.terms import Cues
from tagbox.pipeline.training_set import TrainingSet


class ClassCues(NamedTuple):
    """The cues of one class in the training set. `ClassCues()` is the empty case.

    Attributes:
        word_shares: How much each stock word, and last the class's name, counts.
        rows: For each tagged image, a row a candidate and a column a cue.
        hard_negatives: For the untagged images that look most like the class, the candidates that do.
    """

    word_shares: Floats = np.zeros(0)
    rows: Mapping[int, Floats] = {}
    hard_negatives: Mapping[int, Ints] = {}


def class_cues(
    data: TrainingSet,
    label: int,
    presence: Presence,
    evidence: Folded,
    given: Supervision,
    settings: Settings,
    *,
    obeyed: bool,
) -> ClassCues:
    """Measure the cues out of fold, and learn from them which words suit the class."""
    cues, words = {}, {}
    for index in np.flatnonzero(given.tagged).tolist():
        image, latent = data.images[index], presence.folds.model(presence.weights, index)
        cues[index] = wordless_cues(image.candidates, latent, apply(evidence.held_out(index), image.grid()), settings)
        words[index] = word_logits(image.candidates, label, settings, obeyed=obeyed)
    shares = fit_word_shares(zip(cues.values(), words.values(), strict=True), settings)
    shares = np.eye(len(shares))[-1] if obeyed else shares
    rows = {index: replace(cues[index], words=words[index] @ shares).array() for index in cues}
    return ClassCues(shares, rows, _hard_negatives(data, given.tagged, presence, settings))


def wordless_cues(candidates: Candidates, latent: Floats, logits: Floats, settings: Settings) -> Cues[Floats]:
    """Every cue but `words`, which is zero, from the latent model and the map of patch logits."""
    xyxy = candidates.xyxy
    inside, ring = inside_and_ring(xyxy, np.dstack([expit(logits), logits]), settings.features.ring_width)
    boxes, kept = regions(logits, settings.regions.level, settings.regions)
    return Cues(
        latent=inherited(xyxy, apply(latent, candidates.features), settings),
        evidence_inside=np.log(inside[:, 0] + settings.cues.evidence_floor),
        logit_inside=inside[:, 1],
        evidence_around=ring[:, 0],
        region_overlap=iou(xyxy, boxes[kept]).max(1).astype(np.float32),
        log_area=np.log(area(xyxy) + 1e-6),
        words=np.zeros(len(xyxy)),
        shift=candidates.shift,
    )


def word_logits(candidates: Candidates, label: int, settings: Settings, *, obeyed: bool) -> Floats:
    """A column for each stock word, and last one for a class's name."""
    name = (own_name_logits if obeyed else name_logits)(candidates, label, settings)
    return np.column_stack([candidates.logits[:, : len(settings.candidates.stock_words)], name])


def inherited(xyxy: Floats, scores: Floats, settings: Settings) -> Floats:
    """Each box's score, or the diluted score of a box inside it if that is better.

    A model of tags favours an object's most telling part. That part speaks for the whole object too.
    """
    areas = area(xyxy) + 1e-9
    holds = intersection(xyxy, xyxy) > settings.selection.max_inside * areas
    diluted = scores - settings.cues.dilution * np.maximum(np.log(areas)[:, None] - np.log(areas), 0)
    return np.asarray(np.maximum(np.where(holds, diluted, -np.inf).max(1), scores))


def fit_word_shares(images: Iterable[tuple[Cues[Floats], Floats]], settings: Settings) -> Floats:
    """Weigh the words, from each image's cues and `word_logits`. Those that point to the same boxes count more.

    So a name that means nothing, or something else, gives way to stock words such as "logo" or "animal".
    """
    weights, agreements = replace(settings.cues.weights, words=0.0, shift=0.0).array(), []
    for cues, logits in images:
        by_words = log_softmax(logits + settings.candidates.shift_weight * cues.shift[:, None], axis=0)
        agreements.append(np.log(softmax(cues.array() @ weights) @ np.exp(by_words) + 1e-30))
    support = settings.cues.decisiveness * np.mean(agreements, axis=0)
    support[-1] += np.log(settings.cues.name_odds)
    return np.asarray(softmax(support))


def refit_cue_weights(start: Floats, images: Sequence[tuple[Floats, Floats]], stiffness: float) -> Floats:
    """Raise the right candidates' softmax, from each image's (candidates, cues) and IoU with the user's boxes."""
    examples = [(rows, np.log(np.clip(ious - 0.45, 1e-9, 0.3))) for rows, ious in images if ious.max() >= 0.5]
    if not examples:
        return start
    penalties = stiffness * np.mean([rows.var(0) for rows, _ in examples], axis=0) + 1e-3

    def loss(weights: Floats) -> tuple[float, Floats]:
        value, gradient = penalties @ (weights - start) ** 2 / 2, penalties * (weights - start)
        for rows, rightness in examples:
            scores = rows @ weights
            value += np.logaddexp.reduce(scores) - np.logaddexp.reduce(scores + rightness)
            gradient += (softmax(scores) - softmax(scores + rightness)) @ rows
        return float(value), gradient

    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x)


def _hard_negatives(data: TrainingSet, tagged: Mask, presence: Presence, settings: Settings) -> dict[int, Ints]:
    untagged = np.flatnonzero(~tagged & presence.trusted)
    hard: dict[int, Ints] = {}
    hardest = untagged[np.argsort(-presence.held_out[untagged], kind="stable")][: settings.presence.most_negatives]
    for index in hardest.tolist():
        found = data.images[index].candidates
        scores = apply(presence.folds.model(presence.weights, index), found.features)
        scores += settings.self_training.hard_objectness * found.objectness
        hard[index] = np.argsort(-scores, kind="stable")[: settings.self_training.hard_negatives]
    return hard
