"""A visual vocabulary: a two-level tree of k-means centres, for descriptors of any width."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Arrays, Floats, Ints
from tagbox.core.kernels import kernel

ITERATIONS = 8
CHUNK = 16384
"""Descriptors handled at once, which bounds the tables of scores."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words, grouped under about `sqrt(size)` branches so that a descriptor meets only a few of them.

    Attributes:
        branches: (branches, width) centres of the groups.
        words: (words, width) centres, ordered by branch.
        starts: (branches + 1,) where each branch's words begin.
    """

    branches: Floats
    words: Floats
    starts: Ints

    @classmethod
    def learn(cls, descriptors: Floats, size: int, *, seed: int = 0) -> Vocabulary:
        """Cluster at least one descriptor into `size` words, or fewer if the descriptors have fewer values."""
        points = np.asarray(descriptors, np.float32)
        branches, labels = _kmeans(points, math.isqrt(size), seed)
        counts = np.bincount(labels)
        quotas = 1 + np.diff(np.cumsum(counts) * (size - len(branches)) // len(points), prepend=0)
        groups = list(parallel_map(lambda b: _kmeans(points[labels == b], quotas[b], seed)[0], range(len(branches))))
        return cls(branches, np.concatenate(groups), np.cumsum([0, *map(len, groups)]))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Vocabulary:
        """The inverse of `to_arrays`. Other entries are passed over."""
        return cls(arrays["branches"], arrays["words"], arrays["starts"])

    def to_arrays(self) -> Arrays:
        """The arrays to store."""
        return {"branches": self.branches, "words": self.words, "starts": self.starts}

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def digest(self) -> str:
        """A hash of the centres, for cache keys."""
        return hashlib.sha256(b"".join(array.tobytes() for array in self.to_arrays().values())).hexdigest()

    def assign(self, descriptors: Floats, probes: int = 3) -> Ints:
        """Each descriptor's nearest word under its `probes` nearest branches. Probing every branch is exact."""
        points = np.asarray(descriptors, np.float32)
        found = np.zeros(len(points), np.int32)
        for start in range(0, len(points), CHUNK):
            self._assign(points[start : start + CHUNK], min(probes, len(self.branches)), found[start : start + CHUNK])
        return found

    @cached_property
    def _word_biases(self) -> Floats:
        return _biases(self.words)

    def _assign(self, points: Floats, probes: int, found: Ints) -> None:
        visits = _take_best(points @ self.branches.T + _biases(self.branches), probes).ravel()
        order = np.argsort(visits, kind="stable")
        visitors = np.split(order // probes, np.searchsorted(visits[order], np.arange(1, len(self.branches))))
        best = np.full(len(points), -np.inf, np.float32)
        for rows, first, last in zip(visitors, self.starts[:-1], self.starts[1:], strict=True):
            products = points[rows] @ self.words[first:last].T
            products += self._word_biases[first:last]
            _improve(products, products.argmax(axis=1), rows, first, best, found)


def _biases(centres: Floats) -> Floats:
    """The nearest centre has the largest `point @ centre + bias`."""
    return np.asarray(-0.5 * np.square(centres).sum(axis=1), np.float32)


def _take_best(scores: Floats, count: int) -> Ints:
    """The columns of each row's `count` best scores, which are overwritten."""
    columns = np.empty((len(scores), count), np.uint16)
    for rank in range(count):
        columns[:, rank] = scores.argmax(axis=1)
        scores[np.arange(len(scores)), columns[:, rank]] = -np.inf
    return columns


@kernel
def _improve(scores: Floats, columns: Ints, rows: Ints, first: int, best: Floats, found: Ints) -> None:
    for k, row in enumerate(rows):
        if scores[k, columns[k]] > best[row]:
            best[row], found[row] = scores[k, columns[k]], first + columns[k]


def _kmeans(points: Floats, count: int, seed: int) -> tuple[Floats, Ints]:
    """Lloyd's algorithm: centres and labels. Unlike scikit-learn's, its sums do not depend on the number of threads."""
    centres = np.unique(points[np.random.default_rng(seed).permutation(len(points))[:count]], axis=0)
    for _ in range(ITERATIONS):
        biases = _biases(centres)
        nearest = [(points[k : k + CHUNK] @ centres.T + biases).argmax(axis=1) for k in range(0, len(points), CHUNK)]
        _, labels, sizes = np.unique(np.concatenate(nearest), return_inverse=True, return_counts=True)
        members = sparse.csr_array((1 / sizes[labels].astype(np.float32), (labels, np.arange(len(points)))))
        centres = members @ points
    return centres, labels
