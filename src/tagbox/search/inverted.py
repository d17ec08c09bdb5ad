"""Bags of visual words, weighted and filed by word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagbox.core.arrays import Floats, Ints
from tagbox.core.kernels import kernel
from tagbox.search.bags import Bag
from tagbox.search.sift import WIDTH

_AGREEMENT = np.maximum(1 - 2 * np.arange(WIDTH + 1) / WIDTH, 0) ** 3
"""What a shared word counts for, by the number of bits in which the two signatures differ."""


@dataclass(frozen=True, eq=False)
class InvertedFile:
    """For each word, the images that have it.

    Attributes:
        postings: The weight of each word (row) in each image (column). No column is longer than 1.
            A weight is `sqrt(count) * idf`. The root damps bursts: a fence repeats one word, but is one clue.
        signatures: A row for each stored weight.
    """

    postings: sparse.csr_array
    signatures: NDArray[np.uint64]

    def __post_init__(self) -> None:
        self.postings.check_format()  # The compiled loop checks no bounds.
        if self.signatures.shape != (self.postings.nnz, WIDTH // 64) or self.signatures.dtype != np.uint64:
            raise ValueError("The signatures do not fit the postings.")

    @classmethod
    def build(cls, bags: Sequence[Bag], words: int) -> InvertedFile:
        """File the bags of at least one image."""
        present, starts = np.concatenate([bag.words for bag in bags]), np.cumsum([0, *(len(bag.words) for bag in bags)])
        idf = _idf(np.bincount(present, minlength=words), len(bags))
        index = sparse.get_index_dtype(maxval=len(present))
        entries = np.arange(len(present), dtype=index), present, starts.astype(index)
        filed = sparse.csc_array(entries, shape=(words, len(bags))).tocsr()
        order = filed.data
        filed.data = np.concatenate([_expected_weights(bag, idf[bag.words]) for bag in bags])[order]
        return cls(filed, np.concatenate([bag.signatures for bag in bags])[order])

    def scores(self, bag: Bag) -> Floats:
        """The cosine between a bag and each image, in which a word counts as far as its signatures agree."""
        lists, scores = self.postings, np.zeros(self.postings.shape[1])
        starts, ends = lists.indptr[bag.words], lists.indptr[bag.words + 1]
        weights = _weights(bag.counts, _idf(ends - starts, len(scores)))
        _vote(starts, ends, weights, bag.signatures, lists.indices, lists.data, self.signatures, scores)
        return scores


def _idf(holders: Ints, images: int) -> Floats:
    """The inverse document frequency. It is never 0, so that an index of one image can find that image."""
    return np.asarray(np.log((images + 1) / np.maximum(holders, 1), dtype=np.float32))


def _expected_weights(bag: Bag, idf: Floats) -> Floats:
    """Right boxes hold all that matters. If they are wrong, the object may be anywhere in the image."""
    return bag.chance * _weights(bag.boxed, idf) + (1 - bag.chance) * _weights(bag.counts, idf)


def _weights(counts: Ints, idf: Floats) -> Floats:
    product: Floats = np.sqrt(counts, dtype=np.float32) * idf
    return product / max(float(np.linalg.norm(product)), 1e-12)


@kernel
def _vote(
    starts: Ints, ends: Ints, asked: Floats, wanted: Ints, images: Ints, weights: Floats, held: Ints, scores: Floats
) -> None:
    """Add each of the query's words, with weight `asked` and signature `wanted`, to the images on its list."""
    for word in range(len(starts)):
        for entry in range(starts[word], ends[word]):
            bits = _ones(wanted[word, 0] ^ held[entry, 0]) + _ones(wanted[word, 1] ^ held[entry, 1])
            scores[images[entry]] += asked[word] * weights[entry] * _AGREEMENT[bits]


@kernel
def _ones(bits: np.uint64) -> int:
    """The number of set bits. The compiler turns this loop into one instruction."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count
