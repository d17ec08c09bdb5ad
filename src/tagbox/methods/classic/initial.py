"""The initial model: indicative colours and words, and the first boxes that they give (sections 4 and 5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tagbox.data.arrays import Floats, Ints, Mask
from tagbox.data.geometry import clip
from tagbox.evidence.colour_model import colour_pixels, histogram, object_colours, rim
from tagbox.evidence.confidence import Tally, indicative_features
from tagbox.evidence.first_boxes import component_boxes, join_pairs, positive_pixels, recurring_pairs
from tagbox.evidence.mixture import mixture_boxes
from tagbox.evidence.word_model import count_regions, negative_regions, word_density
from tagbox.features.colours import COLOURS
from tagbox.methods.classic.views import View, spread

FEWEST_WORDS = 0.1
"""As a share of the vocabulary."""
MIN_DENSITY = 0.15
"""A pixel is positive for words where their votes reach this share of the image's peak."""
WHOLE = np.array([[0.0, 0.0, 1.0, 1.0]])
MARGINS = np.array([[0, 0, 1, 0.2], [0, 0.8, 1, 1], [0, 0, 0.2, 1], [0.8, 0, 1, 1]])
"""Without negative images, these parts of the positives stand in."""


class Tagged(NamedTuple):
    """A positive image, with the user's boxes in fractions of it if there are any."""

    view: View
    known: Floats | None = None


class Maps(NamedTuple):
    """The positive pixels for colour, the density of positive words, and the pixels positive for both (figure 2)."""

    colour: Mask
    words: Floats
    both: Mask

    @property
    def scale(self) -> Ints:
        """Turns `xyxy` in fractions of the image into pixels of the maps."""
        return np.tile(self.both.shape[::-1], 2)


@dataclass(frozen=True, eq=False)
class InitialModel:
    """Attributes:
    seeds: The indicative colours, the most indicative first.
    colours: (colours,) those that the histogram model takes for the object.
    words: The positive words, the most indicative first.
    pairs: The Hough bins of the pairs of boxes that make one object.
    """

    seeds: Ints
    colours: Mask
    words: Ints
    pairs: Ints

    def maps(self, view: View) -> Maps:
        """Where an image looks like the class."""
        colour = colour_pixels(view.colours()[1], self.colours)
        words = word_density(view.pyramid, _members(self.words, view.describer.size), colour.shape)
        return Maps(colour, words, positive_pixels(words > MIN_DENSITY, colour))

    def boxes(self, maps: Maps) -> Floats:
        """The first boxes, in fractions of the image. Without positive pixels, the whole image."""
        return join_pairs(component_boxes(maps.both), self.pairs) / maps.scale


def fit_initial(positives: Sequence[Tagged], negatives: Sequence[View], seed: int) -> tuple[InitialModel, list[Floats]]:
    """The model, and the first boxes of each positive."""
    seeds, colours = _fit_colours([item.view for item in positives], negatives)
    words = _fit_words(positives, negatives, colours, seed)
    model = InitialModel(seeds, colours, words, np.zeros((0, 4), np.int64))

    def parts(item: Tagged) -> tuple[Floats, Ints]:
        maps = model.maps(item.view)
        return component_boxes(maps.both), maps.scale

    found = spread(parts, positives)
    pairs = recurring_pairs([boxes for boxes, _ in found])
    return replace(model, pairs=pairs), [join_pairs(boxes, pairs) / scale for boxes, scale in found]


def _fit_colours(positives: Sequence[View], negatives: Sequence[View]) -> tuple[Ints, Mask]:
    images = spread(View.colours, positives)
    rims = np.array([histogram(rim(bins), COLOURS) for _, bins in images])
    elsewhere = np.array([view.histogram for view in negatives]) if negatives else rims
    tallies = (
        Tally((rows > 0).sum(axis=0), len(rows)) for rows in (np.array([v.histogram for v in positives]), elsewhere)
    )
    seeds = indicative_features(*tallies)
    background = (elsewhere.mean(axis=0) + rims.mean(axis=0)) / 2
    return seeds, object_colours(images, _members(seeds, COLOURS), background)


def _fit_words(positives: Sequence[Tagged], negatives: Sequence[View], colours: Mask, seed: int) -> Ints:
    size = positives[0].view.describer.size

    def tally(examples: Sequence[tuple[View, Floats]]) -> Tally:
        counts = spread(lambda example: count_regions(example[0].pyramid, example[1], size), examples)
        return Tally(sum(counts, np.zeros(size, np.int64)), sum(len(regions) for _, regions in examples))

    rng = np.random.default_rng(seed)
    inside = spread(lambda item: (item.view, _object_regions(item, colours)), positives)
    outside = [(view, negative_regions(rng)) for view in negatives] or [(item.view, MARGINS) for item in positives]
    return indicative_features(tally(inside), tally(outside), round(FEWEST_WORDS * size))


def _object_regions(item: Tagged, colours: Mask) -> Floats:
    """The colour box (section 5.2), unless the user has given better ones."""
    if item.known is not None:
        return item.known
    pixels = colour_pixels(item.view.colours()[1], colours)
    return clip(mixture_boxes(pixels, 1) / np.tile(pixels.shape[::-1], 2), (1, 1)) if pixels.any() else WHOLE


def _members(indices: Ints, size: int) -> Mask:
    return np.bincount(indices, minlength=size) > 0
