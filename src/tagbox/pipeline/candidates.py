"""The most object-like of OWL-ViT's boxes, each described by both networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tagbox.core.arrays import Arrays, Floats
from tagbox.core.geometry import area, containment
from tagbox.core.grids import box_sums, inside_and_ring
from tagbox.core.vectors import unit, unpack, whitening_axes
from tagbox.features.proposals import embed_prompts, query_logits
from tagbox.pipeline.pyramid import Pyramid
from tagbox.pipeline.settings import CandidateSettings, Settings


class Candidates(NamedTuple):
    """Parallel arrays, a row a box, the most object-like first. `Candidates()` is the empty case.

    Attributes:
        xyxy: In shares of the image's sides.
        logits: OWL-ViT's, with a column for each stock word and then one for each class name.
    """

    xyxy: Floats = np.zeros((0, 4))
    features: Floats = np.zeros((0, 0))
    objectness: Floats = np.zeros(0)
    shift: Floats = np.zeros(0)
    logits: Floats = np.zeros((0, 0))


@dataclass(frozen=True, eq=False)
class CandidateEncoder:
    """What a run learns, without its tags, about describing candidates.

    Attributes:
        queries: OWL-ViT's, for each stock word and then for each class name.
        mean: The mean of the raw features.
        axes: For each of the three parts of the raw features, its main axes, half whitened. Whitening brings out what
            tells look-alikes apart; doing it fully would bring out the noise too.
    """

    queries: Floats
    mean: Floats
    axes: list[Floats]

    @classmethod
    def fit(cls, queries: Floats, features: Floats, settings: Settings) -> CandidateEncoder:
        """Learn the projection from the raw features of a sample of candidates."""
        embeddings, patches = np.hsplit(features, [queries.shape[1]])
        parts = zip([embeddings, *np.hsplit(patches, 2)], settings.candidates.widths, strict=True)
        return cls(queries, features.mean(0), [whitening_axes(*part, settings.features.whitening) for part in parts])

    def __call__(self, raw: Candidates) -> Candidates:
        """The candidates with each part of their features projected, and of unit length."""
        parts = np.hsplit(raw.features - self.mean, np.cumsum([len(axes) for axes in self.axes])[:-1])
        return raw._replace(features=np.hstack([unit(p @ axes) for p, axes in zip(parts, self.axes, strict=True)]))


def with_fine_features(candidates: Candidates, pyramid: Pyramid, settings: CandidateSettings) -> Candidates:
    """The candidates with their mean cell in each of ResNet's layers, and features as long as they were."""
    parts = [candidates.features]
    for grid, width in zip(pyramid.grids, settings.fine_widths, strict=False):
        parts.append(settings.fine_weight * unit(box_sums(candidates.xyxy, grid[..., :width].astype(np.float32))[0]))
    return candidates._replace(features=unit(np.hstack(parts)) * len(settings.widths) ** 0.5)


def embed_words(classes: Sequence[str], settings: Settings) -> Floats:
    """The queries of a `CandidateEncoder`."""
    words = (*settings.candidates.stock_words, *classes)
    return embed_prompts([f"a photo of a {word.replace('_', ' ')}" for word in words])


def name_logits(candidates: Candidates, label: int, settings: Settings) -> Floats:
    """OWL-ViT's logit of each candidate for a class's name."""
    return candidates.logits[:, len(settings.candidates.stock_words) + label]


def own_name_logits(candidates: Candidates, label: int, settings: Settings) -> Floats:
    """The same, but lower for a box that holds a much smaller one that fits better, as an animal holds its face."""
    logits, xyxy = name_logits(candidates, label, settings), candidates.xyxy
    best = xyxy[[logits.argmax()]]
    larger = settings.selection.max_iou * area(xyxy) > area(best)
    holds = larger & (containment(xyxy, best)[:, 0] > settings.selection.max_inside)
    return np.where(holds, logits - settings.naming.holder_penalty, logits)


def raw_candidates(proposals: Arrays, grid: Floats, queries: Floats, tiles: int, settings: Settings) -> Candidates:
    """A box's raw features are its embedding, its mean patch, and that less the mean patch around it."""
    logits, xyxy, shift = query_logits(proposals, queries), proposals["xyxy"], proposals["shift"]
    stock = logits[:, : len(settings.candidates.stock_words)]
    objectness = (stock.mean(1) + stock.max(1)) / 2 + settings.candidates.shift_weight * shift
    best = np.argsort(-objectness, kind="stable")[: round(settings.candidates.count * tiles**0.5)]
    inside, ring = map(unit, inside_and_ring(xyxy[best], grid, settings.features.ring_width))
    features = np.hstack([unpack(proposals["embeddings"][best]), inside, inside - ring])
    return Candidates(xyxy[best], features, objectness[best], shift[best], logits[best])
