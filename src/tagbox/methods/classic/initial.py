"""The initial model: indicative colours and words, and the first boxes that they give (sections 4 and 5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tagbox.data.arrays import Floats, Ints, Mask
from tagbox.data.geometry import clip
from tagbox.evidence.colour_model import TOLERANCE, colour_pixels, flood_fill, histogram, object_histogram, rim
from tagbox.evidence.confidence import Tally, indicative_features
from tagbox.evidence.first_boxes import (
    component_boxes,
    fit_stretch,
    join_pairs,
    positive_pixels,
    recurring_pairs,
    stretched,
)
from tagbox.evidence.mixture import mixture_boxes
from tagbox.evidence.word_model import count_regions, negative_regions, word_density
from tagbox.features.colours import COLOURS
from tagbox.features.workers import parallel_map
from tagbox.methods.classic.views import View, spread

FEWEST_COLOURS, FEWEST_WORDS = 0.2, 0.1
"""The least shares that are positive. With tens of images, the dynamic threshold alone leaves too few."""
MIN_DENSITY = 0.13
"""A pixel is positive for words where their votes reach this share of the image's peak."""
NO_PAIRS = np.zeros((0, 4), np.int64)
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


class Colours(NamedTuple):
    """The indicative colours, the most indicative first, and the histograms of the object and of what is elsewhere."""

    seeds: Ints
    on_object: Floats
    elsewhere: Floats

    def pixels(self, view: View) -> Mask:
        """The pixels that are positive for colour."""
        return colour_pixels(view.colours()[1], self.on_object, self.elsewhere)


@dataclass(frozen=True, eq=False)
class InitialModel:
    """What the statistical feature model learns.

    Attributes:
        words: The positive words, the most indicative first.
        pairs: The Hough bins of the pairs of boxes that make one object.
        stretch: The factors for width and height that the user's boxes call for.
    """

    colours: Colours
    words: Ints
    pairs: Ints
    stretch: Floats

    def maps(self, view: View) -> Maps:
        """Where an image looks like the class."""
        colour = self.colours.pixels(view)
        words = word_density(view.pyramid, _members(self.words, view.describer.size), colour.shape)
        return Maps(colour, words, positive_pixels(words * (words > MIN_DENSITY), colour))

    def boxes(self, maps: Maps) -> Floats:
        """The first boxes, in fractions of the image. Without positive pixels, the whole image."""
        return stretched(join_pairs(component_boxes(maps.both), self.pairs) / maps.scale, self.stretch)


def fit_initial(positives: Sequence[Tagged], negatives: Sequence[View], seed: int) -> tuple[InitialModel, list[Floats]]:
    """The model, and the first boxes of each positive, which are its known ones if it has any."""
    colours = _fit_colours(positives, negatives)
    model = InitialModel(colours, _fit_words(positives, negatives, colours, seed), NO_PAIRS, np.ones(2))

    def parts(item: Tagged) -> tuple[Floats, Ints]:
        maps = model.maps(item.view)
        return component_boxes(maps.both), maps.scale

    components = spread(parts, positives)
    pairs = recurring_pairs([boxes for boxes, _ in components])
    found = [
        (join_pairs(boxes, pairs) / scale, item.known)
        for (boxes, scale), item in zip(components, positives, strict=True)
    ]
    stretch = fit_stretch([(boxes, known) for boxes, known in found if known is not None])
    first = [stretched(boxes, stretch) if known is None else known for boxes, known in found]
    return replace(model, pairs=pairs, stretch=stretch), first


def _fit_colours(positives: Sequence[Tagged], negatives: Sequence[View]) -> Colours:
    rims = np.array(spread(lambda item: histogram(rim(item.view.colours()[1]), COLOURS), positives))
    inside = np.array([item.view.histogram for item in positives])
    outside = np.array([view.histogram for view in negatives]) if negatives else rims
    tagged, untagged = (Tally(np.count_nonzero(rows, axis=0), len(rows)) for rows in (inside, outside))
    seeds = indicative_features(tagged, untagged, round(FEWEST_COLOURS * COLOURS))
    is_seed = _members(seeds, COLOURS)

    def region(item: Tagged) -> tuple[Ints, Mask]:
        rgb, bins = item.view.colours()
        return bins, flood_fill(rgb, is_seed[bins], TOLERANCE)

    on_object = object_histogram(parallel_map(region, positives), COLOURS)
    return Colours(seeds, on_object, (outside.mean(axis=0) + rims.mean(axis=0)) / 2)


def _fit_words(positives: Sequence[Tagged], negatives: Sequence[View], colours: Colours, seed: int) -> Ints:
    size = positives[0].view.describer.size

    def tally(examples: Sequence[tuple[View, Floats]]) -> Tally:
        counts = spread(lambda example: count_regions(example[0].pyramid, example[1], size), examples)
        return Tally(sum(counts, np.zeros(size, np.int64)), sum(len(regions) for _, regions in examples))

    rng = np.random.default_rng(seed)
    inside = spread(lambda item: (item.view, _object_regions(item, colours)), positives)
    outside = [(view, negative_regions(rng)) for view in negatives] or [(item.view, MARGINS) for item in positives]
    return indicative_features(tally(inside), tally(outside), round(FEWEST_WORDS * size))


def _object_regions(item: Tagged, colours: Colours) -> Floats:
    """The colour box (section 5.2), unless the user has given better ones."""
    if item.known is not None:
        return item.known
    pixels = colours.pixels(item.view)
    return clip(mixture_boxes(pixels, 1) / np.tile(pixels.shape[::-1], 2), (1, 1)) if pixels.any() else WHOLE


def _members(indices: Ints, size: int) -> Mask:
    return np.bincount(indices, minlength=size) > 0
