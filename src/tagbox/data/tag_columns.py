"""Which columns of a table hold the images and the tags. Any other must be one that cannot change what a row says."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress, count
from typing import NamedTuple

from tagbox.data.columns import TAGS, Column, Tags, number, read_tags, title_words
from tagbox.data.suffixes import split_suffix
from tagbox.data.tables import Rows
from tagbox.errors import InputError

_IMAGE = r"(((image|img|photo|picture|source|file|frame|full|rel(ative)?)s? ?){1,2}|(?=.))(path|name|url|id|index)?s?"
_FOLDER = r"(rel(ative)? ?)?path|(sub ?)?(folder|dir(ectory)?)( name)?"
_PRESENCE = r"confidence|(is )?presen(t|ce)"
_VERDICT = r"(is )?(review|verifi|check|confirm|approv|labell?)ed|done|annotator|annotation id"
_BOOKKEEPING = r"split|(sub)?set|k?fold|is ?(val(id)?|train|test)|difficult|truncated|occluded|delete flag"
_CIRCUMSTANCE = (
    r"(.* )?(id|index|row|no|number|date|time|datetime|timestamp|year|width|height|size|weight|[xy] ?(min|max|\d)|url"
    r"|notes?|comments?|remarks?|description|source|camera|site|station|location|lat(itude)?|lon(gitude)?|folder|path"
    r"|by|at|author|photographer|licen[cs]e|image quality|margin|train|val(id)?|test)|unnamed.*"
)


class TableColumns(NamedTuple):
    """The titles of a table's columns of images and of tags."""

    images: tuple[str, ...]
    tags: tuple[str, ...]


type TaggedRows = dict[int, tuple[str, Tags | None]]
"""By line, the image and its tags. None if the row only says that the image does not show them."""


def tagged_rows(rows: Rows, is_image: Callable[[str], bool], given: TableColumns) -> tuple[TaggedRows, TableColumns]:
    """Find the header and any columns that are not `given`, and read the rows."""
    place, top = _image_column(rows, is_image, given.images)
    header = rows.get(top, {})
    cells = {line: row.get(place, "") for line, row in rows.items() if line > top and row != header}
    body = {line: rows[line] for line, cell in cells.items() if split_suffix(cell)[1] or is_image(cell)}  # No totals.
    places = set(header).union(*body.values())
    margin = next(at for at in count(max([place, *header])) if at not in places)  # Notes lie past an empty column.
    image = _column(header, body.values(), place)
    others = [_column(header, body.values(), at) for at in sorted(places - {place}) if at < margin]
    path = [*[column for column in others if _holds_folders(column, image)][:1], image]
    taken = [_named(name, others) for name in given.tags] or _tag_columns(others, path)
    presence = [one for one in others if one.called(_PRESENCE) and not any(map(Column.holds_flags, taken))]
    tagged: TaggedRows = {line: (cell, []) for line, cell in cells.items()}
    for at, (line, tags) in enumerate(zip(body, read_tags(taken), strict=True)):
        absent = any(column.cells[at] and number(column.cells[at]) == 0 for column in presence)
        tagged[line] = "/".join(filter(None, (column.cells[at] for column in path))), None if absent else tags
    return tagged, TableColumns(*(tuple(column.title for column in part) for part in (path, taken + presence)))


def _column(header: dict[int, str], rows: Iterable[dict[int, str]], place: int) -> Column:
    return Column(header.get(place, f"column {place}"), [row.get(place, "") for row in rows])


def _named(name: str, columns: Collection[Column]) -> Column:
    alike = [column for column in columns if title_words(column.title) == title_words(name)]
    if len(found := [column for column in alike if column.title == name] or alike) != 1:
        raise InputError(f"'{name}' is not the title of one column. Choose from {', '.join(map(str, columns))}.")
    return found[0]


def _image_column(rows: Rows, is_image: Callable[[str], bool], given: Sequence[str]) -> tuple[int, int]:
    """The place of the images, and the line of the header or else 0. Row numbers may look like names of images."""
    columns = {}
    for place in sorted({place for row in rows.values() for place, cell in row.items() if is_image(cell)}):
        hits = {line: row for line, row in rows.items() if is_image(row.get(place, ""))}
        top = _header_line(rows, place, min(hits))
        columns[place, top] = _column(rows.get(top, {}), hits.values(), place)
    rank = max(map(_rank, columns.values()))
    best = [_named(name, columns.values()) for name in given] or [one for one in columns.values() if _rank(one) == rank]
    if len({tuple(re.split(r"[/\\]", cell)[-1] for cell in column.cells) for column in best}) > 1:
        raise InputError(f"{', '.join(map(str, best))} could each hold the images. Name one with --image-column.")
    return max(columns, key=lambda key: (columns[key] in best, sum(map(len, columns[key].cells))))


def _rank(column: Column) -> tuple[bool, bool, bool]:
    usual = column.called(_IMAGE)
    return any(split_suffix(cell)[1] for cell in column.cells), usual, usual and not column.called("id|index")


def _header_line(rows: Rows, place: int, first: int) -> int:
    """Of the rows above the `first` image, the last with a usual title in its place, or else with most words."""
    above = [(line, row) for line, row in rows.items() if line < first and not split_suffix(row.get(place, ""))[1]]
    rated = (
        (Column(row.get(place, ""), []).called(_IMAGE), [*map(number, row.values())].count(None), line)
        for line, row in above
    )
    return max(rated, default=(0,))[-1]


def _holds_folders(column: Column, image: Column) -> bool:
    folders = len(set(column.cells)) > 1 and not any(split_suffix(cell)[1] for cell in column.cells)
    return column.called(_FOLDER) and folders and not re.search(r"[/\\]", "".join(image.cells))


def _tag_columns(columns: list[Column], path: list[Column]) -> list[Column]:
    """Every column that is not known to be harmless. They must be all flags, or share a title as `tag 1`, `tag 2`."""
    columns = [one for one in columns if any(cell and not split_suffix(cell)[1] for cell in one.cells)]  # No files.
    columns = [one for one in columns if one not in path and not one.called(_BOOKKEEPING)]
    taken = [one for one in columns if not one.called(_CIRCUMSTANCE, _PRESENCE, _VERDICT, "count|column 1")]
    numbered = [one for one in taken if one.called(TAGS) and None not in map(number, one.cells)]
    taken = [one for one in taken if one not in numbered] if _has_names(taken) else taken
    taken = taken or [one for one in columns if one.called(TAGS)]
    if flags := all(map(Column.holds_flags, taken)):
        taken = [one for one in columns if one in taken or _is_the_vehicle(one, taken)]
    kinds = {one.title if one.called(r"column \d+") else title_words(one.title).rstrip("0123456789 ") for one in taken}
    listed = len(kinds) == 1 and (taken[0].called(TAGS) or None in map(number, taken[0].cells))
    tags = read_tags(taken) if flags or listed else []
    unclear = [one for one in columns if one not in taken and not (tags and _agrees(one, tags, flags))]
    if unclear or not tags:
        raise InputError(
            f"cannot tell which columns hold the tags. Candidates: {', '.join(map(str, taken + unclear)) or 'none'}. "
            "Name each with --tag-column, and the others are ignored. "
            f"The images seem to be in '{path[-1].title}'; if not, give --image-column."
        )
    return taken


def _has_names(columns: list[Column]) -> bool:
    return any(one.called(TAGS) and None in map(number, one.cells) for one in columns)


def _is_the_vehicle(column: Column, flags: list[Column]) -> bool:
    """`train` is a class, unless it holds most images of the other classes, as a split would."""
    rows = zip(column.cells, *(one.cells for one in flags), strict=True)
    beside = [number(cell) == 1 for cell, *others in rows if 1 in map(number, others)]
    return column.called("train") and column.holds_flags() and 2 * sum(beside) < len(beside)


def _agrees(column: Column, tags: list[Tags], flags: bool) -> bool:
    """Whether a column with a known title neither adds a class to a row, nor takes one away, nor casts doubt on it."""
    values = list(map(number, column.cells))
    if column.called("count"):
        return list(map(bool, values)) == list(map(bool, tags))
    if column.called(_PRESENCE) and not flags:
        return all(cell and number(cell) in (0, 1) for cell in compress(column.cells, tags))
    if column.called(_PRESENCE, _VERDICT):
        return all(value is None or value >= 1 for value in values)
    if column.called("column 1"):  # Row numbers.
        return None not in values and len(set(values)) == len(values)
    if column.called(TAGS):  # Class numbers beside their names.
        return len(set(zip(values, map(str, tags), strict=True))) == len(set(values)) == len(set(map(str, tags)))
    return not (flags and column.holds_flags())
