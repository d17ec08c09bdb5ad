"""Copies of the images that every tool reads as we do."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from PIL import Image

from tagbox import progress
from tagbox.compute.threads import parallel_map
from tagbox.core.arrays import Pixels
from tagbox.core.boxes import BoxedImage
from tagbox.data.decoding import open_image, reading
from tagbox.data.images import ImageSource, orientation, read_image
from tagbox.errors import InputError, UnreadableImageError

Sources = Mapping[str, ImageSource]

_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP", ".webp": "WEBP"}


def each_image[T](
    action: Callable[[BoxedImage, ImageSource], T], images: Sequence[BoxedImage], sources: Sources, description: str
) -> list[T]:
    """Run `action` on every image, on all cores."""

    def run(image: BoxedImage) -> T:
        with _needing(image):
            if image.name not in sources:
                raise UnreadableImageError("it was not found")
            return action(image, sources[image.name])

    return list(progress.track(parallel_map(run, images), description, len(images)))


def copy_images(images: Sequence[BoxedImage], sources: Sources, targets: Mapping[str, Path]) -> None:
    """Copy plain files byte for byte, and save any other as upright 8-bit RGB. Never a link: trainers rewrite files."""

    def copy(image: BoxedImage, source: ImageSource) -> None:
        target = targets[image.name]
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source.content, Path) and _is_plain(source.content, target, image.size_wh):
            shutil.copyfile(source.content, target)
        else:
            save_pixels(full_pixels(image, source), target)

    each_image(copy, images, sources, "Copying images")


def full_pixels(image: BoxedImage, source: ImageSource) -> Pixels:
    """The upright pixels that the image's boxes refer to."""
    rgb, size_wh = read_image(source)
    if size_wh != tuple(image.size_wh):
        raise UnreadableImageError(f"its size has changed from {tuple(image.size_wh)} to {size_wh}")
    return rgb


def save_pixels(rgb: Pixels, target: Path) -> None:
    """Save in the format of the suffix, with little or no loss."""
    Image.fromarray(rgb).save(target, _FORMATS[target.suffix.lower()], quality=95, compress_level=1)


@contextmanager
def _needing(image: BoxedImage) -> Iterator[None]:
    try:
        yield
    except UnreadableImageError as error:
        raise InputError(f"Cannot export the image {image.name}: {error}. Put it back, or annotate again.") from error


def _is_plain(path: Path, target: Path, size_wh: tuple[int, int]) -> bool:
    if path.suffix.lower() in (".tif", ".tiff"):  # Never plain, and opening one decodes it.
        return False
    with reading(path) as file:
        image = open_image(file)
        plain = image.format == _FORMATS[target.suffix.lower()] and image.mode in ("RGB", "L")
        plain = plain and image.size == tuple(size_wh) and orientation(image) == 1 and not image.has_transparency_data
        file.seek(-2, os.SEEK_END)
        # Ultralytics rewrites a JPEG that does not stop at its end marker, as a phone's motion photo does not.
        return plain and (image.format != "JPEG" or file.read(2) == b"\xff\xd9")
