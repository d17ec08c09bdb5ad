"""Which columns of a table hold the images and the tags, and what their cells say."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from tagbox.data.names import split_suffix
from tagbox.data.tables import Row
from tagbox.data.tags import words
from tagbox.errors import InputError

_IMAGE = re.compile(r"((image|img|photo|picture|file|frame|full|rel(ative)?)s? ?){0,2}(path|name|id|index|url)?s?")
_LABEL = re.compile(r"(?:image |object )?(label|tag|class|categor)(?:s|es|y|ies|\(s\))?(?: ?names?)?(?: ?\d+)?")
_LESSER_LABEL = re.compile(
    r"(species|keywords?|objects?|targets?|defects?|type|breed|(finding |defect )(labels?|type))"
)
_NOT_A_CLASS = re.compile(
    r"|#|id|index|row|no\.?|unnamed.*|split|(sub)?set|fold|is ?val(id)?|is ?train|train|val|test|width|height|score"
    r"|difficult|truncated|occluded|reviewed|verified|checked|notes?|comments?|date|source|size"
)
_FLAG_WORDS = dict.fromkeys(("true", "yes", "y", "x", "✓", "✔", "wahr", "vrai"), 1.0)
_FLAG_WORDS |= dict.fromkeys(("", "-", "false", "no", "n", "falsch", "faux"), 0.0)
_FLAGS = (1, 0, -1)
_NUMBER = re.compile(r"[-+]?[\d.,]*")

TaggedRow = tuple[Row, str, list[str] | None]
"""A row, the image that it names and its tags. None if they were not filled in."""


def tagged_rows(rows: list[Row], is_image: Callable[[str], bool]) -> list[TaggedRow]:
    """Find the header and the columns, and read the rows below. Errors do not name the file."""
    header, image_column = _find_header(rows, is_image)
    below = [row for row in rows if header is None or (row.line > header.line and row.cells != header.cells)]
    # Totals and notes say nothing of what the columns hold.
    body = [row for row in below if split_suffix(cell := row.cell(image_column))[1] or is_image(cell)]
    titles = header.cells if header else [""] * max(len(row.cells) for row in rows)
    values = {column: [row.cell(column) for row in body] for column in range(len(titles)) if column != image_column}
    labels = _label_columns(titles, values)
    tags: Sequence[list[str] | None]
    if not labels and header and (flags := _flag_columns(titles, values)):
        tags = _flagged(body, flags, titles)
    else:
        labels = labels or [_only_column(titles, values, header is not None)]
        tags = listed = _split_at_spaces([_listed(row, labels, titles) for row in body])
        _check_not_binary(listed)
    by_line = {row.line: found for row, found in zip(body, tags, strict=True)}
    return [(row, row.cell(image_column), by_line.get(row.line, [])) for row in below]


def _find_header(rows: list[Row], is_image: Callable[[str], bool]) -> tuple[Row | None, int]:
    """The header, if any, and the column of images. A row number may look like an image called `1.jpg`."""
    hits: defaultdict[int, list[Row]] = defaultdict(list)
    for row in rows:
        for column in (column for column, cell in enumerate(row.cells) if is_image(cell)):
            hits[column].append(row)
    ranked = []
    for column, found in hits.items():
        above = [row for row in rows if row.line < found[0].line and not split_suffix(row.cell(column))[1]]
        named = [row for row in above if row.cell(column) and _IMAGE.fullmatch(words(row.cell(column)))]
        header = named[-1] if named else max(reversed(above), key=_filled, default=None)
        header = header if header and (named or _filled(header) > 1 or _has_label(header)) else None
        cells = [row.cell(column) for row in found]
        with_suffix, with_folder = sum(bool(split_suffix(cell)[1]) for cell in cells), re.search(r"[/\\]", cells[0])
        vague = not named or words(named[-1].cell(column)) in ("id", "index")
        ranked.append(((with_suffix, not vague, bool(named), len(set(cells)), bool(with_folder)), header, column))
    return max(ranked, key=lambda option: option[0])[1:]


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _has_label(row: Row) -> bool:
    return any(_LABEL.fullmatch(words(cell)) for cell in row.cells)


def _label_columns(titles: Sequence[str], values: dict[int, list[str]]) -> list[int]:
    """The columns with a usual title. `tag 1` and `tag 2` go together; names win over numbers."""
    kinds: defaultdict[str, list[int]] = defaultdict(list)
    for column in values:
        if match := _LABEL.fullmatch(words(titles[column])):
            kinds[match[1]].append(column)
    texts = {column for column in values if not all(map(_NUMBER.fullmatch, values[column]))}
    if not texts and any(len(columns) > 1 for columns in kinds.values()) and _flag_columns(titles, values):
        return []  # `class 1`, `class 2`... each with 0 or 1.
    options = [named for columns in kinds.values() if (named := [column for column in columns if column in texts])]
    options = options or list(kinds.values())
    if len({tuple(values[columns[0]]) for columns in options}) > 1:
        first, second = (titles[columns[0]] for columns in options[:2])
        raise InputError(f"both '{first}' and '{second}' could hold the tags. Remove or rename one.")
    return options[0] if options else []


def _flag_columns(titles: Sequence[str], values: dict[int, list[str]]) -> list[int]:
    """The columns for the class in their title: those that mostly say yes or no, and those that look like counts."""
    columns = []
    for column, cells in values.items():
        numbers = [_number(cell) for cell in cells if cell]
        counts = None not in numbers and numbers.count(0) > 1
        if counts or 2 * sum(number in _FLAGS for number in numbers) > len(numbers):
            columns.append(column)
    return [column for column in columns if not _NOT_A_CLASS.fullmatch(words(titles[column]))]


def _flagged(body: list[Row], columns: list[int], titles: Sequence[str]) -> list[list[str] | None]:
    """Where a column spells out its noes, an empty cell in it is no answer, so it cannot make an image background."""
    spelled = [column for column in columns if any(row.cell(column) and _number(row.cell(column)) != 1 for row in body)]
    tags = [[titles[column] for column in columns if _flag(row, column, titles[column])] for row in body]
    return [found if found or all(map(row.cell, spelled)) else None for row, found in zip(body, tags, strict=True)]


def _flag(row: Row, column: int, title: str) -> bool:
    if (number := _number(row.cell(column))) not in _FLAGS:
        raise InputError(f"line {row.line} has '{row.cell(column)}' under '{title}', where 0 or 1 is expected.")
    return number == 1


def _number(cell: str) -> float | None:
    try:
        return _FLAG_WORDS[word] if (word := cell.casefold()) in _FLAG_WORDS else float(cell.replace(",", "."))
    except ValueError:
        return None


def _only_column(titles: Sequence[str], values: dict[int, list[str]], titled: bool) -> int:
    """Without a usual title, the tags are in the one column that can hold them."""
    options = [column for column, cells in values.items() if any(cells)]
    options = [column for column in options if not (titled and _NOT_A_CLASS.fullmatch(words(titles[column])))]
    options = [column for column in options if _LESSER_LABEL.fullmatch(words(titles[column]))] or options
    if len(options) != 1:
        among = f" among {', '.join(map(repr, filter(None, titles)))}" if titled else ", and there is no header"
        raise InputError(f"cannot tell which column holds the tags{among}. Give that column the title 'label'.")
    return options[0]


def _listed(row: Row, columns: list[int], titles: Sequence[str]) -> list[str]:
    """The tags in a row. An unquoted list in the last column runs on as far as an empty cell; past that are notes."""
    width = max((column + 1 for column, title in enumerate(titles) if title), default=len(titles))
    overflow = list(filter(None, row.cells[len(titles) :]))
    if overflow and columns[-1] != width - 1:
        raise InputError(f"line {row.line} has more cells than the header. Put a list of tags in quotation marks.")
    run_on = list(takewhile(bool, row.cells[width - 1 :]))[1:] if columns[-1] == width - 1 else []
    text = ",".join([*map(row.cell, columns), *run_on]).strip(",")
    if text[:1] + text[-1:] in ("[]", "{}"):
        return [tag for part in text[1:-1].split(",") if (tag := part.strip(" '\""))]
    return [tag for part in re.split(r"[,;|\n]", text) if (tag := part.strip())]


def _split_at_spaces(tags: list[list[str]]) -> list[list[str]]:
    """`traffic light` is one tag. Spaces separate only if every word of every such cell is also a tag by itself."""
    distinct = {tag.casefold() for row in tags for tag in row}
    phrases = sorted(tag for tag in distinct if " " in tag)
    if not phrases or any(len(row) > 1 for row in tags) or not distinct.issuperset(" ".join(phrases).split()):
        return tags
    if len(phrases) == 1:
        raise InputError(f"'{phrases[0]}' could be one tag or several. Join its words with _, or part them with ;.")
    return [" ".join(row).split() for row in tags]


def _check_not_binary(tags: list[list[str]]) -> None:
    distinct = {tag.casefold() for row in tags for tag in row}
    if distinct in ({"0", "1"}, {"0.0", "1.0"}, {"-1", "1"}, {"true", "false"}):
        raise InputError(
            f"the tags {' and '.join(sorted(distinct))} could be two classes, or one class and background. "
            "Write class names, or make the class's name the column's title."
        )
