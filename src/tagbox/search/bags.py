"""An image's features as visual words, each with a signature that tells apart the features that share the word."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import hadamard

from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.search.sift import WIDTH

_ROTATION = hadamard(WIDTH, np.float32)
"""Spreads the variance evenly over a signature's bits."""


class Bag(NamedTuple):
    """Parallel arrays, a row for each different word.

    Attributes:
        words: Ascending.
        counts: How many features have the word.
        signatures: A bit a dimension: on which side of the word's centre those features lie, on average.
        boxed: How many of those features lie inside the image's boxes.
        chance: That the boxes are right. 0 for an image without boxes.
    """

    words: Ints
    counts: Ints
    signatures: NDArray[np.uint64]
    boxed: Ints
    chance: float


def make_bag(features: Floats, words: Ints, centres: Floats, boxed: Mask | None = None, chance: float = 0) -> Bag:
    """Pool the features of each word into one signature (Tolias, Avrithis and Jégou, 2013).

    A feature that is not `boxed` counts only as far as the boxes may be wrong.
    """
    present, rows, counts = np.unique(words, return_inverse=True, return_counts=True)
    boxed = np.ones(len(words), bool) if boxed is None else boxed
    entries = np.where(boxed, 1, 1 - chance).astype(np.float32), (rows, np.arange(len(words)))
    residuals = sparse.csr_array(entries, shape=(len(present), len(words))) @ (features - centres[words])
    signatures = np.packbits(residuals @ _ROTATION > 0, axis=1).view(np.uint64)
    within = np.bincount(rows[boxed], minlength=len(present))
    return Bag(present.astype(np.int32), counts.astype(np.int32), signatures, within.astype(np.int32), chance)
