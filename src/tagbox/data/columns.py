"""A column of a tag table, and what its title usually means."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tagbox.errors import InputError

UNSURE = re.compile(
    r"n/?a|nan|null|-|tbd|todo|maybe|un(known|sure|certain|clear|identified|labell?ed)|.*\?|#n/a|#[\w/]+!", re.I
)
IMAGE = r"(((image|img|photo|picture|source|file|frame|full|rel(ative)?)s? ?){1,2}|(?=.))(path|name|url|id|index)?s?"
FOLDER = r"(rel(ative)? ?)?path|(sub ?)?(folder|dir(ectory)?)( name)?"
LABEL = r"(image |object |finding )?(label|tag|class|categor)(s|es|y|ies)?( ?(names?|ids?))?"
TAGS = rf"({LABEL}|(hierarchical )?(species|keyword|subject|object|target|defect|breed|choice)s?( type)?)( ?\d+)?"
PRESENCE = r"confidence|(is )?presen(t|ce)"
VERDICT = r"(is )?(review|verifi|check|confirm|approv|labell?)ed|done|score|annotator|annotation id"
BOOKKEEPING = r"split|(sub)?set|k?fold|is ?(val(id)?|train|test)|difficult|truncated|occluded|delete flag"
CIRCUMSTANCE = (
    r"(.* )?(id|index|row|no|number|date|time|datetime|timestamp|year|width|height|size|weight|[xy] ?(min|max|\d)|url"
    r"|notes?|comments?|remarks?|description|source|camera|site|station|location|lat(itude)?|lon(gitude)?|folder|path"
    r"|by|at|author|photographer|licen[cs]e|image quality|margin|train|val(id)?|test)|unnamed.*"
)
_ANSWERS = dict.fromkeys(("true", "yes", "y", "x", "✓", "✔", "wahr", "vrai"), 1.0)
_ANSWERS |= dict.fromkeys(("", "-", "false", "no", "n", "falsch", "faux"), 0.0)


class Column(NamedTuple):
    """A column's place from 0, its title, and its cells in the rows that name an image."""

    place: int
    title: str
    cells: list[str]

    @property
    def name(self) -> str:
        return self.title or f"column {self.place + 1}"

    def called(self, *patterns: str) -> bool:
        return any(re.fullmatch(pattern, title_words(self.title)) for pattern in patterns)

    def holds_text(self) -> bool:
        return None in map(number, self.cells)

    def holds_flags(self) -> bool:
        """Whether it says yes or no to the class in its title. Under `label`, 0 and 1 are not that."""
        counts = {cell: count for cell, count in Counter(self.cells).items() if cell and not UNSURE.fullmatch(cell)}
        others = sum(count for cell, count in counts.items() if number(cell) not in (1, 0, -1))
        mostly = not others or (2 * others < sum(counts.values()) and not self.called(TAGS))
        return mostly and bool(self.title) and not self.called(LABEL)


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


def column_named(name: str, columns: Sequence[Column]) -> Column:
    """The column that the user means, in any case."""
    found = [column for column in columns if column.name == name]
    found = found or [column for column in columns if title_words(column.name) == title_words(name)]
    if len(found) != 1:
        raise InputError(f"'{name}' is not the title of one column that fits. Choose from {shown(columns)}.")
    return found[0]


def shown(columns: Sequence[Column]) -> str:
    """Columns for a message, each with a few of its values."""
    values = (", ".join([*dict.fromkeys(filter(None, column.cells))][:3])[:40] for column in columns)
    return ", ".join(f"'{column.name}' ({some})" for column, some in zip(columns, values, strict=True))
