"""The most pixels that an image may have."""

import threading

from PIL import Image

from tagbox.errors import UnreadableImageError

MAX_MEGAPIXELS = 250
OVER_LIMIT = f"over the limit of {MAX_MEGAPIXELS} megapixels; reduce it or cut it up"


def check_size(size_wh: tuple[int, int]) -> None:
    """Refuse an image before it is decoded."""
    width, height = size_wh
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise UnreadableImageError(f"{width} x {height} pixels is {OVER_LIMIT}")


class _OurLimit:
    """Pillow's limit is a global setting, too low for a 200-megapixel phone. It is ours while any thread reads."""

    def __init__(self) -> None:
        self.lock, self.readers, self.theirs = threading.Lock(), 0, Image.MAX_IMAGE_PIXELS

    def __enter__(self) -> None:
        with self.lock:
            if not self.readers:
                self.theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_MEGAPIXELS * 10**6
            self.readers += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.readers -= 1
            if not self.readers:
                Image.MAX_IMAGE_PIXELS = self.theirs


our_limit = _OurLimit()
