"""TIFF, whose tags say what its samples mean."""

import logging
import math
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from tagbox.core.arrays import Mask, Pixels
from tagbox.data.depth import opacity, to_8_bits
from tagbox.data.pixel_limit import MAX_MEGAPIXELS, check_size
from tagbox.data.suffixes import RAW_CAUSE
from tagbox.errors import UnreadableImageError

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_DIRECT = (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED)
_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Its remarks do not name the file; our causes do.


def tiff_header(file: IO[bytes]) -> tuple[tuple[int, int], int]:
    """The stored size and the orientation, without decoding."""
    with tifffile.TiffFile(file) as tiff:
        page = _main_page(tiff)
        return (page.imagewidth, page.imagelength), page.tags.valueof("Orientation", 1)


def decode_tiff(file: IO[bytes]) -> Image.Image | None:
    """The first full-size page in 8 bits. None for a colour space or compression that only Pillow converts."""
    with tifffile.TiffFile(file) as tiff:
        page = _main_page(tiff)
        _check(page, tiff.filehandle.size)
        from_jpeg = (page.photometric, page.compression) == (PHOTOMETRIC.YCBCR, COMPRESSION.JPEG)
        if not (page.photometric in _DIRECT or from_jpeg) or page.compression not in tifffile.TIFF.DECOMPRESSORS:
            return None
        # The axes are planes, depth, rows, columns and interleaved bands.
        samples = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1)
        image = _picture(page, samples.reshape(page.imagelength, page.imagewidth, -1))
        image.getexif()[ExifTags.Base.Orientation] = page.tags.valueof("Orientation", 1)
        return image


def _main_page(tiff: tifffile.TiffFile) -> TiffPage:
    if not tiff.pages:
        raise UnreadableImageError("damaged: the file ends before its first page")
    return next((page.aspage() for page in tiff.pages if not page.aspage().is_reduced), tiff.pages.first)


def _check(page: TiffPage, file_size: int) -> None:
    check_size((page.imagewidth, page.imagelength))
    if math.prod(page.shaped) > 4e6 * MAX_MEGAPIXELS:
        raise UnreadableImageError(f"its {page.samplesperpixel} bands are too large together; save one or three")
    if page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW) or page.is_dng:
        raise UnreadableImageError(RAW_CAUSE)
    if page.dtype is None or page.dtype.kind == "c":
        raise UnreadableImageError("its samples are complex or of an unknown type; save it as integers or floats")
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file_size:
        raise UnreadableImageError("damaged: the file ends before its pixels do")


def _picture(page: TiffPage, samples: NDArray[Any]) -> Image.Image:
    """Of bands that have no colour, the first three are red, green and blue, as map viewers show them."""
    alpha = _alpha_band(page)
    bands = samples[..., :alpha]
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        pixels = (page.colormap.T >> 8).astype(np.uint8).take(bands[..., 0], 0)
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        inks = (bands[..., :4] >> (page.bitspersample - 8)).astype(np.uint8)
        pixels = np.asarray(Image.frombytes("CMYK", inks.shape[1::-1], inks.tobytes()).convert("RGB"))
    else:
        pixels = _levels(page, bands[..., :3] if bands.shape[2] > 2 else bands[..., 0])
    if alpha is None:
        return Image.fromarray(pixels)
    planes = np.dstack([pixels, opacity(samples[..., alpha])])
    mode = "RGB" if pixels.ndim == 3 else "L"
    premultiplied = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
    return Image.frombytes(mode + "Aa"[premultiplied], planes.shape[1::-1], planes.tobytes()).convert(f"{mode}A")


def _alpha_band(page: TiffPage) -> int | None:
    """A fourth band of RGB that is not described is alpha, as OpenCV writes it."""
    if page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4 and not page.extrasamples:
        return 3
    extras = enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples))
    return next((band for band, meaning in extras if meaning in _ALPHAS), None)


def _levels(page: TiffPage, samples: NDArray[Any]) -> Pixels:
    if page.bitspersample in (1, 2, 4):
        samples = samples.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    pixels = to_8_bits(samples, _no_data(page, samples))
    return np.invert(pixels) if page.photometric == PHOTOMETRIC.MINISWHITE else pixels


def _no_data(page: TiffPage, samples: NDArray[Any]) -> Mask | None:
    """GDAL states the value as text, so that of a float may be rounded."""
    if not (text := page.tags.valueof("GDAL_NODATA", "").strip()):
        return None
    value = np.float64(text.replace(",", "."))
    missing: Mask = np.isclose(samples, value, rtol=1e-5 if samples.dtype.kind == "f" else 0, atol=0)
    return missing
