"""The accurate method as a recipe."""

from collections.abc import Iterator, Sequence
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
from tagbox.learning.choosing import KEEP, Scene, averaged
from tagbox.learning.folds import Folds
from tagbox.learning.logistic import apply
from tagbox.learning.ranking import refit_weights
from tagbox.learning.tightness import fit_margins
from tagbox.methods.accurate.cues import all_cues, tag_cues, usual_weights, word_shares
from tagbox.methods.accurate.model import Reader, find, finding
from tagbox.methods.accurate.teaching import CUE_SHARE, SHARED_SHARE, Pupil, teach
from tagbox.methods.lens import Lens
from tagbox.methods.recipe import Learned, LearnedClass
from tagbox.methods.study import MOST_NEGATIVE_BAGS, Presence, Study, exhibits
from tagbox.methods.zooming import Finder, ZoomingRecipe

PROJECTION_BOXES = 8000
HARD_BOXES = 3
TEACHING_ROUNDS = 4


class Start(NamedTuple):
    """What is known of a class before any box is chosen. Mappings are by image."""

    evidence: Floats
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
    presence = study.presence(label, lambda index: found[index].bag)
    start = Start(study.evidence(label, presence.trusted), presence, {}, {}, {})

    def latent(index: int) -> Floats:
        return apply(study.folds[label].model(presence.weights, index), found[index].features)

    for index in study.tagged(label):
        logits = apply(start.evidence, patch_grid(study.lens.patches(study.task.images[index], "patches")))
        start.cues[index] = tag_cues(found[index], latent(index), logits)
        start.pictures[index] = as_picture(logits)
    untagged = np.flatnonzero(~study.task.tags[:, label] & presence.trusted)
    for index in untagged[np.argsort(-presence.held_out[untagged], kind="stable")][:MOST_NEGATIVE_BAGS].tolist():
        start.hard[index] = np.argsort(-latent(index) - found[index].objectness / 2, kind="stable")[:HARD_BOXES]
    return start


def conclude(study: Study, found: Sequence[Candidates], starts: Sequence[Start]) -> list[LearnedClass]:
    """Choose the boxes of all classes together."""
    scenes, count = [Scene(each.xyxy, each.features) for each in found], min(study.rounds, TEACHING_ROUNDS)
    models, pupils = zip(*_first_guesses(study, found, starts), strict=True)
    rounds = progress.track(range(count), "Choosing boxes", count)
    shared = teach(scenes, pupils, Folds.deal(study.groups, study.task.tags.any(1)), rounds, study.task.seed)
    for model, pupil in zip(models, pupils, strict=True):
        ours = {i: averaged(found[i].xyxy, pupil.scores[i], pupil.chosen[i].above(KEEP).rows) for i in pupil.drawn}
        model["margins"] = fit_margins((ours[index], xyxy) for index, xyxy in pupil.drawn.items())
        model["cue weights"] = model["cue weights"] * (CUE_SHARE if count else 1)
        model["classifier"] = (pupil.weights + SHARED_SHARE * shared).mean(1)
        model["habits"] = np.array(pupil.usual)
    return [_learned(study, found, *parts) for parts in zip(models, starts, pupils, strict=True)]


def _first_guesses(
    study: Study, found: Sequence[Candidates], starts: Sequence[Start]
) -> Iterator[tuple[Arrays, Pupil]]:
    """Weigh each class's cues. The user's boxes move the weights for the whole set, then for their own class."""
    latent, words, cues, examples = bool(study.rounds), [], [], []
    for label, start in enumerate(starts):
        words.append(word_shares(((found[i], rows) for i, rows in start.cues.items()), label, latent=latent))
        cues.append({i: all_cues(found[i], rows, label, words[label]) for i, rows in start.cues.items()})
        examples.append([(cues[label][i], iou(found[i].xyxy, xyxy).max(1)) for i, xyxy in study.drawn(label).items()])
    pooled = refit_weights(usual_weights(latent=latent), [example for own in examples for example in own])
    for label, start in enumerate(starts):
        weights, folded = refit_weights(pooled, examples[label]), start.presence.weights
        model = {"evidence": start.evidence, "latent": folded.mean(1), "words": words[label], "cue weights": weights}
        guesses = {index: rows @ weights for index, rows in cues[label].items()}
        yield (
            model,
            Pupil(
                study.folds[label], guesses, study.drawn(label), start.hard, start.presence.trust, np.zeros_like(folded)
            ),
        )


def _learned(study: Study, found: Sequence[Candidates], model: Arrays, start: Start, pupil: Pupil) -> LearnedClass:
    findings = {
        i: finding(model, found[i], scores, pupil.chosen[i], study.task.images[i], start.pictures[i])
        for i, scores in pupil.scores.items()
    }
    notes = {"weight of the name": round(float(model["words"][-1]), 2)}
    return LearnedClass(model, findings, start.presence.held_out, start.presence.objectives, exhibits(findings), notes)
