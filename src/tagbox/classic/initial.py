"""The initial model: indicative colours and words, and the first boxes that they give (sections 4 and 5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tagbox.classic.colour_model import TOLERANCE, colour_pixels, flood_fill, histogram, object_histogram, rim
from tagbox.classic.colours import COLOURS
from tagbox.classic.confidence import FeatureCounts, indicative_features
from tagbox.classic.first_boxes import (
    component_boxes,
    join_pairs,
    positive_pixels,
    recurring_pairs,
)
from tagbox.classic.image_features import ImageFeatures
from tagbox.classic.mixture import mixture_boxes
from tagbox.classic.word_model import count_regions, negative_regions, word_density
from tagbox.compute.threads import batched_map, parallel_map
from tagbox.core.arrays import Floats, Ints, Mask
from tagbox.core.geometry import clip
from tagbox.learning.margins import fit_margins, with_margins

FEWEST_COLOURS, FEWEST_WORDS = 0.2, 0.1
"""The least shares that are positive. With tens of images, the dynamic threshold alone leaves too few."""
MIN_DENSITY = 0.13
"""A pixel is positive for words where their votes reach this share of the image's peak."""
NO_PAIRS = np.zeros((0, 4), np.int64)
WHOLE = np.array([[0.0, 0.0, 1.0, 1.0]])
BORDERS = np.array([[0, 0, 1, 0.2], [0, 0.8, 1, 1], [0, 0, 0.2, 1], [0.8, 0, 1, 1]])
"""Without negative images, these parts of the positives stand in."""


class TaggedImage(NamedTuple):
    """A positive image, with the user's boxes in fractions of it if there are any."""

    features: ImageFeatures
    corrections: Floats | None = None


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
class Colours:
    """The indicative colours, the most indicative first, and the histograms of the object and of what is elsewhere."""

    seeds: Ints
    on_object: Floats
    elsewhere: Floats

    def pixels(self, features: ImageFeatures) -> Mask:
        """The pixels that are positive for colour."""
        return colour_pixels(features.colours()[1], self.on_object, self.elsewhere)


@dataclass(frozen=True, eq=False)
class InitialModel:
    """What the statistical feature model learns.

    Attributes:
        words: The positive words, the most indicative first.
        pairs: The Hough bins of the pairs of boxes that make one object.
        margins: What the user's boxes add to either side of ours, in shares of width and height.
    """

    colours: Colours
    words: Ints
    pairs: Ints
    margins: Floats

    def maps(self, features: ImageFeatures) -> Maps:
        """Where an image looks like the class."""
        colour = self.colours.pixels(features)
        words = word_density(features.pyramid, _members(self.words, features.describer.size), colour.shape)
        return Maps(colour, words, positive_pixels(words * (words > MIN_DENSITY), colour))

    def boxes(self, maps: Maps) -> Floats:
        """The first boxes, in fractions of the image. Without positive pixels, the whole image."""
        return clip(with_margins(join_pairs(component_boxes(maps.both), self.pairs) / maps.scale, self.margins), (1, 1))


def fit_initial(
    positives: Sequence[TaggedImage], negatives: Sequence[ImageFeatures], seed: int
) -> tuple[InitialModel, list[Floats]]:
    """The model, and the first boxes of each positive, which are the user's if it has any."""
    colours = _fit_colours(positives, negatives)
    model = InitialModel(colours, _fit_words(positives, negatives, colours, seed), NO_PAIRS, np.zeros(2))

    def parts(item: TaggedImage) -> tuple[Floats, Ints]:
        maps = model.maps(item.features)
        return component_boxes(maps.both), maps.scale

    components = batched_map(parts, positives)
    pairs = recurring_pairs([boxes for boxes, _ in components])
    found = [
        (join_pairs(boxes, pairs) / scale, item.corrections)
        for (boxes, scale), item in zip(components, positives, strict=True)
    ]
    margins = fit_margins((ours, theirs) for ours, theirs in found if theirs is not None)
    first = [clip(with_margins(ours, margins), (1, 1)) if theirs is None else theirs for ours, theirs in found]
    return replace(model, pairs=pairs, margins=margins), first


def _fit_colours(positives: Sequence[TaggedImage], negatives: Sequence[ImageFeatures]) -> Colours:
    rims = np.array(batched_map(lambda item: histogram(rim(item.features.colours()[1]), COLOURS), positives))
    inside = np.array([item.features.histogram for item in positives])
    outside = np.array([features.histogram for features in negatives]) if negatives else rims
    tagged, untagged = (FeatureCounts(np.count_nonzero(rows, axis=0), len(rows)) for rows in (inside, outside))
    seeds = indicative_features(tagged, untagged, round(FEWEST_COLOURS * COLOURS))
    is_seed = _members(seeds, COLOURS)

    def region(item: TaggedImage) -> tuple[Ints, Mask]:
        rgb, bins = item.features.colours()
        return bins, flood_fill(rgb, is_seed[bins], TOLERANCE)

    on_object = object_histogram(parallel_map(region, positives), COLOURS)
    return Colours(seeds, on_object, (outside.mean(axis=0) + rims.mean(axis=0)) / 2)


def _fit_words(
    positives: Sequence[TaggedImage], negatives: Sequence[ImageFeatures], colours: Colours, seed: int
) -> Ints:
    size = positives[0].features.describer.size

    def count(examples: Sequence[tuple[ImageFeatures, Floats]]) -> FeatureCounts:
        counts = batched_map(lambda example: count_regions(example[0].pyramid, example[1], size), examples)
        return FeatureCounts(sum(counts, np.zeros(size, np.int64)), sum(len(regions) for _, regions in examples))

    rng = np.random.default_rng(seed)
    inside = batched_map(lambda item: (item.features, _object_regions(item, colours)), positives)
    outside = [(features, negative_regions(rng)) for features in negatives] or [
        (item.features, BORDERS) for item in positives
    ]
    return indicative_features(count(inside), count(outside), round(FEWEST_WORDS * size))


def _object_regions(item: TaggedImage, colours: Colours) -> Floats:
    """The colour box (section 5.2), unless the user has given better ones."""
    if item.corrections is not None:
        return item.corrections
    pixels = colours.pixels(item.features)
    return clip(mixture_boxes(pixels, 1) / np.tile(pixels.shape[::-1], 2), (1, 1)) if pixels.any() else WHOLE


def _members(indices: Ints, size: int) -> Mask:
    return np.bincount(indices, minlength=size) > 0
