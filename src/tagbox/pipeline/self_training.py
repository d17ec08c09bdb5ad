"""Stage 5, in `accurate`: the boxes chosen so far train classifiers, which choose again in images they did not see.

Scoring out of fold leaves no objective that falls, so this wraps the latent learner and is not part of it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Ints
from tagbox.core.geometry import iou
from tagbox.learning.folds import Folds
from tagbox.pipeline.candidates import Candidates
from tagbox.pipeline.cues import refit_cue_weights
from tagbox.pipeline.examples import Examples, corrected_examples, fit_box_classifier, guessed_examples, negatives
from tagbox.pipeline.model import Typical
from tagbox.pipeline.selection import Ranking, fit_typical, object_chances, rank
from tagbox.pipeline.settings import Settings
from tagbox.pipeline.state import ClassState, FoldedRanker

Rankers = dict[int, FoldedRanker]


@dataclass(frozen=True, eq=False)
class SelfTraining:
    """Learns the rankers of all classes together, from each image's candidates. Mappings are by label."""

    candidates: Sequence[Candidates]
    classes: Mapping[int, ClassState]
    settings: Settings

    def fit(self, groups: Ints, seed: int) -> Rankers:
        """`groups` are those of near duplicates."""
        folds = Folds.deal(groups, np.any([state.supervision.tagged for state in self.classes.values()], axis=0))
        weights, rankers, own = self._cue_weights(), {}, self.settings.self_training
        for label, state in self.classes.items():
            blank = np.zeros_like(state.presence.weights)
            rankers[label] = FoldedRanker(state.presence, state.cues.word_shares, weights[label], blank, blank, folds)
        rankers, rankings = self._rank(rankers)
        for _ in progress.track(range(own.rounds), "Choosing boxes", own.rounds):
            examples = {label: self._examples(label, rankings[label], rankers[label].typical) for label in rankers}
            shared = own.shared_share * self._fit_shared(examples, folds, seed)
            for label, classifier in zip(examples, parallel_map(self._fit_own, examples.items()), strict=True):
                cue_weights = own.cue_share * weights[label]
                rankers[label] = replace(rankers[label], cue_weights=cue_weights, own=classifier, shared=shared)
            rankers, rankings = self._rank(rankers)
        return rankers

    def _cue_weights(self) -> dict[int, Floats]:
        """The user's boxes move the weights for the whole set, and then for their own class."""
        examples = {
            label: [(cues.rows[i], iou(self.candidates[i].xyxy, xyxy).max(1)) for i, xyxy in given.boxes.items()]
            for label, (given, _, _, cues) in self.classes.items()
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

    def _fit_own(self, item: tuple[int, list[Examples]]) -> Floats:
        state, tagged, own = self.classes[item[0]], item[1], self.settings.self_training
        untagged = negatives(state.cues.hard_negatives, own.negative_weight * len(tagged))
        return fit_box_classifier(self.candidates, tagged + untagged, state.presence.folds, own.cost / len(tagged))

    def _fit_shared(self, examples: Mapping[int, list[Examples]], folds: Folds, seed: int) -> Floats:
        pooled, own = [each for by_class in examples.values() for each in by_class], self.settings.self_training
        sample = [pooled[i] for i in np.random.default_rng(seed).permutation(len(pooled))[: own.most_shared_images]]
        return fit_box_classifier(self.candidates, sample, folds, own.shared_cost / len(sample))
