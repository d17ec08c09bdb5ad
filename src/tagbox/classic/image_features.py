"""Images as the classic method sees them: colours and words, read from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagbox import progress
from tagbox.classic import words
from tagbox.classic.colour_model import histogram
from tagbox.classic.colours import COLOURS, ColourDescriber, colour_bins
from tagbox.classic.pyramid import Pyramid
from tagbox.classic.words import WordDescriber
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Arrays, Floats, Ints, Pixels
from tagbox.data.images import read_image
from tagbox.features.store import Described, FeatureStore
from tagbox.method import Task

VOCABULARY_IMAGES = 200


@dataclass(frozen=True, eq=False)
class ImageFeatures:
    """One image. Its words and the share of each colour are in memory; its pixels are read when needed."""

    image: Described
    describer: WordDescriber
    store: FeatureStore
    pyramid: Pyramid
    histogram: Floats

    @classmethod
    def read(cls, describer: WordDescriber, store: FeatureStore, image: Described) -> ImageFeatures:
        """From the store, which computes the words if it lacks them."""
        shares = histogram(colour_bins(store.load(image, ColourDescriber())["rgb"]), COLOURS)
        return cls(image, describer, store, _pyramid(store.load(image, describer)), shares)

    def colours(self) -> tuple[Pixels, Ints]:
        """Its pixels at the size of the maps, and their colour bins."""
        rgb = self.store.load(self.image, ColourDescriber())["rgb"]
        return rgb, colour_bins(rgb)

    def doubled(self) -> Pyramid:
        """Its words at double resolution."""
        return _pyramid(self.store.load(self.image, replace(self.describer, zoom=2)))


def _pyramid(arrays: Arrays) -> Pyramid:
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
