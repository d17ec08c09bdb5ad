"""The images to index, and which of their features count."""

import logging
from collections.abc import Sequence
from itertools import repeat

import numpy as np

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Floats, Mask
from tagbox.core.boxes import BoxedImage, BoxSet
from tagbox.data.images import ImageSource, Skipped
from tagbox.errors import InputError
from tagbox.features.store import Described, FeatureStore
from tagbox.formats.alignment import align
from tagbox.learning.vocabulary import Vocabulary
from tagbox.search.bags import Bag, make_bag
from tagbox.search.sift import SiftDescriber, inside, root_sift

log = logging.getLogger(__name__)

MAX_SAMPLE = 600_000
FEATURES_PER_WORD = 20
BATCH = 16
"""Images whose features meet the vocabulary together, which makes its matrix products large enough to be fast."""


class Collection:
    """Readable images, ordered by content so that names and file order change nothing. Features stay in the cache."""

    def __init__(self, sources: Sequence[ImageSource], boxes: BoxSet | None) -> None:
        self.store, self.describer = FeatureStore(), SiftDescriber()
        outcomes = self.store.describe(sources, [self.describer])
        self.skipped = tuple(item for item in outcomes if isinstance(item, Skipped))
        for name, cause in self.skipped:
            log.warning("Skipped %s: %s.", name, cause)
        readable = (item for item in outcomes if isinstance(item, Described))
        self.images = sorted(readable, key=lambda image: (image.digest, image.source.name))
        if not self.images:
            raise InputError("None of the images could be read, so there is nothing to index.")
        self.boxes = {} if boxes is None else _boxes_by_name(boxes, self.images)

    def learn_vocabulary(self, seed: int) -> Vocabulary:
        """Cluster features from whole images, so that a query's background has words of its own to fall on."""
        rng, quota = np.random.default_rng(seed), -(-MAX_SAMPLE // len(self.images))
        rows = (self.store.load(image, self.describer)["sift"] for image in self.images)
        rows = (sift[rng.permutation(len(sift))[:quota]] for sift in rows)
        sample = np.concatenate(list(progress.track(rows, "Sampling features", len(self.images))))
        if not len(sample):
            raise InputError("The images have no features to index: they are blank or too small.")
        log.info("Learning the vocabulary.")
        return Vocabulary.learn(root_sift(sample), -(-len(sample) // FEATURES_PER_WORD), seed=seed)

    def bags(self, vocabulary: Vocabulary) -> list[Bag]:
        """The words of each image."""

        def assign(start: int) -> list[Bag]:
            batch, masks, chances = zip(*map(self._counted, self.images[start : start + BATCH]), strict=True)
            words = np.split(vocabulary.assign(np.concatenate(batch)), np.cumsum(list(map(len, batch[:-1])), dtype=int))
            return list(map(make_bag, batch, words, repeat(vocabulary.words), masks, chances))

        bags = (bag for batch in parallel_map(assign, range(0, len(self.images), BATCH)) for bag in batch)
        return list(progress.track(bags, "Indexing images", len(self.images)))

    def _counted(self, image: Described) -> tuple[Floats, Mask | None, float]:
        """The features that can count, which of them are boxed, and the chance that the boxes are right."""
        arrays, boxes = self.store.load(image, self.describer), self.boxes.get(image.source.name)
        if boxes is None:
            return root_sift(arrays["sift"]), None, 0
        xy = np.asarray(arrays["xy"] * image.size_wh, float)
        boxed, chance = inside(xy, np.vstack([boxes.boxes.xyxy, boxes.ignored.xyxy])), _chance(boxes)
        counted = boxed | (chance < 1)
        return root_sift(arrays["sift"][counted]), boxed[counted], chance


def _chance(image: BoxedImage) -> float:
    """That every box is right, as each score is its box's chance. A tag without a box shows that one is missing."""
    complete = set(image.tags) <= {*image.boxes.labels.tolist(), *image.ignored.labels.tolist()}
    return float(image.boxes.scores.clip(0, 1).prod()) if complete else 0


def _boxes_by_name(boxes: BoxSet, images: Sequence[Described]) -> dict[str, BoxedImage]:
    ours, strangers = align(boxes, {image.source.name: image.size_wh for image in images})
    boxed = {image.name: image for image in ours.images if len(image.boxes) or len(image.ignored)}
    if not boxed:
        example = f" They name images such as {strangers[0]}." if strangers else ""
        raise InputError(
            f"None of the boxes is on one of the images to index.{example} Give the boxes of these images."
        )
    if strangers:
        log.warning(
            "Passed over the boxes of %d images that are not indexed, such as %s.", len(strangers), strangers[0]
        )
    return boxed
