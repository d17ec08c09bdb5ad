"""Reading images as upright 8-bit RGB."""

import hashlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from tagbox.core.arrays import Pixels
from tagbox.data.decoding import TIFF_STARTS, open_image, reading, to_rgb
from tagbox.data.suffixes import RAW_CAUSE, RAW_SUFFIXES
from tagbox.data.tiff import tiff_header
from tagbox.errors import UnreadableImageError

READER_VERSION = 2
"""Part of every cache key: raise it when the same file would decode to other pixels."""

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class ImageSource:
    """An image that can be read again at any time: a file, or a picture in memory."""

    name: str
    content: Path | Image.Image

    def digest(self) -> str:
        """A hash of the content, whatever the name. Raises `UnreadableImageError` if the file cannot be opened."""
        if isinstance(self.content, Path):
            with reading(self.content) as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        picture = read_image(self)
        return hashlib.sha256(repr(picture.size_wh).encode() + picture.rgb.tobytes()).hexdigest()


class Picture(NamedTuple):
    """Upright RGB pixels, perhaps reduced, and the upright size of the original."""

    rgb: Pixels
    size_wh: tuple[int, int]


class Skipped(NamedTuple):
    """A file that was left out, and why."""

    name: str
    cause: str


def read_image(source: ImageSource, max_side: int | None = None) -> Picture:
    """Decode an image, reduced to at most `max_side` pixels on its longer side. Safe to call from several threads.

    Raises:
        UnreadableImageError: With the cause alone.
    """
    if isinstance(source.content, Image.Image):
        return _picture(_loaded(source.content), source.content.size, max_side)
    if source.content.suffix.lower() in RAW_SUFFIXES:
        raise UnreadableImageError(RAW_CAUSE)
    with reading(source.content) as file:
        image = open_image(file)
        size_wh = image.size
        # A JPEG decodes at a half, a quarter or an eighth of its size for a fraction of the work.
        drafted = image.draft(None, reduced_size(size_wh, max_side)) if image.format in ("JPEG", "MPO") else None
        image.load()
        return _picture(image, size_wh if drafted else image.size, max_side, drafted[1] if drafted else None)


def upright_size(path: Path) -> tuple[int, int]:
    """The size of an image file once it is turned, from its header. Raises `UnreadableImageError`."""
    with reading(path) as file:
        if file.peek(4).startswith(TIFF_STARTS):
            size_wh, turn = tiff_header(file)
        else:
            image = open_image(file)
            size_wh, turn = image.size, orientation(image)
    return size_wh[::-1] if turn in _SIDEWAYS else size_wh


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8. A missing, invalid or damaged one means upright."""
    try:  # The PNG reader's own `getexif` would decode the pixels.
        value = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except Exception:  # Damaged metadata raises many types, and the pixels are still good.
        return 1
    return int(value) if value in _TURNS else 1


def _loaded(image: Image.Image) -> Image.Image:
    """The caller's image with its pixels in memory. Pillow reads them lazily, which is not thread-safe."""
    try:
        with _loading:
            image.load()
            orientation(image)
    except (OSError, ValueError, AssertionError) as error:
        raise UnreadableImageError(f"damaged, or closed before it was read: {error}") from error
    if 0 in image.size:
        raise UnreadableImageError("the image has no pixels")
    return image


def reduced_size(size_wh: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    """A size scaled down, if need be, to `max_side` on its longer side."""
    scale = min(1.0, max_side / max(size_wh)) if max_side else 1.0
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def _picture(
    image: Image.Image,
    stored_wh: tuple[int, int],
    max_side: int | None,
    extent: tuple[float, float, float, float] | None = None,
) -> Picture:
    """Convert, reduce and then turn. `extent` is the part of `image` that the original covers."""
    turn = orientation(image)
    image = to_rgb(image)
    if (wanted := reduced_size(stored_wh, max_side)) != image.size:
        image = image.resize(wanted, Image.Resampling.BICUBIC, extent, reducing_gap=2.0)
    if turn in _TURNS:
        image = image.transpose(_TURNS[turn])
    return Picture(np.asarray(image), stored_wh[::-1] if turn in _SIDEWAYS else stored_wh)
