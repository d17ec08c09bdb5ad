"""Finding images in folders, and naming those that are given one by one."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tagbox.core.files import OUTPUT_MARKER
from tagbox.data.decoding import from_array
from tagbox.data.images import ImageSource
from tagbox.data.suffixes import is_video, split_suffix
from tagbox.errors import InputError

PathLike = str | os.PathLike[str]
ImageLike = PathLike | Image.Image | NDArray[Any] | ImageSource
Images = ImageLike | Iterable[ImageLike] | Mapping[str, ImageLike]

_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})

logger = logging.getLogger(__name__)


def image_sources(
    images: Images, exclude: Iterable[PathLike] = (), *, may_be_empty: bool = False
) -> tuple[ImageSource, ...]:
    """Untagged input as sources with distinct names.

    Args:
        images: A folder, a file, a Pillow image, an RGB array, a sequence of those, or a mapping from names to them.
            A folder's images are named by their path within it, files by their path within the folder that they
            share, and pictures in memory by their place: `0000.png`, `0001.png`...
        exclude: Subfolders to pass over.
        may_be_empty: Whether no image at all is allowed.
    """
    if isinstance(images, Mapping):
        sources = [ImageSource(str(name), _content(item)) for name, item in images.items()]
    else:
        single = isinstance(images, str | os.PathLike | Image.Image | ImageSource) or not isinstance(images, Iterable)
        single = single or (isinstance(images, np.ndarray) and images.ndim < 4)
        sources = _named([images] if single else list(images), tuple(exclude))  # type: ignore[arg-type]
    if not sources and not may_be_empty:
        raise InputError("No images were given.")
    return tuple(_distinct(sources))


def existing_folder(folder: PathLike) -> Path:
    """The absolute path of a folder that must exist."""
    path = Path(folder).expanduser()
    if not path.is_dir():
        raise InputError(
            f"{folder} {'is not a folder' if path.exists() else 'does not exist'}; give a folder of images."
        )
    return path.resolve()


def find_images(folder: Path, exclude: Iterable[PathLike] = ()) -> list[Path]:
    """Every image below `folder`, sorted, and every video, which is to be reported. No image at all is an error.

    Hidden files and tagbox's own output are passed over.
    """
    passed = frozenset(Path(path).expanduser().resolve() for path in exclude)
    found = sorted(_walk(folder, passed | {folder.resolve()}), key=str)
    if not found:
        raise InputError(f"Found no images in {folder}. Expected files such as .jpg or .png in it or its subfolders.")
    if all(is_video(path.name) for path in found):
        raise InputError(f"{folder} holds only videos, such as {found[0].name}. Save their frames as images.")
    return found


def relative_name(path: Path, root: Path) -> str:
    """The name for which `root / name` is `path`. It begins with `../` for a file outside the root."""
    return Path(os.path.relpath(path, root) if path.drive == root.drive else path).as_posix()


def _walk(folder: Path, passed: frozenset[Path]) -> Iterator[Path]:
    """Links are followed. `passed` holds the folders above this one too, so that a link back to one ends."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        logger.warning("Passing over the folder %s: %s.", folder, error.strerror)
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        path = folder / entry.name
        if os.path.isdir(entry):  # noqa: PTH112 (Path.is_dir raises for some broken links)
            real = path.resolve()
            if real not in passed and not os.path.lexists(path / OUTPUT_MARKER):
                yield from _walk(path, passed | {real})
        elif split_suffix(entry.name)[1] or is_video(entry.name):
            yield path


def _content(item: object) -> Path | Image.Image:
    if isinstance(item, ImageSource):
        return item.content
    if isinstance(item, Image.Image):
        return item
    if isinstance(item, np.ndarray):
        return from_array(item)
    if not isinstance(item, str | os.PathLike):
        raise InputError(f"An image must be a path, a Pillow image or a numpy array, not {type(item).__name__}.")
    path = Path(item).expanduser()
    if not path.exists():
        raise InputError(f"{item} does not exist; give an image or a folder of images.")
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _named(items: list[object], exclude: tuple[PathLike, ...]) -> list[ImageSource]:
    contents = [item if isinstance(item, ImageSource) else _content(item) for item in items]
    folders = [path if path.is_dir() else path.parent for path in contents if isinstance(path, Path)]
    root = Path(os.path.commonpath([path for path in folders if path.drive == folders[0].drive]) if folders else "")
    sources: list[ImageSource] = []
    for place, content in enumerate(contents):
        if isinstance(content, Path):
            files = find_images(content, exclude) if content.is_dir() else [content]
            sources += [ImageSource(relative_name(file, root), file) for file in files]
        else:
            sources.append(content if isinstance(content, ImageSource) else ImageSource(f"{place:04}.png", content))
    return sources


def _distinct(sources: list[ImageSource]) -> Iterator[ImageSource]:
    """Number the repeats of a name, as when one file is given twice."""
    taken = {source.name for source in sources}
    seen: Counter[str] = Counter()
    for source in sources:
        seen[source.name] += 1
        name, (stem, suffix) = source.name, os.path.splitext(source.name)  # noqa: PTH122 (keeps the folders)
        while seen[source.name] > 1 and name in taken:
            stem += f" ({seen[source.name]})"
            name = stem + suffix
        taken.add(name)
        yield source if name == source.name else ImageSource(name, source.content)
