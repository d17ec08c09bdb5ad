import io
import os
import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from tagbox.data.images import ImageSource, read_image, upright_size
from tagbox.errors import UnreadableImageError

SMALL = np.random.default_rng(0).integers(0, 256, (5, 8, 3), np.uint8)
SMALL[0, 0], SMALL[-1, -1] = 0, 255
PHOTO = Image.fromarray(SMALL).resize((96, 60), Image.Resampling.BICUBIC)
RGB = np.asarray(PHOTO)
GREY = np.asarray(PHOTO.convert("L"))


def read(path, max_side=None):
    return read_image(ImageSource("image", path), max_side)


def distance(a, b):
    return np.abs(a.astype(float) - np.atleast_3d(b)).mean()


def exif(value):
    tags = Image.Exif()
    tags[0x0112] = value
    return tags


def test_a_plain_jpeg_gives_pillows_own_pixels(tmp_path):
    PHOTO.save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as opened:
        assert np.array_equal(read(tmp_path / "a.jpg", 96).rgb, np.asarray(opened))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("value", range(10))
def test_every_orientation_comes_out_upright(tmp_path, suffix, value):
    PHOTO.save(path := tmp_path / f"a.{suffix}", exif=exif(value), **({} if suffix == "tif" else {"quality": 95}))
    stored = PHOTO.copy()
    stored.getexif()[0x0112] = value
    upright = ImageOps.exif_transpose(stored)
    picture, small = read(path), read(path, 24)
    assert picture.size_wh == small.size_wh == upright_size(path) == upright.size
    assert distance(picture.rgb, np.asarray(upright)) < 5
    assert distance(small.rgb, np.asarray(upright.reduce(4))) < 15


def test_reduced_decoding_matches_a_full_decode(tmp_path):
    PHOTO.resize((1603, 1001)).save(tmp_path / "a.jpg", quality=95)
    picture = read(tmp_path / "a.jpg", 190)
    slow = Image.fromarray(read(tmp_path / "a.jpg").rgb).resize((190, 119), Image.Resampling.BICUBIC)
    assert picture.size_wh == (1603, 1001)
    assert distance(picture.rgb, np.asarray(slow)) < 1


@pytest.mark.parametrize(
    ("name", "mode", "kind"),
    [
        ("a.png", "RGBA", None),
        ("a.png", "LA", None),
        ("a.png", "P", None),
        ("a.gif", "P", None),
        ("a.jpg", "CMYK", None),
        ("a.jpg", "L", None),
        ("a.jpg", "RGB", "PNG"),
        ("a.png", "RGB", "JPEG"),
        ("a.bmp", "RGB", None),
        ("a.ppm", "RGB", None),
        ("a.tif", "CMYK", None),
        ("a.avif", "RGB", None),
    ],
)
def test_modes_and_misleading_suffixes(tmp_path, name, mode, kind):
    (saved := PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)).save(tmp_path / name, kind)
    expected = np.asarray(saved.convert("RGB")) if mode == "P" else GREY if mode.startswith("L") else RGB
    assert distance(read(tmp_path / name).rgb, expected) < 8


def test_transparent_parts_are_white(tmp_path):
    logo = np.zeros((10, 20, 4), np.uint8)
    logo[:, :10, 3] = 255
    Image.fromarray(logo).save(tmp_path / "a.png")
    assert read(tmp_path / "a.png").rgb[0, [0, -1]].tolist() == [[0, 0, 0], [255, 255, 255]]


def test_heic_is_read_upright(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    heif.from_pillow(PHOTO).save(tmp_path / "a.heic", quality=95, exif=exif(6).tobytes())
    picture = read(tmp_path / "a.heic")
    assert picture.size_wh == (60, 96)
    assert distance(picture.rgb, np.rot90(RGB, -1)) < 12


def test_heic_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(UnreadableImageError, match="pillow-heif"):
        read(tmp_path / "a.heic")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("pixels", [GREY, RGB, GREY // 4], ids=["grey", "colour", "dim"])
def test_a_16_bit_copy_is_the_same_picture(tmp_path, suffix, pixels):
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), np.atleast_3d(pixels)[..., ::-1].astype(np.uint16) * 257)
    assert distance(read(path).rgb, pixels) == 0


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("suffix", "dtype", "gain", "offset"),
    [
        ("png", np.uint16, 1, 0),
        ("png", np.uint16, 4, 0),
        ("tif", np.uint16, 16, 0),
        ("png", np.uint16, 3, 29000),
        ("tif", np.int16, 8, -1000),
        ("tif", np.float32, 1 / 255, 0),
        ("tif", np.float32, 0.001, 20),
    ],
)
def test_any_range_keeps_its_contrast(tmp_path, pixels, suffix, dtype, gain, offset):
    samples = (np.atleast_3d(pixels)[..., ::-1].astype(float) * gain + offset).astype(dtype)
    samples[3, 3] = 32000 if dtype != np.float32 else np.nan  # One hot or dead pixel.
    cv2.imwrite(str(path := tmp_path / f"a.{suffix}"), samples, [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (suffix == "tif"))
    assert distance(read(path).rgb, pixels) < 2


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_16_bit_image_is_turned_once(tmp_path, suffix):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(path := tmp_path / f"a.{suffix}", exif=exif(6))
    assert distance(read(path).rgb, np.rot90(GREY, -1)) == 0


def test_damaged_metadata_does_not_lose_the_picture(tmp_path):
    PHOTO.save(tmp_path / "a.jpg", exif=b"Exif\0\0not a TIFF header")
    assert read(tmp_path / "a.jpg").size_wh == (96, 60)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "BMP"])
def test_a_truncated_file_is_refused(tmp_path, kind):
    PHOTO.save(whole := io.BytesIO(), kind)
    (tmp_path / "a.jpg").write_bytes(whole.getvalue()[: whole.tell() * 2 // 3])
    with pytest.raises(UnreadableImageError, match="damaged"):
        read(tmp_path / "a.jpg", 20)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.jpg", b"", "empty"),
        ("a.jpg", b"<html>", "not an image"),
        ("a.NEF", b"II*", "raw"),
        ("a.MOV", b"any", "a video"),
        ("a.jpg", b"\0\0\0\x18ftypmp42" + bytes(40), "a video"),
        ("a.jpg", b"RIFF\n\0\0\0AVI LIST", "a video"),
        ("a.png", b"\x1a\x45\xdf\xa3" + bytes(40), "a video"),
        ("a.avif", b"\0\0\0\x18ftypavif" + bytes(40), "damaged"),
    ],
)
def test_other_causes_are_named(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UnreadableImageError, match=cause):
        read(tmp_path / name)


def test_a_file_that_cannot_be_opened_has_no_digest(tmp_path):
    with pytest.raises(UnreadableImageError, match="cannot be opened"):
        ImageSource("a", tmp_path / "gone.jpg").digest()
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.jpg")
        with pytest.raises(UnreadableImageError, match="regular"):
            ImageSource("a", tmp_path / "pipe.jpg").digest()


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize(("width", "cause"), [(13000, "13000 x 20000 pixels is over"), (30000, "over")])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(tmp_path, depth, width, cause):
    PHOTO.save(whole := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">IIB", width, 20000, depth) + whole.getvalue()[25:29]
    data = whole.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole.getvalue()[33:]
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UnreadableImageError, match=f"{cause} the limit of 250 megapixels"):
        read(tmp_path / "a.png")


def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch):
    PHOTO.save(tmp_path / "a.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    PHOTO.save(tmp_path / "a.tif")
    assert read(tmp_path / "a.jpg").size_wh == read(tmp_path / "a.tif").size_wh == (96, 60)
    assert Image.MAX_IMAGE_PIXELS == 10
    check = (
        "from PIL import Image as I; n = I.MAX_IMAGE_PIXELS; import tagbox.data.images; exit(n != I.MAX_IMAGE_PIXELS)"
    )
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_callers_image_is_shared_by_threads_and_left_unchanged(tmp_path):
    PHOTO.save(tmp_path / "a.jpg", exif=exif(6))
    with Image.open(tmp_path / "a.jpg") as lazy, ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(lambda _: read(lazy, 48), range(16)))
        assert lazy.size == (96, 60)
    assert all(np.array_equal(one.rgb, pictures[0].rgb) and one.size_wh == (60, 96) for one in pictures)


def test_the_digest_of_a_picture_follows_its_colours():
    first, second = Image.new("P", (4, 4)), Image.new("P", (4, 4))
    second.putpalette([255, 0, 0])
    assert (
        ImageSource("a", first).digest() == ImageSource("b", first.copy()).digest() != ImageSource("a", second).digest()
    )
