import numpy as np
import pytest
import tifffile
from PIL import Image

from tagbox.data.images import ImageSource, read_image, upright_size
from tagbox.errors import UnreadableImageError

RGB = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
RGB[:4], RGB[-4:] = 0, 255
DEEP, RED, GREY = RGB.astype(np.uint16) * 257, RGB[..., 0], RGB[..., [0, 0, 0]]


def read(path):
    picture = read_image(ImageSource("image", path))
    assert picture.size_wh == upright_size(path) == picture.rgb.shape[1::-1]
    return picture.rgb


@pytest.mark.parametrize("seed", range(24))
def test_any_storage_of_the_same_bands_is_the_same_picture(tmp_path, seed):
    rng = np.random.default_rng(seed)
    samples = [RGB, DEEP, RGB / np.float32(255)][seed % 3]
    extra, planar, photometric = seed // 3 % 3, rng.random() < 0.5, ["rgb", "minisblack"][seed % 2]
    samples = np.dstack([samples, samples[::-1, :, :extra]])
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.moveaxis(samples, 2, 0) if planar else samples,
        photometric=photometric,
        planarconfig="separate" if planar else "contig",
        extrasamples=["unspecified"] * (extra + 2 * (photometric != "rgb")),
        bigtiff=rng.random() < 0.5,
        byteorder=str(rng.choice(["<", ">"])),
        compression=[None, "lzw", "zlib", "packbits", "zstd"][rng.integers(5)],
        tile=(16, 16) if rng.random() < 0.5 else None,
    )
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize("samples", [255 - RED, 65535 - DEEP[..., 0], 1 - RED / 255])
def test_white_is_zero(tmp_path, samples):
    tifffile.imwrite(tmp_path / "a.tif", samples, photometric="miniswhite")
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), GREY)


@pytest.mark.parametrize(
    ("dtype", "value", "text"),
    [
        (np.float32, -9999, "-9999"),
        (np.float32, np.finfo(np.float32).min, "-3.40282e+38"),
        (np.float64, np.nan, "nan"),
        (np.int16, -32768, "-32768"),
        (np.uint16, 65535, "65535"),
        (np.uint16, 0, "0"),
    ],
)
def test_no_data_is_black_and_takes_no_contrast(tmp_path, dtype, value, text):
    heights, expected = RED.astype(dtype) + 2000, GREY.copy()
    heights[10:20, :20], expected[10:20, :20] = value, 0
    tifffile.imwrite(tmp_path / "a.tif", heights, extratags=[(42113, "s", 0, text)])
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), expected)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [(mode, "tiff_lzw") for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr", "LAB")]
    + [("1", "group4"), ("RGB", "jpeg"), ("YCbCr", "jpeg")],
)
def test_what_pillow_writes_reads_as_in_pillow(tmp_path, mode, compression):
    image = Image.fromarray(np.dstack([RGB, RED[::-1]]) if "A" in mode[-1] else RGB).convert(mode)
    image.save(tmp_path / "a.tif", compression=compression)
    with Image.open(tmp_path / "a.tif") as opened:
        opened.load()
        np.testing.assert_array_equal(read(tmp_path / "a.tif"), read_image(ImageSource("a", opened)).rgb)


def test_premultiplied_alpha_behind_another_band(tmp_path):
    samples = np.full((4, 6, 5), (100, 0, 0, 7, 100), np.uint8)
    tifffile.imwrite(
        tmp_path / "a.tif",
        samples,
        photometric="rgb",
        planarconfig="contig",
        extrasamples=["unspecified", "assocalpha"],
    )
    assert read(tmp_path / "a.tif")[0, 0].tolist() == [255, 155, 155]


def test_a_thumbnail_in_front_is_passed_over(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(RGB[::4, ::4], subfiletype=1)
        file.write(RGB)
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), RGB)


@pytest.mark.parametrize(
    ("samples", "options", "cause"), [(RED.astype(np.complex64), {}, "complex"), (RED, {"photometric": "cfa"}, "raw")]
)
def test_what_is_no_picture_is_skipped_with_its_cause(tmp_path, samples, options, cause):
    tifffile.imwrite(tmp_path / "a.tif", samples, **options)
    with pytest.raises(UnreadableImageError, match=cause):
        read(tmp_path / "a.tif")


def test_a_truncated_jpeg_strip_is_damage(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", RGB, compression="jpeg")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UnreadableImageError, match="damaged"):
        read(path)
