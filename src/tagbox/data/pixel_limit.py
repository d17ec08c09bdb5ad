"""The most pixels that an image may have."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image

from tagbox.core.overrides import SharedOverride
from tagbox.errors import UnreadableImageError

MAX_MEGAPIXELS = 250
OVER_LIMIT = f"over the limit of {MAX_MEGAPIXELS} megapixels; reduce it or cut it up"


def check_size(size_wh: tuple[int, int]) -> None:
    """Refuse an image before it is decoded."""
    width, height = size_wh
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise UnreadableImageError(f"{width} x {height} pixels is {OVER_LIMIT}")


@contextmanager
def _raised_limit() -> Iterator[None]:
    theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 10**6
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = theirs


our_limit = SharedOverride(_raised_limit)
"""Pillow's limit is a global setting, too low for a 200-megapixel phone. It is ours while any thread reads."""
