"""Which image to review next."""

import hashlib
from collections import Counter
from collections.abc import Collection, Sequence

from tagbox.review.images import ReviewImage

DRAW_EVERY = 3
"""Every so many images, one is drawn at random. Only those tell how good the rest are."""
DOUBT_ERRORS = 1.0
"""A doubtful tag counts as this many wrong boxes."""


def random_draw(waiting: Collection[ReviewImage], seed: int) -> ReviewImage:
    """The first in an order that depends on neither names nor boxes, and so holds while the model changes."""
    return min(waiting, key=lambda image: hashlib.sha256(f"{seed} {image.found.digest}".encode()).digest())


def most_instructive(waiting: Collection[ReviewImage], images: Collection[ReviewImage]) -> ReviewImage:
    """The image with the most expected errors. An error counts more in a small class, and in one little taught."""
    sizes = Counter(label for image in images for label in image.subjects)
    taught = Counter(label for image in images for label in image.subjects - image.open)

    def worth(image: ReviewImage) -> tuple[float, str]:
        errors = Counter(image.expected_errors)
        errors.update({doubt.label: DOUBT_ERRORS for doubt in image.doubts if doubt.label in image.open})
        return sum(count / (1 + sizes[k]) / (1 + taught[k]) for k, count in errors.items()), image.found.digest

    return max(waiting, key=worth)


def surest_first(images: Collection[ReviewImage], label: int, batch: Collection[str]) -> Sequence[ReviewImage]:
    """The images with proposed boxes of a class, for accepting many at once. Those in `batch` come first."""
    boxed = [image for image in images if label in image.open and label in image.proposed.labels]
    return sorted(boxed, key=lambda image: (image.found.digest not in batch, image.expected_errors[label]))
