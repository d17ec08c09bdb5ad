"""A large set is reviewed a batch at a time, so that learning takes no longer than in a small one."""

from collections.abc import Collection, Sequence

import numpy as np

from tagbox.data.dataset import Dataset
from tagbox.runner.findings import ImageFindings

MOST_IMAGES = 500
FEWEST_A_CLASS = 20


def choose_batch(images: Collection[ImageFindings], classes: tuple[str, ...], seed: int) -> frozenset[str]:
    """The digests of all the images if they are few. Else the corrected ones, and a random share for each class.

    Background that was screened out stays out until it is corrected, since it has not been described.
    """
    images = [image for image in images if image.corrected or not image.screened]
    if len(images) <= MOST_IMAGES:
        return frozenset(image.digest for image in images)
    others = sorted((image for image in images if not image.corrected), key=lambda image: image.digest)
    share = max(MOST_IMAGES // (len(classes) + 1 + any(image.unsorted for image in others)), FEWEST_A_CLASS)
    sample = set(tagged_dataset(others, classes).sample(share, seed).images)
    return frozenset(image.digest for image in images if image.corrected or image.source in sample)


def tagged_dataset(images: Sequence[ImageFindings], classes: tuple[str, ...]) -> Dataset:
    """The images with the tags that they came with. A prediction has the classes that tagbox found in it."""
    tags = np.zeros((len(images), len(classes)), bool)
    for row, image in zip(tags, images, strict=True):
        row[list(image.given or set(image.boxes.labels.tolist()).difference(image.corrected))] = not image.unsorted
    unsorted = frozenset(image.source.name for image in images if image.unsorted)
    return Dataset(None, tuple(image.source for image in images), classes, tags, unsorted=unsorted)
