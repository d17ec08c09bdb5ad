"""From an image file, a Pillow image or an array to 8-bit RGB."""

import importlib
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from tagbox.data.depth import opacity, to_8_bits
from tagbox.data.pixel_limit import OVER_LIMIT, check_size, our_limit
from tagbox.data.suffixes import VIDEO_CAUSE, is_video
from tagbox.data.tiff import decode_tiff
from tagbox.errors import InputError, UnreadableImageError

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "JPEG2000", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_VIDEO_START = re.compile(
    rb"....(ftyp(?!avi[fs]|mif1|crx)|moov|mdat|wide)|RIFF....AVI "
    rb"|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|\0\0\x01[\xb3\xba]|FLV",
    re.DOTALL,
)
"""MP4 and QuickTime, AVI, Matroska, Windows Media, MPEG and Flash."""
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def reading(path: Path) -> Iterator[BufferedReader]:
    """Open a file. Whatever goes wrong in the block becomes an `UnreadableImageError` that gives the cause."""
    if is_video(path.name):
        raise UnreadableImageError(VIDEO_CAUSE)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise UnreadableImageError("not a regular file")
        with our_limit, path.open("rb") as file:
            yield file
    except UnreadableImageError:
        raise
    except MemoryError as error:
        raise UnreadableImageError("too large for the free memory") from error
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(OVER_LIMIT) from error
    except Exception as error:  # Decoders raise a dozen types for damaged files.
        cause = getattr(error, "strerror", None)
        raise UnreadableImageError(f"cannot be opened: {cause}" if cause else f"damaged: {error}") from error


def open_image(file: IO[bytes]) -> Image.Image:
    """Identify a file by its content. Pixels are decoded on demand, except those of TIFF and of deep PNG."""
    start = file.read(32)
    if not start:
        raise UnreadableImageError("the file is empty")
    file.seek(0)
    if start.startswith(TIFF_STARTS) and (decoded := decode_tiff(file)):
        return decoded
    file.seek(0)
    image = _identify(file, start)
    check_size(image.size)
    if image.format == "PNG" and start[24] == 16:
        deep = _decode_deep_png(file)
        deep.info["exif"] = image.info.get("exif", b"")
        return deep
    return image


def to_rgb(image: Image.Image) -> Image.Image:
    """The image as 8-bit RGB, itself if it already is. Transparent parts are white, as viewers show them."""
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def from_array(array: NDArray[Any]) -> Image.Image:
    """An 8-bit copy of grey, grey and alpha, RGB or RGBA samples of any numeric type."""
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels > 4 or not array.size or array.dtype.kind not in "buif":
        raise InputError(
            "An image array must hold numbers in the shape (height, width) or (height, width, 3 or 4), in RGB order, "
            f"not {array.dtype} in the shape {array.shape}."
        )
    planes = np.atleast_3d(array)
    image = Image.fromarray(to_8_bits(planes[..., :3] if channels > 2 else planes[..., 0]).copy())
    if channels in (2, 4):
        image.putalpha(Image.fromarray(opacity(planes[..., -1])))
    return image


def _identify(file: IO[bytes], start: bytes) -> Image.Image:
    if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS and b"avif" not in start:
        try:
            heif: Image.Image = importlib.import_module("pillow_heif").HeifImageFile(file)
        except ImportError:
            raise UnreadableImageError("HEIC needs tagbox's `heif` extra: pip install pillow-heif") from None
        return heif
    Image.init()
    try:
        return Image.open(file, formats=[name for name in _FORMATS if name in Image.OPEN])
    except UnidentifiedImageError:
        cause = VIDEO_CAUSE if _VIDEO_START.match(start) else "damaged, or not an image of a known type"
        raise UnreadableImageError(cause) from None


def _decode_deep_png(file: IO[bytes]) -> Image.Image:
    """Decode with OpenCV, since Pillow keeps only the top 8 bits of colour samples."""
    import cv2

    file.seek(0)
    samples = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise UnreadableImageError("damaged, or a kind of high-bit-depth image that cannot be decoded")
    if samples.ndim == 3 and samples.shape[2] > 2:
        samples[..., [0, 2]] = samples[..., [2, 0]]
    return from_array(samples)
