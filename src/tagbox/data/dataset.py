"""Images and their tags."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike as OsPath
from pathlib import Path

import numpy as np

from tagbox.core.arrays import Mask
from tagbox.data.images import ImageSource, Skipped
from tagbox.data.masks import find_masks
from tagbox.data.sources import Images, PathLike, existing_folder, find_images, image_sources, relative_name
from tagbox.data.suffixes import VIDEO_CAUSE, is_video
from tagbox.data.tag_columns import TableColumns
from tagbox.data.tag_table import tags_from_table
from tagbox.data.tags import Tagging, drop_negation, merge_spellings, tags_from_folders, tags_from_label, tidy
from tagbox.errors import InputError, UnreadableImageError

__all__ = ["Dataset", "image_sources"]

_UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
"""What XML cannot hold. Surrogates stand for the bytes of a file name that are not text."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Tagged images. An image that lacks a tag is a negative for that class.

    Attributes:
        root: The absolute folder for which `root / image.name` is each file. None for images given one by one.
        images: The images, with distinct names. They have not been decoded yet, so some may prove unreadable.
        classes: The class names, sorted.
        tags: (images, classes). A row without a tag is background.
        skipped: The files and table rows that were left out, with the cause of each.
        columns: The columns that were read, if the tags came from a table.
        sampled: Whether it is only a `sample`, whose output must not replace that of a full run.
    """

    root: Path | None
    images: tuple[ImageSource, ...]
    classes: tuple[str, ...]
    tags: Mask
    skipped: tuple[Skipped, ...] = ()
    columns: TableColumns | None = None
    sampled: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "tags", np.asarray(self.tags, bool))
        if self.tags.shape != (wanted := (len(self.images), len(self.classes))):
            raise InputError(f"Tags need the shape (images, classes), {wanted}, not {self.tags.shape}.")

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        counts = dict(zip(self.classes, self.tags.sum(0).tolist(), strict=True))
        return f"Dataset({counts}, background={(~self.tags.any(1)).sum()}, skipped={len(self.skipped)})"

    @classmethod
    def from_folder(
        cls,
        images: PathLike,
        *,
        background: PathLike | Sequence[PathLike] | None = None,
        label: str | None = None,
        tags: PathLike | None = None,
        image_column: str | None = None,
        tag_column: str | Sequence[str] | None = None,
        exclude: Iterable[PathLike] = (),
    ) -> Dataset:
        """Read a folder. Without `tags` or `label` each subfolder is a class, or else the folder is one class.

        Args:
            images: The folder.
            background: A folder of images that show none of the classes, or several. It may lie inside `images`.
            label: The one class that all the images show.
            tags: A CSV, TSV or xlsx table of images and their tags.
            image_column: The title of the table's column of images.
            tag_column: The title of its column of tags, or several titles. Other columns are then ignored.
            exclude: Subfolders to pass over.
        """
        if label is not None and tags is not None:
            raise InputError("Give either --label or --tags, not both: each says what the images show.")
        if tags is None and (image_column or tag_column):
            raise InputError("--image-column and --tag-column name columns of a table. Give that with --tags.")
        root, exclude = existing_folder(images), tuple(exclude)
        files = {relative_name(path, root): path for path in find_images(root, exclude)}
        plain = _background_files(background, root, files, exclude)
        files |= plain
        unused = {name: VIDEO_CAUSE for name in files if is_video(name)} | ({} if tags else find_masks(list(files)))
        negatives = plain.keys() - unused.keys()
        names, columns = [name for name in files if name not in plain and name not in unused], None
        if tags is not None:
            given = TableColumns(_titles(image_column), _titles(tag_column))
            listed = [*names, *sorted(negatives)]
            tagging, skipped, columns = tags_from_table(Path(tags).expanduser(), root, listed, negatives, given)
        elif label is not None:
            tagging, skipped = tags_from_label(names, label), []
        else:
            tagging, skipped = tags_from_folders(names, root)
        tagging = drop_negation(tagging) | {name: set() for name in negatives}
        sources = [ImageSource(name, files.get(name) or root / name) for name in sorted(tagging)]
        skipped += map(Skipped._make, unused.items())
        return replace(_assemble(root, sources, tagging, skipped), columns=columns)

    @classmethod
    def from_images(
        cls, images: Images, tags: str | Iterable[str | Iterable[str] | None], *, background: Images | None = None
    ) -> Dataset:
        """Tag paths, Pillow images or RGB arrays. Their order is kept.

        Args:
            images: A sequence of images, or a mapping from names to images.
            tags: One tag for all, or for each image a tag, several tags, or None for background.
            background: More images, which show none of the classes.
        """
        sources = list(image_sources(images))
        rows = [{tags} for _ in sources] if isinstance(tags, str) else [_tag_set(row) for row in tags]
        if len(rows) != len(sources):
            raise InputError(f"There are {len(sources)} images but {len(rows)} entries of tags; give one an image.")
        if background is not None:
            more = [ImageSource(f"background/{item.name}", item.content) for item in image_sources(background)]
            sources, rows = list(image_sources(sources + more)), rows + [set() for _ in more]
        tagging = {source.name: set(filter(tidy, row)) for source, row in zip(sources, rows, strict=True)}
        return _assemble(None, sources, tagging, [])

    def sample(self, n: int, seed: int = 0) -> Dataset:
        """A random `n` images of each class, and `n` of the background. Images keep all their tags."""
        if n < 1:
            raise InputError(f"A sample needs at least one image a class, not {n}.")
        order = np.random.default_rng(seed).permutation(len(self))
        groups = np.column_stack([self.tags, ~self.tags.any(1)])[order]
        rows = np.sort(order[(groups & (groups.cumsum(0) <= n)).any(1)])
        return replace(self, images=tuple(self.images[row] for row in rows), tags=self.tags[rows], sampled=True)


def _titles(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given or ()))


def _tag_set(row: object) -> set[str]:
    if row is None or row != row:  # NaN is pandas' empty cell.
        return set()
    tags = [row] if isinstance(row, str) or not isinstance(row, Iterable) else list(row)
    if not all(isinstance(tag, str) for tag in tags):
        raise InputError(f"Tags must be class names, such as 'cat', or None for background; not {row!r}.")
    return set(map(str, tags))


def _background_files(
    background: PathLike | Sequence[PathLike] | None, root: Path, files: dict[str, Path], exclude: tuple[PathLike, ...]
) -> dict[str, Path]:
    """The background images by name. Those that `files` already has keep their names, even behind a link."""
    found: dict[str, Path] = {}
    for given in [background] if isinstance(background, str | OsPath) else background or ():
        inside = not Path(given).expanduser().exists() and (root / given).is_dir()
        folder = existing_folder(root / given if inside else given)
        if folder == root:
            raise InputError(f"{given} is both the images and the background. Put the background in its own folder.")
        within = {
            parent for parent in {path.parent for path in files.values()} if parent.resolve().is_relative_to(folder)
        }
        known = (
            {} if root.is_relative_to(folder) else {name: path for name, path in files.items() if path.parent in within}
        )
        found |= known or {relative_name(path, root): path for path in find_images(folder, (*exclude, root))}
    return found


def _assemble(root: Path | None, sources: list[ImageSource], tagging: Tagging, skipped: list[Skipped]) -> Dataset:
    skipped = skipped + [
        Skipped(source.name, "its name has characters that annotation files cannot hold; rename it")
        for source in sources
        if _UNWRITABLE.search(source.name)
    ]
    tagging = merge_spellings({name: tags for name, tags in tagging.items() if not _UNWRITABLE.search(name)})
    for copies in _copies([source for source in sources if source.name in tagging], tagging):
        skipped += _share_tags(copies, tagging)
    classes = tuple(sorted(set().union(*tagging.values())))
    _check_classes(classes, root)
    kept = tuple(source for source in sources if source.name in tagging)
    tags = np.array([[name in tagging[source.name] for name in classes] for source in kept], bool)
    shown = sorted(Skipped(_UNWRITABLE.sub("\ufffd", name), cause) for name, cause in set(skipped))
    return Dataset(root, kept, classes, tags, tuple(shown))


def _check_classes(classes: tuple[str, ...], root: Path | None) -> None:
    if not classes:
        raise InputError(
            f"Every image{f' in {root}' if root else ''} is background, so there is nothing to learn. Names such as "
            "'background', 'good' and 'other' mean background; add images of the object under another name."
        )
    if bad := next(filter(_UNWRITABLE.search, classes), None):
        raise InputError(f"The tag {bad!r} has characters that annotation files cannot hold. Rename it.")


def _copies(sources: list[ImageSource], tagging: Tagging) -> Iterator[list[str]]:
    """The names of files with equal bytes. Only files of equal size and different tags are read."""
    by_size: defaultdict[int, list[ImageSource]] = defaultdict(list)
    for source in sources:
        with suppress(OSError):
            if isinstance(source.content, Path) and (size := source.content.stat().st_size):
                by_size[size].append(source)
    for group in by_size.values():
        if len({frozenset(tagging[source.name]) for source in group}) > 1:
            by_digest: defaultdict[str, list[str]] = defaultdict(list)
            for source in group:
                with suppress(UnreadableImageError):
                    by_digest[source.digest()].append(source.name)
            yield from by_digest.values()


def _share_tags(copies: list[str], tagging: Tagging) -> list[Skipped]:
    """Give copies of one picture all their tags. A copy among the background is removed, and returned."""
    tagged = [name for name in copies if tagging[name]]
    untagged = [name for name in copies if not tagging[name]] if tagged else []
    tagging.update(dict.fromkeys(tagged, set().union(*(tagging[name] for name in tagged))))
    for name in untagged:
        del tagging[name]
    return [Skipped(name, f"both background and tagged: it is the same picture as {tagged[0]}") for name in untagged]
