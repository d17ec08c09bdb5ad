"""The endings of the files that cameras write, and why some of those are not read."""

import posixpath


def _suffixes(*families: str) -> frozenset[str]:
    return frozenset(f".{suffix}" for family in families for suffix in family.split())


IMAGE_SUFFIXES = _suffixes(
    "jpg jpeg jpe jfif mpo", "png bmp gif", "tif tiff btf tf8", "webp avif heic heif hif", "jp2 ppm pgm pbm pnm"
)
RAW_SUFFIXES = _suffixes("arw cr2 cr3 dng nef orf raf rw2")
VIDEO_SUFFIXES = _suffixes("mp4 m4v mov 3gp", "avi mkv webm ogv", "mpg mpeg mts m2ts", "wmv asf flv mxf h264 mjpeg")

RAW_CAUSE = "camera raw files are not read; export it as JPEG"
VIDEO_CAUSE = "it is a video; save its frames as images"


def split_suffix(name: str) -> tuple[str, str]:
    """A name without its image suffix, and that suffix. Any other ending is part of the stem."""
    stem, dot, ending = name.rpartition(".")
    suffix = dot + ending
    return (stem, suffix) if suffix.lower() in IMAGE_SUFFIXES or suffix.lower() in RAW_SUFFIXES else (name, "")


def is_video(name: str) -> bool:
    """Whether a file's name is that of a video."""
    return posixpath.splitext(name)[1].lower() in VIDEO_SUFFIXES
