"""What the cells of a tag table say: a list of tags, or yes and no."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import yaml

from tagbox.data.columns import UNSURE, Column, number
from tagbox.errors import InputError

Tags = list[str] | str
"""The tags of a row, or else why it gives no answer."""


def read_tags(columns: Sequence[Column]) -> list[Tags]:
    """What the columns say of each row, taken together."""
    flags = list(filter(Column.holds_flags, columns))
    lists = [column for column in columns if column not in flags]
    parts = [read(group) for read, group in ((_flagged, flags), (_listed, lists)) if group]
    return [
        next((part for part in row if isinstance(part, str)), [tag for part in row for tag in part])
        for row in zip(*parts, strict=True)
    ]


def _flagged(columns: Sequence[Column]) -> Iterator[Tags]:
    """Where a column spells out its noes, an empty cell in it is no answer, so it cannot make an image background."""
    zeros = any(0 in map(number, column.cells) for column in columns)
    for _, title, cells in columns:
        if zeros and -1 in map(number, cells):
            raise InputError(f"of -1, 0 and 1 under '{title}', -1 or 0 may mean unsure. Write 0 for no, ? for unsure.")
        if odd := next((cell for cell in cells if number(cell) not in (1, 0, -1) and not UNSURE.fullmatch(cell)), None):
            raise InputError(f"'{odd}' is under '{title}', where 1 for yes, 0 for no or ? for unsure is expected.")
    spelled = {title for _, title, cells in columns if 0 in map(number, filter(None, cells))}
    for row in zip(*([(title, cell) for cell in cells] for _, title, cells in columns), strict=True):
        tags = [title for title, cell in row if number(cell) == 1]
        unsure = [f"has '{cell}' under '{title}'" for title, cell in row if number(cell) not in (1, 0, -1)]
        blank = not tags and any(not cell and title in spelled for title, cell in row)
        yield unsure[0] if unsure else "is not filled in; write 0 for each class that it lacks" if blank else tags


def _listed(columns: Sequence[Column]) -> Iterator[Tags]:
    cells = {cell for column in columns for cell in column.cells}
    distinct = {tag.casefold() for cell in cells for tag in _split(cell)}
    if len(distinct) == 2 and set(map(number, distinct)) in ({0, 1}, {-1, 1}) and "no" not in distinct:
        raise InputError(
            f"the tags {' and '.join(sorted(distinct))} could be two classes, or one class and background. "
            "Write class names, or make the class's name the column's title."
        )
    _check_bars(cells, columns[0].title)
    spaced = all(len(_split(cell)) < 2 for cell in cells) and _spaces_separate(distinct, columns[0].title)
    for row in zip(*(column.cells for column in columns), strict=True):
        tags = [tag for cell in row for tag in _split(cell)]
        if unsure := next(filter(UNSURE.fullmatch, tags), None):
            yield f"has '{unsure}' for a tag; give a class, or nothing for background"
        else:
            yield " ".join(tags).split() if spaced else tags


@lru_cache(4096)
def _split(cell: str) -> tuple[str, ...]:
    """YAML's brackets hold the lists of JSON, Python and SQL alike. Label Studio puts its list under `choices`."""
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        return tuple(tag for part in re.split(r"[,;|\n]", cell) if (tag := part.strip()))
    try:
        value = yaml.load(cell, yaml.BaseLoader)
    except yaml.YAMLError, RecursionError:
        value = None
    if isinstance(value, dict):
        value = value.get("choices", None if any(value.values()) else list(value))
    if not isinstance(value, list) or not all(isinstance(tag, str) for tag in value):
        raise InputError(f"the cell '{cell[:60]}' is not a plain list of tags. Write it as 'cat; dog'.")
    return tuple(filter(str.strip, value))


def _check_bars(cells: set[str], title: str) -> None:
    """Bars part a list, but also the levels of a photo manager's keywords, in which each word has one parent."""
    paths = sorted([part.strip() for part in item.split("|")] for cell in cells for item in re.split("[,;]", cell))
    parents = Counter(word for _, word in {link for path in paths for link in pairwise(["", *path])})
    nested = [path for path in paths if len(path) > 1 and all(path)]
    tree = all(parents[word] == 1 for path in nested for word in path) and not cells & {path[0] for path in nested}
    if nested and (tree or "hierarch" in title.casefold()):
        raise InputError(
            f"in '{'|'.join(nested[0])}', '{nested[0][0]}' could be a tag or only the parent of a keyword. "
            "Remove the parents, or part the tags with ;."
        )


def _spaces_separate(tags: set[str], title: str) -> bool:
    """`traffic light` is one tag. Words are tags if each also stands alone, and may be if phrases nest."""
    phrases = {tag: frozenset(tag.split()) for tag in sorted(tags) if " " in tag}
    if len(phrases) > 1 and tags.issuperset(" ".join(phrases).split()):
        return True
    uses = Counter(" ".join(tags).split())
    for phrase, parts in phrases.items() if not re.search("species|breed", title, re.IGNORECASE) else ():
        shorter = {" ".join(phrase.split()[:-1]), " ".join(phrase.split()[1:])} & phrases.keys()
        if shorter or (parts & tags and all(uses[word] > 1 or "_" in word for word in parts)):
            raise InputError(
                f"'{phrase}' could be one tag or several, parted by spaces. Join words with _, or part tags with ;."
            )
    return False
