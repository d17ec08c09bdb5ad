"""Reading images as upright 8-bit RGB."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from tagbox.data.arrays import Pixels
from tagbox.errors import UnreadableImageError

READER_VERSION = 1
"""Part of every cache key: raise it when the same file would decode to other pixels."""


@dataclass(frozen=True, eq=False)
class ImageSource:
    """An image that can be read again at any time: a file, or a picture in memory."""

    name: str
    content: Path | Image.Image

    def digest(self) -> str:
        """A hash of the content, whatever the name."""
        if isinstance(self.content, Path):
            with self.content.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return hashlib.sha256(repr(self.content.size).encode() + self.content.tobytes()).hexdigest()


class Picture(NamedTuple):
    """Upright RGB pixels, perhaps reduced, and the upright size of the original."""

    rgb: Pixels
    size_wh: tuple[int, int]


class Skipped(NamedTuple):
    """A file that was left out, and why."""

    name: str
    cause: str


def read_image(source: ImageSource, max_side: int | None = None) -> Picture:
    """Decode an image, reduced to at most `max_side` pixels on its longer side."""
    try:
        opened = Image.open(source.content) if isinstance(source.content, Path) else source.content
        image = ImageOps.exif_transpose(opened).convert("RGB")
    except OSError as error:
        raise UnreadableImageError(str(error)) from error
    size_wh = image.size
    if max_side:
        image.thumbnail((max_side, max_side))
    return Picture(np.asarray(image), size_wh)
