"""Images as the classic method sees them: colours and words, read from the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from tagbox import progress
from tagbox.data.arrays import Floats, Ints, Pixels
from tagbox.data.images import read_image
from tagbox.data.pyramid import Pyramid
from tagbox.evidence.colour_model import histogram
from tagbox.features import words
from tagbox.features.colours import COLOURS, ColourDescriber, colour_bins
from tagbox.features.store import Described, FeatureStore
from tagbox.features.words import WordDescriber
from tagbox.features.workers import core_count, parallel_map
from tagbox.methods.recipe import Task

VOCABULARY_IMAGES = 200
BATCHES = 8
"""For each core."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def spread(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map on all cores, in batches, since an item may take less time than handing it to a thread."""
    step = 1 + len(items) // (BATCHES * core_count())
    batches = parallel_map(lambda start: list(map(function, items[start : start + step])), range(0, len(items), step))
    return [result for batch in batches for result in batch]


@dataclass(frozen=True, eq=False)
class View:
    """One image. Its words and colour histogram stay in memory once read; its pixels do not."""

    image: Described
    describer: WordDescriber
    store: FeatureStore

    @cached_property
    def pyramid(self) -> Pyramid:
        """Its words."""
        return self._load(self.describer)

    @cached_property
    def histogram(self) -> Floats:
        """The share of each colour."""
        return histogram(self.colours()[1], COLOURS)

    def colours(self) -> tuple[Pixels, Ints]:
        """Its pixels at the size of the maps, and their colour bins."""
        rgb = self.store.load(self.image, ColourDescriber())["rgb"]
        return rgb, colour_bins(rgb)

    def doubled(self) -> Pyramid:
        """Its words at double resolution."""
        return self._load(replace(self.describer, zoom=2))

    def _load(self, describer: WordDescriber) -> Pyramid:
        arrays = self.store.load(self.image, describer)
        return Pyramid(arrays["words"], arrays["cells_wh"])


def word_describer(task: Task, store: FeatureStore) -> WordDescriber:
    """Learn the vocabulary, or find it in the cache.

    Untagged images are enough if there are many. Then other classes with the same background reuse its cached words.
    """
    untagged = [image for image, tags in zip(task.images, task.tags, strict=True) if not tags.any()]
    sample = (untagged if len(untagged) >= VOCABULARY_IMAGES else task.images)[:VOCABULARY_IMAGES]
    key = " ".join([f"vocabulary {words.VERSION} seed {task.seed}", *(image.digest for image in sample)])
    store.cache.touch(key)
    if (arrays := store.cache.read(key)) is None:
        arrays = WordDescriber.learn(_descriptors(sample, task.seed), task.seed).to_arrays()
        store.cache.write(key, arrays)
    return WordDescriber.from_arrays(arrays)


def _descriptors(images: Sequence[Described], seed: int) -> Floats:
    each = words.WORDS * words.DESCRIPTORS_A_WORD // len(images)

    def draw(image: Described) -> Floats:
        rgb = read_image(image.source, words.MAX_SIDE).rgb
        levels = words.textured_descriptors(rgb, words.level_sizes((rgb.shape[1], rgb.shape[0])))
        rows = np.concatenate([rows for _, rows in levels])
        return np.asarray(rows[np.random.default_rng(seed).permutation(len(rows))[:each]])

    return np.concatenate(list(progress.track(parallel_map(draw, images), "Learning the vocabulary", len(images))))
