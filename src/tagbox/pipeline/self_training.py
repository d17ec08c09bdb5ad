"""Stage 5, in `accurate`: the boxes chosen so far train classifiers, which choose again in images they did not see.

Scoring out of fold leaves no objective that falls, so this wraps the latent learner and is not part of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Ints
from tagbox.core.geometry import iou
from tagbox.learning.folds import Folds
from tagbox.method import Supervision
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.cues import ClassCues, refit_cue_weights
from tagbox.pipeline.examples import (
    Examples,
    corrected_examples,
    fit_box_classifier,
    guessed_examples,
    negative_examples,
)
from tagbox.pipeline.model import Ranker, Typical
from tagbox.pipeline.presence import Presence
from tagbox.pipeline.selection import Ranking, fit_typical, object_chances, rank
from tagbox.pipeline.settings import Settings


class ClassInput(NamedTuple):
    """What the earlier stages know of a class."""

    supervision: Supervision
    presence: Presence
    cues: ClassCues


@dataclass(frozen=True, eq=False)
class FoldedRanker:
    """A class's `Ranker`, with a column for each fold in its linear models.

    Attributes:
        own: The class's own classifier, on the folds of `presence`.
        shared: The classifier of all classes, on `shared_folds`. From many more images than any class has, it learns
            what an object of this set looks like when it is boxed well.
    """

    presence: Presence
    word_shares: Floats
    cue_weights: Floats
    own: Floats
    shared: Floats
    shared_folds: Folds
    typical: Typical = field(default=Typical())

    def held_out(self, image: int) -> Ranker:
        """The ranker that did not see an image of the training set."""
        latent, own = (self.presence.folds.model(weights, image) for weights in (self.presence.weights, self.own))
        classifier = own + self.shared_folds.model(self.shared, image)
        return Ranker(latent, self.word_shares, self.cue_weights, classifier, self.typical)

    def mean(self) -> Ranker:
        """The ranker for new images."""
        latent, classifier = self.presence.weights.mean(1), (self.own + self.shared).mean(1)
        return Ranker(latent, self.word_shares, self.cue_weights, classifier, self.typical)


def self_train(
    candidates: Sequence[Candidates], groups: Ints, classes: Mapping[int, ClassInput], seed: int, settings: Settings
) -> dict[int, FoldedRanker]:
    """Learn the rankers of all classes together, from each image's candidates and its group of near duplicates."""
    folds = Folds.deal(groups, np.any([item.supervision.tagged for item in classes.values()], axis=0))
    weights, rankers, own = _cue_weights(candidates, classes, settings), {}, settings.self_training
    for label, (_, presence, cues) in classes.items():
        blank = np.zeros_like(presence.weights)
        rankers[label] = FoldedRanker(presence, cues.word_shares, weights[label], blank, blank, folds)
    rankers, rankings = _rank_all(candidates, classes, rankers, settings)
    for _ in progress.track(range(own.rounds), "Choosing boxes", own.rounds):
        examples = {k: _examples(candidates, classes[k], rankings[k], rankers[k].typical, settings) for k in classes}
        shared = own.shared_share * _fit_shared(candidates, list(examples.values()), folds, seed, settings)
        fitted = parallel_map(lambda item: _fit_own(candidates, classes[item[0]], item[1], settings), examples.items())
        for label, classifier in zip(classes, fitted, strict=True):
            cue_weights = own.cue_share * weights[label]
            rankers[label] = replace(rankers[label], cue_weights=cue_weights, own=classifier, shared=shared)
        rankers, rankings = _rank_all(candidates, classes, rankers, settings)
    return rankers


def _cue_weights(
    candidates: Sequence[Candidates], classes: Mapping[int, ClassInput], settings: Settings
) -> dict[int, Floats]:
    """The user's boxes move the weights for the whole set, and then for their own class."""
    examples = {
        label: [(cues.cues[i], iou(candidates[i].xyxy, xyxy).max(1)) for i, xyxy in supervision.boxes.items()]
        for label, (supervision, _, cues) in classes.items()
    }
    start, stiffness = settings.cues.weights.array(), settings.cues.stiffness
    pooled = refit_cue_weights(start, [example for own in examples.values() for example in own], stiffness)
    return {label: refit_cue_weights(pooled, own, stiffness) for label, own in examples.items()}


def _rank_all(
    candidates: Sequence[Candidates],
    classes: Mapping[int, ClassInput],
    rankers: Mapping[int, FoldedRanker],
    settings: Settings,
) -> tuple[dict[int, FoldedRanker], dict[int, dict[int, Ranking]]]:
    """The rankers with what is now typical of their class, and the rankings by label and tagged image."""
    rankings: dict[int, dict[int, Ranking]] = {label: {} for label in classes}
    for image, found in enumerate(candidates):
        if cues := {label: item.cues.cues[image] for label, item in classes.items() if image in item.cues.cues}:
            held_out = {label: rankers[label].held_out(image) for label in cues}
            trust = {label: classes[label].presence.trust[image] for label in cues}
            for label, ranking in rank(found, held_out, cues, trust, settings.selection).items():
                rankings[label][image] = ranking
    typical = {label: fit_typical(list(own.values()), settings.selection) for label, own in rankings.items()}
    return {label: replace(rankers[label], typical=typical[label]) for label in classes}, rankings


def _examples(
    candidates: Sequence[Candidates],
    item: ClassInput,
    rankings: Mapping[int, Ranking],
    typical: Typical,
    settings: Settings,
) -> list[Examples]:
    """The examples in each of a class's images, unless its tag looks wrong."""

    def of(image: int, found: Candidates, ranking: Ranking) -> Examples:
        if (boxes := item.supervision.boxes.get(image)) is not None:
            return corrected_examples(image, found.xyxy, ranking.scores, boxes, settings.self_training)
        chances = object_chances(found, ranking, typical, settings.selection)
        return guessed_examples(image, found.xyxy, ranking, chances, settings.self_training)

    trusted = item.presence.trusted
    return [of(image, candidates[image], ranking) for image, ranking in rankings.items() if trusted[image]]


def _fit_own(
    candidates: Sequence[Candidates], item: ClassInput, examples: Sequence[Examples], settings: Settings
) -> Floats:
    hard, own = item.cues.hard_negatives, settings.self_training
    weight = own.negative_weight * len(examples) / max(len(hard), 1)
    negatives = [negative_examples(image, rows, weight) for image, rows in hard.items()]
    return fit_box_classifier(candidates, [*examples, *negatives], item.presence.folds, own.cost / len(examples))


def _fit_shared(
    candidates: Sequence[Candidates],
    by_class: Sequence[Sequence[Examples]],
    folds: Folds,
    seed: int,
    settings: Settings,
) -> Floats:
    pooled, own = [examples for each in by_class for examples in each], settings.self_training
    sample = [pooled[index] for index in np.random.default_rng(seed).permutation(len(pooled))[: own.most_shared_images]]
    return fit_box_classifier(candidates, sample, folds, own.shared_cost / len(sample))
