"""Which columns of a table hold the images and the tags. Any other must be one that cannot change what a row says."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tagbox.data import columns as titles
from tagbox.data.columns import Column, column_named, number, shown, title_words
from tagbox.data.suffixes import split_suffix
from tagbox.data.tables import Row
from tagbox.data.tag_cells import Tags, read_tags
from tagbox.errors import InputError


class TableColumns(NamedTuple):
    """The titles of a table's columns of images and of tags. One without a title is called `column 3`."""

    images: tuple[str, ...]
    tags: tuple[str, ...]


class TaggedRow(NamedTuple):
    """A line, the image that it names, and its tags. `absent` says that the image does not show them."""

    line: int
    image: str
    tags: Tags
    absent: bool = False


def tagged_rows(
    rows: list[Row], is_image: Callable[[str], bool], is_path: Callable[[str], bool], given: TableColumns
) -> tuple[list[TaggedRow], TableColumns]:
    """Find the header and any columns that are not `given`, and read the rows. Errors do not name the file."""
    header, place = _image_column(rows, is_image, given.images)
    below = [row for row in rows if row.line > header.line and row.cells != header.cells]
    # Totals and notes say nothing of what the columns hold.
    body = [row for row in below if split_suffix(cell := row.cell(place))[1] or is_image(cell)]
    width = max(len(row.cells) for row in (header, *body))
    others = [Column(at, header.cell(at), [row.cell(at) for row in body]) for at in range(width)]
    image = others.pop(place)
    taken = [column_named(name, others) for name in given.tags] or _tag_columns(others)
    taken += _run_on(taken, others)
    rest, tags = [column for column in others if column not in taken], read_tags(taken)
    path = [*[column for column in rest if _holds_folders(column, image, is_path)][:1], image]
    unclear = [one for one in rest if not (given.tags or one in path or _is_harmless(one, taken, tags, others))]
    if unclear or not taken:
        raise InputError(
            f"cannot tell which columns hold the tags. Candidates: {shown(taken + unclear or rest) or 'none'}. "
            "Name each with --tag-column, and the others are ignored. "
            f"The images seem to be in '{image.name}'; if not, give --image-column."
        )
    presence = [one for one in rest if one.called(titles.PRESENCE) and not any(map(Column.holds_flags, taken))]
    read = {}
    for at, row in enumerate(body):
        absent = any(column.cells[at] and number(column.cells[at]) == 0 for column in presence)
        read[row.line] = TaggedRow(row.line, "/".join(filter(None, (one.cells[at] for one in path))), tags[at], absent)
    names = (tuple(column.name for column in columns) for columns in (path, taken + presence))
    return [read.get(row.line) or TaggedRow(row.line, row.cell(place), []) for row in below], TableColumns(*names)


def _image_column(rows: list[Row], is_image: Callable[[str], bool], given: Sequence[str]) -> tuple[Row, int]:
    """The header, which may have no cells, and the place of the images. A row number may look like `1.jpg`."""
    headers, columns = {}, []
    for place in range(max(len(row.cells) for row in rows)):
        if hits := [row for row in rows if is_image(row.cell(place))]:
            headers[place] = _header([row for row in rows if row.line < hits[0].line], place, given)
            columns.append(Column(place, headers[place].cell(place), [row.cell(place) for row in hits]))
    top = max(map(_rank, columns))
    best = [column_named(name, columns) for name in given] or [column for column in columns if _rank(column) == top]
    best = [column for column in best if 2 * len(set(column.cells)) > max(len(set(one.cells)) for one in best)]
    if len({tuple(re.split(r"[/\\]", cell)[-1] for cell in column.cells) for column in best}) > 1:
        raise InputError(f"{shown(best)} could each hold the images. Name one with --image-column.")
    place = max(best, key=lambda column: sum(map(len, column.cells))).place
    return headers[place], place


def _rank(column: Column) -> tuple[bool, bool, bool]:
    usual = column.called(titles.IMAGE)
    return any(split_suffix(cell)[1] for cell in column.cells), usual, usual and not column.called("id|index")


def _header(above: list[Row], place: int, given: Sequence[str]) -> Row:
    """The last row that gives the column a usual title, or else the fullest."""
    above = [row for row in above if not split_suffix(row.cell(place))[1]]
    named = [row for row in above if Column(place, row.cell(place), []).called(titles.IMAGE, *map(title_words, given))]
    filled = [row for row in above if row.filled() > 1 or Column(0, "".join(row.cells), []).called(titles.TAGS)]
    return named[-1] if named else max(reversed(filled), key=Row.filled, default=Row(0, []))


def _tag_columns(columns: list[Column]) -> list[Column]:
    """Those with one usual title, as `tag 1` and `tag 2`; else those of yes and no; else the first of plain text."""
    if lists := [column for column in columns if column.called(titles.TAGS) and not column.holds_flags()]:
        lists = list(filter(Column.holds_text, lists)) or lists
        kinds = [title_words(column.title).rstrip("0123456789 ") for column in lists]
        return [column for column, kind in zip(lists, kinds, strict=True) if kind == kinds[0]]
    known = titles.BOOKKEEPING, titles.CIRCUMSTANCE, titles.PRESENCE, titles.VERDICT
    unknown = [column for column in columns if any(column.cells) and not column.called(*known)]
    if flags := list(filter(Column.holds_flags, unknown)):
        return sorted(flags + [column for column in columns if _is_the_vehicle(column, flags)])
    titled = any(column.title for column in columns)
    return [column for column in unknown if column.holds_text() or not titled][:1]


def _is_the_vehicle(column: Column, flags: list[Column]) -> bool:
    """`train` is a class, unless it holds most images of the other classes, as a split would."""
    if not (column.called("train") and column.holds_flags()):
        return False
    rows = zip(column.cells, *(one.cells for one in flags), strict=True)
    beside = [number(cell) == 1 for cell, *others in rows if 1 in map(number, others)]
    return 2 * sum(beside) < len(beside)


def _run_on(taken: list[Column], columns: list[Column]) -> list[Column]:
    """A list without quotation marks runs on into untitled columns, which then hold only tags seen elsewhere."""
    tags = {"", *(cell.casefold() for column in taken if not column.holds_flags() for cell in column.cells)}
    untitled = [one for one in columns if taken and one.place > max(taken).place and not one.title and any(one.cells)]
    return [column for column in untitled if tags.issuperset(map(str.casefold, column.cells))]


def _holds_folders(column: Column, image: Column, is_path: Callable[[str], bool]) -> bool:
    varied = len(set(column.cells)) > 1
    if varied and column.called(titles.FOLDER) and not any(split_suffix(cell)[1] for cell in column.cells):
        return not re.search(r"[/\\]", "".join(image.cells))
    joined = (f"{folder}/{file}" for folder, file in zip(column.cells, image.cells, strict=True) if folder)
    return 2 * sum(map(is_path, joined)) > len(image.cells)


def _is_harmless(column: Column, taken: list[Column], tags: list[Tags], table: list[Column]) -> bool:
    """Whether the column can neither add a class to a row, nor take one away, nor cast doubt on it."""
    cells, listed = column.cells, not any(map(Column.holds_flags, taken))
    if not taken or not any(cells) or column.called(titles.BOOKKEEPING) or cells in (one.cells for one in taken):
        return True
    if column.called(titles.PRESENCE) and listed:
        return all(cell and number(cell) in (0, 1) for cell, row in zip(cells, tags, strict=True) if row)
    if column.called(titles.PRESENCE, titles.VERDICT):
        return all(value is None or value >= 1 for value in map(number, cells))
    if column.called("count"):
        return [bool(number(cell)) for cell in cells] == list(map(bool, tags))
    if column.called(titles.TAGS):  # Class numbers beside their names.
        pairs = set(zip(cells, map(str, tags), strict=True))
        return not column.holds_text() and len(pairs) == len(set(cells)) == len(set(map(str, tags)))
    if column.called(titles.CIRCUMSTANCE):
        return listed or not column.holds_flags()
    if not column.title:  # Row numbers before the table, and notes past an empty column.
        gap = any(one.place == column.place - 1 and not one.title and not any(one.cells) for one in table)
        return gap or (column.place == 0 and not column.holds_text() and len(set(cells)) == len(cells))
    constant = len(set(cells)) == 1 and listed and taken[0].called(titles.TAGS)
    return constant or all(split_suffix(cell)[1] for cell in cells)
