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
from tagbox.data.tag_columns import TableColumns, TaggedRows, tagged_rows
from tagbox.data.tags import Tagging, means_background
from tagbox.errors import InputError


def tags_from_table(
    path: Path, root: Path, names: Sequence[str], background: Collection[str], columns: TableColumns
) -> tuple[Tagging, list[Skipped], TableColumns]:
    """The tags of the images `names` below `root`, the rows and images left out, and the columns that were read."""
    finder = _Finder(root, names)
    try:
        rows = read_rows(path, finder.knows)
        if not any(finder.knows(cell) for row in rows.values() for cell in row.values()):
            raise InputError(f"it names none of the images in {root}. Expected a column of paths such as {names[0]}.")
        tagged, columns = tagged_rows(rows, finder.knows, columns)
        tagging, causes = _join(tagged, finder, background)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not tagging or (not any(tagging.values()) and causes.keys() & names):
        raise InputError(f"No row of {path} gives the tags of an image in {root}: {': '.join(min(causes.items()))}.")
    causes = {name: f"not listed in {path.name}" for name in names if name not in tagging} | causes
    return tagging, [Skipped(name, cause) for name, cause in causes.items() if name not in background], columns


def _join(rows: TaggedRows, finder: _Finder, background: Collection[str]) -> tuple[Tagging, dict[str, str]]:
    """One row without an answer leaves its image out, which would else be a negative for a class that it may show."""
    tagging: Tagging = {}
    causes: dict[str, str] = {}
    plain = dict.fromkeys(background, "in the background folder")
    for line, (cell, tags) in rows.items():
        if (name := finder.find(cell, line)) is None:
            cause = "in the table, but there is no such image" if cell else "a row of the table that names no image"
            causes[cell or f"line {line}"] = VIDEO_CAUSE if is_video(cell) else cause
        elif isinstance(tags, str):
            causes[name] = f"line {line} {tags}"
        else:
            tagging.setdefault(name, set()).update(tag for tag in tags or () if not means_background(tag))
            if tags == [] or any(map(means_background, tags or ())):
                plain.setdefault(name, f"background on line {line}")
    if both := next((name for name in plain if tagging.get(name)), None):
        raise InputError(f"{both} is tagged '{min(tagging[both])}' but is also {plain[both]}. Keep one of the two.")
    return {name: tags for name, tags in tagging.items() if name not in causes}, causes


class _Finder:
    """Finds the image that a cell names, with or without a suffix: one of the two paths must end in the other."""

    def __init__(self, root: Path, names: Sequence[str]) -> None:
        self.root, self.names = root, set(names)
        self.by_ending: defaultdict[str, list[str]] = defaultdict(list)
        self.prefixes: dict[str, str] = {}
        for name in names:
            for ending in {_key(ending) for path in (name, split_suffix(name)[0]) for ending in tails(path)}:
                self.by_ending[ending].append(name)

    def knows(self, cell: str) -> bool:
        """Whether the cell ends in the file name of some image."""
        return cell in self.names or _key(_path(cell).rpartition("/")[2]) in self.by_ending

    def find(self, cell: str, line: int) -> str | None:
        """Our name for the image, or None. Two paths that begin differently are two images, of which we have one."""
        path = cell if cell in self.names else _path(cell)
        if not (match := self._match(path)):
            return None
        prefix, (name, *others) = match
        if others:
            raise InputError(f"'{cell}' on line {line} could be {name} or {others[0]}. Give its whole path.")
        prefix = "" if f"/{prefix}".endswith(f"/{folded(self.root.name)}/") else prefix
        if (other := self.prefixes.setdefault(name, prefix)) != prefix:
            raise InputError(f"'{other}{name}' and '{cell}' (line {line}) both end in the image {name}. Remove one.")
        return name

    def _match(self, path: str) -> tuple[str, list[str]] | None:
        """What the path has before our names, and the images that it fits. A file may lie outside the root."""
        if path in self.names:
            return "", [path]
        for ending in tails(path):
            options = self.by_ending.get(_key(ending), [])
            whole = [name for name in options if name.count("/") == ending.count("/")]
            if whole or (options and ending == path):
                return folded(path.removesuffix(ending)), whole or options
            if ending == path and split_suffix(path)[1] and posixpath.isfile(file := self.root / path):
                return "", [relative_name(file.parent.resolve() / file.name, self.root)]
        return None


def _path(cell: str) -> str:
    path = unquote(cell.removeprefix("file://")) if "://" in cell else cell
    return posixpath.normpath(path.replace("\\", "/"))


def _key(path: str) -> str:
    """Spreadsheets turn the name `0012` into 12."""
    return path.lstrip("0") or "0" if path.isdigit() else folded(path)
