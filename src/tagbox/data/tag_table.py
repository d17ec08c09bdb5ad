"""Tags from a table, joined to the images in a folder."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from urllib.parse import unquote

from tagbox.data.images import Skipped
from tagbox.data.names import folded, tails
from tagbox.data.sources import relative_name
from tagbox.data.suffixes import VIDEO_CAUSE, is_video, split_suffix
from tagbox.data.tables import read_rows
from tagbox.data.tag_columns import TableColumns, TaggedRow, tagged_rows
from tagbox.data.tags import Tagging, means_background
from tagbox.errors import InputError


def tags_from_table(
    path: Path, root: Path, names: Sequence[str], background: Collection[str], columns: TableColumns
) -> tuple[Tagging, list[Skipped], TableColumns]:
    """The tags of the listed images, the rows and images that were left out, and the columns that were read.

    Args:
        path: The table.
        root: The folder that its paths are relative to.
        names: The images that were found.
        background: Those of them that are known to be background.
        columns: The columns that the user named, if any.
    """
    finder = _Finder(root, path.absolute().parent, names)
    rows = read_rows(path, finder.knows)
    if not rows:
        raise InputError(
            f"{path} names none of the images in {root}, such as {names[0]}. Expected a column 'image' of paths "
            "within that folder and a column 'label', separated by commas, semicolons or tabs."
        )
    try:
        tagged, columns = tagged_rows(rows, finder.knows, finder.knows_path, columns)
        tagging, skipped = _join(tagged, finder, background)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not tagging or (not any(tagging.values()) and any(item.name in finder.names for item in skipped)):
        raise InputError(f"No row of {path} gives the tags of an image in {root}: {': '.join(skipped[0])}.")
    listed = {*tagging, *background, *(item.name for item in skipped)}
    unlisted = [Skipped(name, f"not listed in {path.name}") for name in names if name not in listed]
    return tagging, skipped + unlisted, columns


def _join(rows: list[TaggedRow], finder: _Finder, background: Collection[str]) -> tuple[Tagging, list[Skipped]]:
    """One row without an answer leaves its image out, which would else be a negative for a class that it may show."""
    tagging: Tagging = {}
    skipped: dict[str, str] = {}
    plain = dict.fromkeys(background, "in the background folder")
    for line, cell, tags, absent in rows:
        if (name := finder.find(cell, line)) is None:
            cause = "in the table, but there is no such image" if cell else "a row of the table that names no image"
            skipped[cell or f"line {line}"] = VIDEO_CAUSE if is_video(cell) else cause
        elif isinstance(tags, str):
            skipped[name] = f"line {line} {tags}"
        else:
            tagging.setdefault(name, set()).update(tag for tag in tags if not absent and not means_background(tag))
            if not absent and (not tags or any(map(means_background, tags))):
                plain.setdefault(name, f"background on line {line}")
    if both := next((name for name in plain if tagging.get(name)), None):
        raise InputError(f"{both} is tagged '{min(tagging[both])}' but is also {plain[both]}. Keep one of the two.")
    left_out = [Skipped(name, cause) for name, cause in skipped.items() if name not in background]
    return {name: tags for name, tags in tagging.items() if name not in skipped}, left_out


class _Finder:
    """Finds the image that a cell names: by any path that ends in ours, a bare file name, or that without a suffix."""

    def __init__(self, root: Path, table_folder: Path, names: Sequence[str]) -> None:
        self.root, self.table_folder, self.names = root, table_folder, set(names)
        self.by_path: defaultdict[str, list[str]] = defaultdict(list)
        self.by_ending: defaultdict[str, list[str]] = defaultdict(list)
        self.prefixes: dict[str, str] = {}
        for name in names:
            for key in {_key(name), _key(split_suffix(name)[0])}:
                self.by_path[key].append(name)
                for ending in tails(key):
                    self.by_ending[_key(ending)].append(name)

    def knows(self, cell: str) -> bool:
        """Whether the cell ends in the file name of some image."""
        return bool(cell) and (cell in self.names or _key(_path(cell).rpartition("/")[2]) in self.by_ending)

    def knows_path(self, cell: str) -> bool:
        """Whether the whole cell is the end of some image's path."""
        return _key(_path(cell)) in self.by_ending

    def find(self, cell: str, line: int) -> str | None:
        """Our name for the image, or None."""
        if cell in self.names:
            return self._claim(cell, "", line)
        path = _path(cell)
        if options := self.by_path.get(_key(path)) or self._on_disk(path) or self.by_ending.get(_key(path)):
            return self._claim(_one([path] if path in self.names else options, cell, line), "", line)
        for ending in tails(path):
            if options := self.by_path.get(_key(ending)):
                return self._claim(_one(options, cell, line), folded(path.removesuffix(ending)), line)
        return None

    def _on_disk(self, path: str) -> list[str]:
        """The file that the path leads to from the root or from the table, which may lie outside the root."""
        files = (posixpath.normpath((folder / path).as_posix()) for folder in (self.root, self.table_folder))
        found = [Path(file) for file in files if split_suffix(file)[1] and posixpath.isfile(file)]
        return [relative_name(file.parent.resolve() / file.name, self.root) for file in found[:1]]

    def _claim(self, name: str, prefix: str, line: int) -> str:
        """Two paths that end alike but begin differently are two images, of which we have one."""
        prefix = "" if f"/{prefix}".endswith(f"/{folded(self.root.name)}/") else prefix
        if (other := self.prefixes.setdefault(name, prefix)) != prefix:
            raise InputError(
                f"'{other}{name}' and '{prefix}{name}' (line {line}) both end in the image {name}. "
                "Remove the row of the one that is not in the folder."
            )
        return name


def _one(options: list[str], cell: str, line: int) -> str:
    if len(options) > 1:
        raise InputError(f"'{cell}' on line {line} could be {options[0]} or {options[1]}. Give its whole path.")
    return options[0]


def _path(cell: str) -> str:
    path = unquote(cell.removeprefix("file://")) if "://" in cell else cell
    return posixpath.normpath(path.replace("\\", "/")) if path else ""


def _key(path: str) -> str:
    """Spreadsheets turn the name `0012` into 12."""
    return path.lstrip("0") or "0" if path.isdigit() else folded(path)
