"""The latent SVM whose latent variables are bag-of-words windows (Ries et al., section 6)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tagbox.classic.latent_svm import ChosenBoxes, fit_latent_svm
from tagbox.classic.pyramid import FLAT, Pyramid
from tagbox.classic.shapes import allowed_shapes, nearest_window, reference_shape
from tagbox.classic.windows import FREE, OverlapLimits, best_window, window_words
from tagbox.compute.threads import batched_map
from tagbox.core.arrays import Floats, Ints

MIN_OVERLAP = 0.1
MAX_STRAY_OVERLAP = 0.02
COST = 20.0
"""The paper's C times the number of positives."""
NEGATIVE_WEIGHT = 3.0
"""What all negatives cost together, over what all positives do."""
WORD_VALUE = 0.1
"""What one occurrence adds to a histogram, which gives a window of different words a length near 1."""


class Positive(NamedTuple):
    """One object: its image, its first box in fractions of the image, and whether that box is certain."""

    pyramid: Pyramid
    box: Floats
    fixed: bool = False


class Negative(NamedTuple):
    """An image, and which of its windows do not show the object."""

    pyramid: Pyramid
    limits: OverlapLimits = FREE


@dataclass(frozen=True, eq=False)
class WindowModel:
    """A weight for each word, and the shapes to search."""

    weights: Floats
    bias: float
    shapes: Ints

    def search(self, pyramid: Pyramid, limits: OverlapLimits = FREE) -> tuple[float, Ints]:
        """The best admitted window and its score, which is minus infinity if there is none."""
        score, window = best_window(pyramid, self.weights, self.shapes, limits)
        return score + self.bias, window


def near(box: Floats) -> OverlapLimits:
    """Admits the windows to which a first box may move (section 6.5.2)."""
    return OverlapLimits(box[None], MIN_OVERLAP, 1.0)


def apart(boxes: Floats) -> OverlapLimits:
    """Admits the windows that hardly touch the boxes. They stand in where there are no negative images."""
    return OverlapLimits(boxes, 0.0, MAX_STRAY_OVERLAP)


def fit_windows(
    positives: Sequence[Positive], negatives: Sequence[Negative], size: int, rounds: int
) -> tuple[WindowModel, list[float]]:
    """Learn weights for a vocabulary of `size` words by CCCP. Returns the objective after each round too."""
    search = _Searches(positives, negatives, size)
    costs = COST / len(positives), COST * NEGATIVE_WEIGHT / len(negatives)
    solution = fit_latent_svm(search.first, search.in_positives, search.in_negatives, costs=costs, rounds=rounds)
    return _model(solution.model, solution.latent.choices), solution.objectives


def counting_model(positives: Sequence[Positive], words: Ints, size: int) -> WindowModel:
    """A model without learning, under which a window scores by how many of `words` it holds."""
    windows = np.array([nearest_window(item.pyramid, item.box) for item in positives])
    return _model(np.bincount(words, minlength=size).astype(float), windows)


def _model(weights: Floats, windows: Ints) -> WindowModel:
    """The model with the shapes that the positives' windows call for. `FLAT`'s column holds the bias."""
    word_weights = (weights * WORD_VALUE).astype(np.float32)
    word_weights[FLAT] = 0
    return WindowModel(word_weights, float(weights[FLAT]), allowed_shapes(reference_shape(windows[:, 3:])))


class _Searches:
    """The two searches of Algorithm 1. Both use the shapes of the positives' latest windows."""

    def __init__(self, positives: Sequence[Positive], negatives: Sequence[Negative], size: int) -> None:
        self.positives, self.negatives, self.size = positives, negatives, size
        self.first = self._choose(lambda item: (item.pyramid, nearest_window(item.pyramid, item.box)), positives)
        self.latest = self.first.choices

    def in_positives(self, weights: Floats) -> ChosenBoxes:
        model = _model(weights, self.latest)

        def move(index: int) -> tuple[Pyramid, Ints]:
            pyramid, box, fixed = self.positives[index]
            score, window = model.search(pyramid, near(box))
            return pyramid, self.first.choices[index] if fixed or score == -np.inf else window

        chosen = self._choose(move, range(len(self.positives)))
        self.latest = chosen.choices
        return chosen

    def in_negatives(self, weights: Floats) -> ChosenBoxes:
        model = _model(weights, self.latest)
        return self._choose(lambda item: (item.pyramid, model.search(*item)[1]), self.negatives)

    def _choose(self, choose: Callable[[Any], tuple[Pyramid, Ints]], items: Sequence[Any]) -> ChosenBoxes:
        chosen = batched_map(choose, items)
        features = _histograms([window_words(*pair) for pair in chosen], self.size)
        return ChosenBoxes(np.array([window for _, window in chosen]), features, np.zeros(len(chosen)))


def _histograms(bags: Sequence[Ints], size: int) -> sparse.csr_array:
    """Section 6.1: a row of word counts for each bag, with a constant 1 in place of the count of `FLAT`."""
    rows, words = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags]), np.concatenate(bags)
    shape, every = (len(bags), size), np.arange(len(bags))
    counts = sparse.csr_array((np.float32(WORD_VALUE) * (words != FLAT), (rows, words)), shape)
    return counts + sparse.csr_array((np.ones(len(bags), np.float32), (every, np.full_like(every, FLAT))), shape)
