"""Images and their tags."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

import numpy as np

from tagbox.core.arrays import Mask
from tagbox.data.images import ImageSource, Skipped
from tagbox.data.masks import find_masks
from tagbox.data.sources import Images, PathLike, existing_folder, find_images, image_sources, relative_name
from tagbox.data.suffixes import VIDEO_CAUSE, is_video
from tagbox.data.tag_columns import TableColumns
from tagbox.data.tag_table import tags_from_table
from tagbox.data.tags import (
    Tagging,
    drop_negation,
    in_unsorted_folder,
    means_unsorted,
    merge_spellings,
    tags_from_folders,
    tags_from_label,
    tidy,
)
from tagbox.data.untagged import Folders, unsorted_root, untagged_files
from tagbox.errors import InputError, UnreadableImageError

__all__ = ["Dataset", "image_sources"]

_UNWRITABLE = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
"""What XML cannot hold. Surrogates stand for the bytes of a file name that are not text."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Tagged images. An image that lacks a tag is a negative for that class, unless it is unsorted.

    Attributes:
        root: The absolute folder for which `root / image.name` is each file. None for images given one by one.
        images: The images, with distinct names. They have not been decoded yet, so some may prove unreadable.
        classes: The class names, sorted.
        tags: (images, classes). A row without a tag is background, or unsorted.
        skipped: The files and table rows that were left out, with the cause of each.
        columns: The columns that were read, if the tags came from a table.
        sampled: Whether it is only a `sample`, whose output must not replace that of a full run.
        unsorted: The names of the images that are neither tagged nor background.
    """

    root: Path | None
    images: tuple[ImageSource, ...]
    classes: tuple[str, ...]
    tags: Mask
    skipped: tuple[Skipped, ...] = ()
    columns: TableColumns | None = None
    sampled: bool = False
    unsorted: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        object.__setattr__(self, "tags", np.asarray(self.tags, bool))
        if self.tags.shape != (wanted := (len(self.images), len(self.classes))):
            raise InputError(f"Tags need the shape (images, classes), {wanted}, not {self.tags.shape}.")

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        counts = dict(zip(self.classes, self.tags.sum(0).tolist(), strict=True))
        unsorted = f"unsorted={self.is_unsorted.sum()}, " if self.unsorted else ""
        return f"Dataset({counts}, background={self.is_background.sum()}, {unsorted}skipped={len(self.skipped)})"

    @property
    def is_unsorted(self) -> Mask:
        """(images,) which may show any class, or none."""
        return np.array([image.name in self.unsorted for image in self.images], bool)

    @property
    def is_background(self) -> Mask:
        """(images,) which are known to show no class."""
        return np.asarray(~self.tags.any(1) & ~self.is_unsorted)

    @classmethod
    def from_folder(
        cls,
        images: PathLike,
        *,
        background: Folders = None,
        unsorted: Folders = None,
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
            unsorted: A folder of images that may show any class or none, or several. It may be `images` itself.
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
        plain, pile = untagged_files(root, files, background, unsorted, exclude)
        files |= plain | pile
        unused = {name: VIDEO_CAUSE for name in files if is_video(name)} | ({} if tags else find_masks(list(files)))
        negatives = plain.keys() - unused.keys()
        names, columns = [name for name in files if name not in plain and name not in unused], None
        waiting = {name for name in names if name in pile or in_unsorted_folder(name, label)}
        if tags is not None:
            given = TableColumns(_titles(image_column), _titles(tag_column))
            listed = [*names, *sorted(negatives)]
            tagging, skipped, columns = tags_from_table(Path(tags).expanduser(), root, listed, negatives, given)
            if unsorted_root(root, unsorted):  # The pile is then all that the table leaves open.
                waiting -= tagging.keys()
        elif label is not None:
            tagging, skipped = tags_from_label(filterfalse(waiting.__contains__, names), label), []
        else:
            tagging, skipped = tags_from_folders([name for name in names if name not in waiting], root)
        if label is None:
            tagging, waiting = _split_unsorted(tagging, waiting)
        tagging = drop_negation(tagging) | {name: set() for name in negatives | waiting}
        sources = [ImageSource(name, files.get(name) or root / name) for name in sorted(tagging)]
        skipped = [item for item in skipped if item.name not in waiting] + list(map(Skipped._make, unused.items()))
        return replace(_assemble(root, sources, tagging, skipped, waiting), columns=columns)

    @classmethod
    def from_images(
        cls,
        images: Images,
        tags: str | Iterable[str | Iterable[str] | None],
        *,
        background: Images | None = None,
        unsorted: Images | None = None,
    ) -> Dataset:
        """Tag paths, Pillow images or RGB arrays. Their order is kept.

        Args:
            images: A sequence of images, or a mapping from names to images.
            tags: One tag for all, or for each image a tag, several tags, or None for background.
            background: More images, which show none of the classes.
            unsorted: More images, which may show any class or none. `images` and `tags` may then be empty.
        """
        sources = list(image_sources(images, may_be_empty=unsorted is not None))
        rows = [{tags} for _ in sources] if isinstance(tags, str) else [_tag_set(row) for row in tags]
        if len(rows) != len(sources):
            raise InputError(f"There are {len(sources)} images but {len(rows)} entries of tags; give one an image.")
        plain, pile = _named_under("background", background), _named_under("unsorted", unsorted)
        sources, rows = list(image_sources(sources + plain + pile)), rows + [set() for _ in plain + pile]
        tagging = {source.name: set(filter(tidy, row)) for source, row in zip(sources, rows, strict=True)}
        return _assemble(None, sources, tagging, [], {item.name for item in sources[len(sources) - len(pile) :]})

    def sample(self, n: int, seed: int = 0, *, keep: Collection[str] = ()) -> Dataset:
        """A random `n` images of each class, of the background and of the unsorted ones, and those named in `keep`.

        Images keep all their tags.
        """
        if n < 1:
            raise InputError(f"A sample needs at least one image a class, not {n}.")
        order = np.random.default_rng(seed).permutation(len(self))
        groups = np.column_stack([self.tags, self.is_background, self.is_unsorted])[order]
        kept = np.flatnonzero([image.name in keep for image in self.images])
        rows = np.union1d(order[(groups & (groups.cumsum(0) <= n)).any(1)], kept)
        images = tuple(self.images[row] for row in rows)
        unsorted = self.unsorted.intersection(image.name for image in images)
        return replace(self, images=images, tags=self.tags[rows], sampled=True, unsorted=unsorted)


def _named_under(folder: str, images: Images | None) -> list[ImageSource]:
    sources = () if images is None else image_sources(images)
    return [ImageSource(f"{folder}/{item.name}", item.content) for item in sources]


def _titles(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given or ()))


def _tag_set(row: object) -> set[str]:
    if row is None or row != row:  # NaN is pandas' empty cell.
        return set()
    tags = [row] if isinstance(row, str) or not isinstance(row, Iterable) else list(row)
    if not all(isinstance(tag, str) for tag in tags):
        raise InputError(f"Tags must be class names, such as 'cat', or None for background; not {row!r}.")
    return set(map(str, tags))


def _split_unsorted(tagging: Tagging, pile: Iterable[str]) -> tuple[Tagging, set[str]]:
    """The tags without such as `unsorted`, and the images that had only those or lie in the pile without any."""
    kept = {name: set(filterfalse(means_unsorted, tags)) for name, tags in tagging.items()}
    return kept, {name for name in (*pile, *filter(tagging.get, tagging)) if not kept.get(name)}


def _assemble(
    root: Path | None, sources: list[ImageSource], tagging: Tagging, skipped: list[Skipped], unsorted: set[str]
) -> Dataset:
    skipped = skipped + [
        Skipped(source.name, "its name has characters that annotation files cannot hold; rename it")
        for source in sources
        if _UNWRITABLE.search(source.name)
    ]
    tagging = merge_spellings({name: tags for name, tags in tagging.items() if not _UNWRITABLE.search(name)})
    known = tagging.keys() - unsorted
    for copies in _copies([source for source in sources if source.name in known], tagging):
        skipped += _share_tags(copies, tagging)
    classes = tuple(sorted(set().union(*tagging.values())))
    pile = frozenset(unsorted & tagging.keys())
    _check_classes(classes, root, bool(pile))
    kept = tuple(source for source in sources if source.name in tagging)
    tags = np.array([[name in tagging[source.name] for name in classes] for source in kept], bool)
    shown = sorted(Skipped(_UNWRITABLE.sub("\ufffd", name), cause) for name, cause in set(skipped))
    return Dataset(root, kept, classes, tags, tuple(shown), unsorted=pile)


def _check_classes(classes: tuple[str, ...], root: Path | None, has_unsorted: bool) -> None:
    """Unsorted images need no class yet, since the user's boxes may name some."""
    if not classes and not has_unsorted:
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
