"""A column of a tag table, and the tags that its cells give."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import yaml

from tagbox.errors import InputError

_LABEL = r"(image |object |finding )?(label|tag|class|categor)(s|es|y|ies)?( ?(names?|ids?))?|column \d+"
TAGS = rf"({_LABEL}|(hierarchical )?(species|keyword|subject|object|target|defect|breed|choice)s?( type)?)( ?\d+)?"
_UNSURE = re.compile(
    r"n/?a|nan|null|-|tbd|todo|maybe|un(known|sure|certain|clear|identified|labell?ed)|.*\?|#n/a|#[\w/]+!", re.I
)
_ANSWERS = dict.fromkeys(("true", "yes", "y", "x", "✓", "✔", "wahr", "vrai"), 1.0)
_ANSWERS |= dict.fromkeys(("", "-", "false", "no", "n", "falsch", "faux"), 0.0)

type Tags = list[str] | str
"""The tags of a row, or else why it gives no answer."""


class Column(NamedTuple):
    """A title, such as `column 3` where there is none, and the cells of the rows that name an image."""

    title: str
    cells: list[str]

    def __str__(self) -> str:
        return f"'{self.title}' ({', '.join([*dict.fromkeys(filter(None, self.cells))][:3])[:40]})"

    def called(self, *patterns: str) -> bool:
        return any(re.fullmatch(pattern, title_words(self.title)) for pattern in patterns)

    def holds_flags(self) -> bool:
        """Whether it says yes or no to the class in its title. Under `label`, 0 and 1 are not that."""
        fits = [number(cell) in (1, 0, -1) for cell in self.cells if cell and not _UNSURE.fullmatch(cell)]
        return not self.called(_LABEL) and (all(fits) or (2 * sum(fits) > len(fits) and not self.called(TAGS)))


def title_words(title: str) -> str:
    """`ImageID` and `image_id` are `image id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title.replace("(s)", "")))).casefold()


@lru_cache(4096)
def number(cell: str) -> float | None:
    """Yes is 1, and no or nothing is 0. None for any other text."""
    try:
        return _ANSWERS[word] if (word := cell.casefold()) in _ANSWERS else float(cell.replace(",", "."))
    except ValueError:
        return None


def read_tags(columns: Sequence[Column]) -> list[Tags]:
    """What the columns say of each row, taken together."""
    flags = list(filter(Column.holds_flags, columns))
    parts = [_listed(column) for column in columns if column not in flags] + ([_flagged(flags)] if flags else [])
    return [
        next((part for part in row if isinstance(part, str)), [tag for part in row for tag in part])
        for row in zip(*parts, strict=True)
    ]


def _flagged(columns: Sequence[Column]) -> Iterator[Tags]:
    """Where a column spells out its noes, an empty cell in it is no answer, so it cannot make an image background."""
    zeros = any(0 in map(number, column.cells) for column in columns)
    for title, cells in columns:
        if zeros and -1 in map(number, cells):
            raise InputError(f"of -1, 0 and 1 under '{title}', -1 or 0 may mean unsure. Write 0 for no, ? for unsure.")
        if odd := [cell for cell in cells if number(cell) not in (1, 0, -1) and not _UNSURE.fullmatch(cell)]:
            raise InputError(f"'{odd[0]}' is under '{title}', where 1 for yes, 0 for no or ? for unsure is expected.")
    spelled = {title for title, cells in columns if 0 in map(number, filter(None, cells))}
    for row in zip(*([(title, cell) for cell in cells] for title, cells in columns), strict=True):
        tags = [title for title, cell in row if number(cell) == 1]
        unsure = [f"has '{cell}' under '{title}'" for title, cell in row if number(cell) not in (1, 0, -1)]
        blank = not tags and any(not cell and title in spelled for title, cell in row)
        yield unsure[0] if unsure else "is not filled in; write 0 for each class that it lacks" if blank else tags


def _listed(column: Column) -> Iterator[Tags]:
    words, cells = {word for cell in column.cells for word in cell.split()}, column.cells
    if words <= set(cells) and len(set(cells) - words - {""}) > 1:  # Each word is also a tag on its own.
        cells = [";".join(cell.split()) for cell in cells]
    _check_one_reading(column, set(cells))
    for tags in map(_split, cells):
        unsure = next(filter(_UNSURE.fullmatch, tags), None)
        yield f"has '{unsure}' for a tag; give a class, or nothing for background" if unsure else tags


@lru_cache(4096)
def _split(cell: str) -> list[str]:
    """YAML's brackets hold the lists of JSON, Python and SQL alike. Label Studio puts its list under `choices`."""
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        return [tag for part in re.split(r"[,;|\n]", cell) if (tag := part.strip())]
    with suppress(yaml.YAMLError, RecursionError):
        value = yaml.load(cell, yaml.BaseLoader)
        if isinstance(value, dict):
            value = value.get("choices", None if any(value.values()) else list(value))
        if isinstance(value, list) and all(isinstance(tag, str) for tag in value):
            return list(filter(str.strip, value))
    raise InputError(f"the cell '{cell[:60]}' is not a plain list of tags. Write it as 'cat; dog'.")


def _check_one_reading(column: Column, cells: set[str]) -> None:
    """Bars may part a keyword from its parents, if neither stands alone. Spaces may part tags, if phrases nest."""
    tags = {tag.casefold() for cell in cells for tag in _split(cell)}
    if len(tags) == 2 and set(map(number, tags)) in ({0, 1}, {-1, 1}) and "no" not in tags:
        raise InputError(f"{column} could be two classes, or one class and background. Make the class its title.")
    paths = sorted(_split(cell) for cell in cells if re.search(r"\w ?\| ?\w", cell))
    if paths and (column.called("hierarchical.*") or all(map(cells.isdisjoint, paths))):
        raise InputError(f"'{paths[0][0]}' could be a tag or only the parent of a keyword. Remove it, or use ; for |.")
    phrases, uses = {tag for tag in tags if " " in tag}, Counter(" ".join(tags).split())
    if column.called(".*(species|breed).*") or any(len(_split(cell)) > 1 for cell in cells):
        return
    for phrase, words in sorted((phrase, phrase.split()) for phrase in phrases):
        nested = phrases & {" ".join(words[1:]), " ".join(words[:-1])}
        if nested or (tags.intersection(words) and all(uses[word] > 1 or "_" in word for word in words)):
            raise InputError(f"'{phrase}' could be one tag or several, parted by spaces. Write _ or ; for them.")
