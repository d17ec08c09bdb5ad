"""Bags of visual words, weighted and filed by word."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagbox.data.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class InvertedFile:
    """For each word (row), its weight in each image (column) that has it. Each column has length 1, or is empty.

    A weight is `sqrt(count) * idf`. The root damps bursts: a fence repeats one word, but is one piece of evidence.
    """

    postings: sparse.csr_array

    @classmethod
    def build(cls, bags: Iterable[Ints], words: int) -> "InvertedFile":
        """File the words of at least one image."""
        rows = [_damped(bag) for bag in bags]
        starts = np.cumsum([0, *(len(present) for present, _ in rows)])
        present, weights = (np.concatenate(column) for column in zip(*rows, strict=True))
        idf = _idf(np.bincount(present, minlength=words), len(rows))
        for image in map(slice, starts[:-1], starts[1:]):
            weights[image] = _weighted(weights[image], idf[present[image]])
        by_image = sparse.csc_array(
            (weights, present, starts.astype(np.min_scalar_type(-starts[-1]))), (words, len(rows))
        )
        return cls(by_image.tocsr())

    def scores(self, bag: Ints) -> Floats:
        """The cosine between a bag of words and each image. Only the lists of the bag's words are read."""
        present, weights = _damped(bag)
        lists = self.postings[present]
        scores: Floats = _weighted(weights, _idf(np.diff(lists.indptr), lists.shape[1])) @ lists
        return scores


def _damped(bag: Ints) -> tuple[Ints, Floats]:
    present, counts = np.unique(bag, return_counts=True)
    return present.astype(np.int32), np.sqrt(counts, dtype=np.float32)


def _idf(holders: Ints, images: int) -> Floats:
    """Above 0 even for a word that every image has, so that an index of one image can find it."""
    return np.log((images + 1) / np.maximum(holders, 1), dtype=np.float32)


def _weighted(weights: Floats, idf: Floats) -> Floats:
    product = weights * idf
    return product / max(float(np.linalg.norm(product)), 1e-12)
