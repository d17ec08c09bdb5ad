"""Stage 6, in `accurate`: the boxes chosen so far train classifiers, which choose again in images they did not see.

Scoring out of fold leaves no objective that falls, so this wraps the latent learner and is not part of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Ints
from tagbox.core.geometry import iou
from tagbox.learning.folds import Folded, Folds
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.cues import refit_cue_weights
from tagbox.pipeline.examples import Examples, corrected_examples, fit_box_classifier, guessed_examples, negatives
from tagbox.pipeline.model import Typical
from tagbox.pipeline.rivals import find_rivals
from tagbox.pipeline.selection import Ranking, fit_typical, object_chances, rank
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.state import ClassState, FoldedRanker

Rankers = dict[int, FoldedRanker]


@dataclass(frozen=True, eq=False)
class SelfTraining:
    """Learns the rankers of all classes together, from each image's candidates and group of near duplicates."""

    candidates: Sequence[Candidates]
    groups: Ints
    classes: Mapping[int, ClassState]
    settings: Settings
    seed: int = 0

    def fit(self) -> Rankers:
        """The ranker of each class."""
        weights, rankers, own = self._cue_weights(), {}, self.settings.self_training
        for label, state in self.classes.items():
            latent = Folded(state.presence.folds, state.presence.weights)
            blank = latent._replace(weights=np.zeros_like(latent.weights))
            rankers[label] = FoldedRanker(latent, state.cues.word_shares, weights[label], blank, blank)
        rankers, rankings = self._rank(self._with_rivals(rankers))
        for _ in progress.track(range(own.rounds), "Choosing boxes", own.rounds):
            examples = {label: self._examples(label, rankings[label], rankers[label].typical) for label in rankers}
            shared = self._fit_shared(examples)
            for label, classifier in zip(examples, parallel_map(self._fit_own, examples.items()), strict=True):
                cue_weights = own.cue_share * weights[label]
                rankers[label] = replace(rankers[label], cue_weights=cue_weights, own=classifier, shared=shared)
            rankers, rankings = self._rank(rankers)
        return rankers

    def _with_rivals(self, rankers: Rankers) -> Rankers:
        best = {
            k: {i: self.candidates[i].xyxy[np.argmax(cues @ rankers[k].cue_weights)] for i, cues in rows.items()}
            for k, rows in ((k, state.cues.rows) for k, state in self.classes.items())
        }
        tagged = {label: state.supervision.tagged for label, state in self.classes.items()}
        presence = {label: state.presence.held_out for label, state in self.classes.items()}
        rivals = find_rivals(tagged, presence, best, self.settings.selection)
        return {label: replace(ranker, rivals=tuple(rivals[label])) for label, ranker in rankers.items()}

    def _cue_weights(self) -> dict[int, Floats]:
        """The user's boxes move the weights for the whole set, and then for their own class."""
        examples = {
            label: [
                (own.cues.rows[i], iou(self.candidates[i].xyxy, xyxy).max(1))
                for i, xyxy in own.supervision.boxes.items()
            ]
            for label, own in self.classes.items()
        }
        start, stiffness = self.settings.cues.weights.array(), self.settings.cues.stiffness
        pooled = refit_cue_weights(start, [example for own in examples.values() for example in own], stiffness)
        return {label: refit_cue_weights(pooled, own, stiffness) for label, own in examples.items()}

    def _rank(self, rankers: Rankers) -> tuple[Rankers, dict[int, dict[int, Ranking]]]:
        """The rankers with what is now typical of their class, and the ranking in each of its images."""
        rankings: dict[int, dict[int, Ranking]] = {label: {} for label in rankers}
        for image, found in enumerate(self.candidates):
            if cues := {k: state.cues.rows[image] for k, state in self.classes.items() if image in state.cues.rows}:
                held_out = {label: rankers[label].held_out(image) for label in cues}
                trust = {label: self.classes[label].presence.trust[image] for label in cues}
                for label, ranking in rank(found, held_out, cues, trust, self.settings.selection).items():
                    rankings[label][image] = ranking
        typical = {label: fit_typical(own.values(), self.settings.selection) for label, own in rankings.items()}
        return {label: replace(ranker, typical=typical[label]) for label, ranker in rankers.items()}, rankings

    def _examples(self, label: int, rankings: Mapping[int, Ranking], typical: Typical) -> list[Examples]:
        """The examples in each of a class's images, unless its tag looks wrong."""
        state, examples, own = self.classes[label], [], self.settings.self_training
        for image in np.flatnonzero(state.supervision.tagged & state.presence.trusted).tolist():
            found, ranking = self.candidates[image], rankings[image]
            if (boxes := state.supervision.boxes.get(image)) is not None:
                examples.append(corrected_examples(image, found.xyxy, ranking.scores, boxes, own))
            else:
                chances = object_chances(found, ranking, typical, self.settings.selection)
                examples.append(guessed_examples(image, found.xyxy, ranking, chances, own))
        return examples

    def _fit_own(self, item: tuple[int, list[Examples]]) -> Folded:
        state, tagged, own = self.classes[item[0]], item[1], self.settings.self_training
        untagged = negatives(state.cues.hard_negatives, own.negative_weight * len(tagged))
        folds = state.presence.folds.sharing(state.supervision.boxed, self.groups)
        return fit_box_classifier(self.candidates, tagged + untagged, folds, own.cost / len(tagged))

    def _fit_shared(self, examples: Mapping[int, list[Examples]]) -> Folded:
        given, own = [state.supervision for state in self.classes.values()], self.settings.self_training
        folds = Folds.deal(self.groups, np.any([each.tagged for each in given], axis=0))
        folds = folds.sharing(np.unique(np.concatenate([each.boxed for each in given])), self.groups)
        pooled = [each for by_class in examples.values() for each in by_class]
        order = np.random.default_rng(self.seed).permutation(len(pooled))[: own.most_shared_images]
        shared = fit_box_classifier(self.candidates, [pooled[i] for i in order], folds, own.shared_cost / len(order))
        return shared._replace(weights=own.shared_share * shared.weights)
