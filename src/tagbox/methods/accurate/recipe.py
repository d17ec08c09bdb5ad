"""The accurate method as a recipe."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tagbox import progress
from tagbox.data.arrays import Arrays, Floats, Ints, Pixels
from tagbox.data.geometry import iou
from tagbox.evidence.regions import as_picture
from tagbox.features.candidates import KINDS, Candidates, Projection, prompt
from tagbox.features.patches import patch_grid
from tagbox.features.proposals import embed_prompts
from tagbox.learning.choosing import Scene, averaged
from tagbox.learning.folds import Folds
from tagbox.learning.logistic import apply
from tagbox.learning.ranking import refit_weights
from tagbox.learning.tightness import fit_margins
from tagbox.methods.accurate.cues import WEIGHTS, cues, name_trust, prior
from tagbox.methods.accurate.model import Reader, find, finding
from tagbox.methods.accurate.teaching import CUE_SHARE, SHARED_SHARE, Pupil, teach
from tagbox.methods.lens import Lens
from tagbox.methods.recipe import Learned, LearnedClass
from tagbox.methods.study import MOST_NEGATIVE_BAGS, Presence, Study, exhibits
from tagbox.methods.zooming import Finder, ZoomingRecipe

PROJECTION_BOXES = 8000
HARD_BOXES = 3
TEACHING_ROUNDS = 3


class Start(NamedTuple):
    """What is known of a class before any box is chosen. Mappings are by image."""

    evidence: Floats
    trust: float
    presence: Presence
    cues: dict[int, Floats]
    pictures: dict[int, Pixels]
    hard: dict[int, Ints]


class Accurate(ZoomingRecipe):
    """Evidence, the name and a latent model make a first choice among the boxes, and self-training improves it."""

    uses_proposals = True

    def learn(self, study: Study) -> Learned:
        queries = embed_prompts([prompt(name) for name in (*KINDS, *study.task.classes)])
        projection = _projection(study, Reader(study.lens, queries))
        found = list(study.each_image(Reader(study.lens, queries, projection).candidates, "Reading boxes"))
        starts = study.each_class(partial(_start, study, found), "Learning classes")
        classes = conclude(study, found, starts)
        for learned, query in zip(classes, queries[len(KINDS) :], strict=True):
            learned.arrays["query"] = query
        return Learned(classes, {"kinds": queries[: len(KINDS)], **projection.to_arrays()})

    def finder(self, shared: Arrays, classes: Sequence[Arrays], lens: Lens) -> Finder:
        queries = np.vstack([shared["kinds"], *(model["query"] for model in classes)])
        return partial(find, classes, Reader(lens, queries, Projection.from_arrays(shared)))


def _projection(study: Study, reader: Reader) -> Projection:
    rows: list[Floats] = []
    for index in np.random.default_rng(study.task.seed).permutation(len(study.task.images)):
        found, grid = reader(study.task.images[index])
        rows.append(found.features)
        if sum(map(len, rows)) >= PROJECTION_BOXES:
            break
    return Projection.fit(np.vstack(rows), grid.shape[2])


def _start(study: Study, found: Sequence[Candidates], label: int) -> Start:
    trust = name_trust(np.array([each.named[:, label].max() for each in found]), study.task.tags[:, label])
    presence = study.presence(label, lambda index: found[index].bag)
    start = Start(study.evidence(label), trust, presence, {}, {}, {})

    def latent(index: int) -> Floats:
        return apply(study.folds[label].model(presence.weights, index), found[index].features)

    for index in study.tagged(label):
        logits = apply(start.evidence, patch_grid(study.lens.patches(study.task.images[index], "patches")))
        start.cues[index] = cues(found[index], prior(found[index], label, trust), latent(index), logits)
        start.pictures[index] = as_picture(logits)
    untagged = np.flatnonzero(~study.task.tags[:, label])
    for index in untagged[np.argsort(-presence.held_out[untagged], kind="stable")][:MOST_NEGATIVE_BAGS].tolist():
        start.hard[index] = np.argsort(-latent(index) - found[index].objectness / 2, kind="stable")[:HARD_BOXES]
    return start


def conclude(study: Study, found: Sequence[Candidates], starts: Sequence[Start]) -> list[LearnedClass]:
    """Choose the boxes of all classes together."""
    scenes, drawn = [Scene(each.xyxy, each.features) for each in found], [*map(study.drawn, range(len(starts)))]
    weights = _cue_weights(study, scenes, starts, drawn)
    pupils = [
        Pupil(folds, {i: rows @ own for i, rows in start.cues.items()}, boxes, start.hard, 0 * start.presence.weights)
        for start, folds, boxes, own in zip(starts, study.folds, drawn, weights, strict=True)
    ]
    count = min(study.rounds, TEACHING_ROUNDS)
    rounds = progress.track(range(count), "Choosing boxes", count)
    shared = teach(scenes, pupils, Folds.deal(study.groups, study.task.tags.any(1)), rounds, study.task.seed)
    return [
        _learned(study, found, start, pupil, own * (CUE_SHARE if count else 1), shared)
        for start, pupil, own in zip(starts, pupils, weights, strict=True)
    ]


def _cue_weights(
    study: Study, scenes: Sequence[Scene], starts: Sequence[Start], drawn: Sequence[dict[int, Floats]]
) -> list[Floats]:
    """For each class. The user's boxes move the weights for the whole set first, then for their own class."""
    usual = np.array([weight * (bool(study.rounds) or name != "latent") for name, weight in WEIGHTS.items()])
    examples = [
        [(start.cues[index], iou(scenes[index].xyxy, xyxy).max(1)) for index, xyxy in boxes.items()]
        for start, boxes in zip(starts, drawn, strict=True)
    ]
    pooled = refit_weights(usual, [example for own in examples for example in own])
    return [refit_weights(pooled, own) for own in examples]


def _learned(
    study: Study, found: Sequence[Candidates], start: Start, pupil: Pupil, cue_weights: Floats, shared: Floats
) -> LearnedClass:
    ours = {i: averaged(found[i].xyxy, pupil.scores[i], pupil.chosen[i].kept.index) for i in pupil.drawn}
    model: Arrays = {
        "evidence": start.evidence,
        "trust": np.array(start.trust),
        "latent": start.presence.weights.mean(1),
        "cue weights": cue_weights,
        "classifier": (pupil.weights + SHARED_SHARE * shared).mean(1),
        "habits": np.array(pupil.usual),
        "margins": fit_margins((ours[index], xyxy) for index, xyxy in pupil.drawn.items()),
    }
    findings = {
        index: finding(
            model, found[index], scores, pupil.chosen[index], study.task.images[index], start.pictures[index]
        )
        for index, scores in pupil.scores.items()
    }
    notes = {"trust in the name": round(start.trust, 2)}
    return LearnedClass(model, findings, start.presence.held_out, start.presence.objectives, exhibits(findings), notes)
