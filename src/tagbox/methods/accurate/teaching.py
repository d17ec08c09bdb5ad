"""Self-training: the boxes chosen so far teach classifiers, which choose again in images that they did not see."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tagbox.data.arrays import Floats, Ints
from tagbox.features.workers import parallel_map
from tagbox.learning.box_classifier import Lesson, drawn_lesson, fit_box_classifier, guessed_lesson, negative_lesson
from tagbox.learning.choosing import Habits, Objects, Scene, claims, distinct, habits, objects
from tagbox.learning.folds import Folds
from tagbox.learning.logistic import apply

CUE_SHARE, SHARED_SHARE = 0.5, 0.5
"""What the first guess and the classifier of all classes add to a class's own classifier."""
RIVALRY = 4.5
"""What a box loses if another tag of the image is sure of it."""
COST, SHARED_COST = 90.0, 1000.0
NEGATIVE_WEIGHT = 3.0
TEACH = 0.6
"""A further box must be this likely to teach. Less would let the errors of one round breed in the next."""
MOST_SHARED_LESSONS = 500


@dataclass(eq=False)
class Pupil:
    """One class during self-training. Mappings are by image.

    Attributes:
        guesses: The first score of each candidate in the tagged images.
        hard: The candidates of untagged images that look most like the class.
        trust: For every image, how likely its tag is to be right.
        weights: Its classifier, a column for each fold.
    """

    folds: Folds
    guesses: Mapping[int, Floats]
    drawn: Mapping[int, Floats]
    hard: Mapping[int, Ints]
    trust: Floats
    weights: Floats
    scores: dict[int, Floats] = field(default_factory=dict)
    chosen: dict[int, Objects] = field(default_factory=dict)
    usual: Habits = field(default_factory=lambda: Habits(0, 0))

    def choose(self, scenes: Sequence[Scene]) -> None:
        """Find the objects by the current scores."""
        ranked = {image: distinct(scenes[image].xyxy, scores) for image, scores in self.scores.items()}
        self.usual = habits([self.scores[image][index] for image, index in ranked.items()])
        self.chosen = {
            image: objects(scenes[image], self.scores[image], index, self.usual) for image, index in ranked.items()
        }

    def lessons(self, scenes: Sequence[Scene]) -> list[Lesson]:
        """What each tagged image teaches, unless its tag looks wrong."""
        return [
            drawn_lesson(image, scenes[image], scores, self.drawn[image])
            if image in self.drawn
            else guessed_lesson(image, scenes[image], scores, self.chosen[image].above(TEACH))
            for image, scores in self.scores.items()
            if self.trust[image] > 0.5
        ]

    def train(self, scenes: Sequence[Scene], lessons: Sequence[Lesson]) -> None:
        """Fit the class's own classifier."""
        share = NEGATIVE_WEIGHT * len(lessons) / max(len(self.hard), 1)
        negatives = [negative_lesson(image, rows, share) for image, rows in self.hard.items()]
        self.weights = fit_box_classifier(scenes, [*lessons, *negatives], self.folds, COST / len(lessons))


def combined(guess: Floats, features: Floats, own: Floats, shared: Floats) -> Floats:
    """The score of each candidate, from the first guess and the weights of the two classifiers."""
    return CUE_SHARE * guess + apply(own + SHARED_SHARE * shared, features)


def contested(xyxy: Floats, scores: Floats, present: Floats) -> Floats:
    """The scores of each class (rows), lowered where another class that is `present` has its object."""
    if len(scores) == 1:
        return scores
    claimed = claims(xyxy, scores) * present[:, None]
    return np.asarray(scores - RIVALRY * (claimed.sum(0) - claimed))


def teach(scenes: Sequence[Scene], pupils: Sequence[Pupil], folds: Folds, rounds: Iterable[int], seed: int) -> Floats:
    """Update the pupils for each of `rounds`. Returns the classifier of all classes, a column for each fold.

    That one learns what an object of this set looks like when it is boxed well, from many more images than any class
    has. Scoring out of fold leaves no objective that falls, so this wraps the latent learner and is not part of it.
    """
    shared = np.zeros_like(pupils[0].weights)
    _rescore(scenes, pupils, [dict(pupil.guesses) for pupil in pupils])
    for _ in rounds:
        lessons = [pupil.lessons(scenes) for pupil in pupils]
        list(parallel_map(lambda pair: pair[0].train(scenes, pair[1]), zip(pupils, lessons, strict=True)))
        shared = _fit_shared(scenes, lessons, folds, seed)
        _rescore(scenes, pupils, [_scores(scenes, pupil, shared, folds) for pupil in pupils])
    return shared


def _fit_shared(scenes: Sequence[Scene], lessons: Sequence[Sequence[Lesson]], folds: Folds, seed: int) -> Floats:
    pooled = [lesson for own in lessons for lesson in own]
    sample = np.random.default_rng(seed).permutation(len(pooled))[:MOST_SHARED_LESSONS]
    return fit_box_classifier(scenes, [pooled[index] for index in sample], folds, SHARED_COST / len(sample))


def _scores(scenes: Sequence[Scene], pupil: Pupil, shared: Floats, folds: Folds) -> dict[int, Floats]:
    return {
        image: combined(
            guess, scenes[image].features, pupil.folds.model(pupil.weights, image), folds.model(shared, image)
        )
        for image, guess in pupil.guesses.items()
    }


def _rescore(scenes: Sequence[Scene], pupils: Sequence[Pupil], scores: Sequence[dict[int, Floats]]) -> None:
    by_image = defaultdict(list)
    for pupil, own in zip(pupils, scores, strict=True):
        for image in own:
            by_image[image].append((own, pupil.trust[image]))
    for image, pairs in by_image.items():
        rivals, present = zip(*pairs, strict=True)
        rows = contested(scenes[image].xyxy, np.array([own[image] for own in rivals]), np.array(present))
        for own, row in zip(rivals, rows, strict=True):
            own[image] = row
    for pupil, own in zip(pupils, scores, strict=True):
        pupil.scores = own
        pupil.choose(scenes)
