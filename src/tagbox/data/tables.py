"""The rows of a CSV, TSV or xlsx file."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tagbox.errors import InputError

MAX_TABLE_MEGABYTES = 100
_NO_RESULT = "formula without a stored result?"
"""Stands for such a cell. The question mark makes it an unsure value."""
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r'])")


class Row(NamedTuple):
    """A row that is not empty, and its line in the file."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """The text in a column; rows may end early."""
        return self.cells[column] if column < len(self.cells) else ""

    def filled(self) -> int:
        """How many of its cells are not empty."""
        return sum(map(bool, self.cells))


def read_rows(path: Path, relevant: Callable[[str], bool]) -> list[Row]:
    """The rows of the sheet, or by the separator, that best gives `relevant` cells. Empty if none gives any."""
    try:
        if path.stat().st_size > MAX_TABLE_MEGABYTES * 1e6:
            raise InputError(f"{path} is over the limit of {MAX_TABLE_MEGABYTES} MB for a table of tags.")
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError(f"{path} is a kind of spreadsheet that is not read. Save it as xlsx or CSV.")
        readings = _sheets(path, relevant) if path.suffix.lower() in (".xlsx", ".xlsm") else _separated(path)
        rated = ((_fitness(rows, relevant), rows) for rows in readings)
        (count, _), rows = max(rated, key=lambda reading: reading[0], default=((0, 0), []))
    except OSError as error:
        raise InputError(f"Cannot read the table {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8' or xlsx.") from error
    except csv.Error as error:
        raise InputError(f"{path} is not a valid table: {error}. Look for a quotation mark left open.") from error
    for row in rows:
        if any("\n" in cell and any(map(relevant, re.split(r"[\n,;\t]", cell)[1:])) for cell in row.cells[1:]):
            raise InputError(
                f"{path}, line {row.line}: a quotation mark is left open, so later rows run into this one."
            )
    return rows if count else []


def _fitness(rows: list[Row], relevant: Callable[[str], bool]) -> tuple[int, int]:
    """The rows that name an image, then the rows of one width. A name without a suffix counts half.

    The wrong separator finds names too: `12,5` cut at its comma ends in the name of `5.jpg`.
    """
    named = sum(max((1 + ("." in cell) for cell in row.cells if relevant(cell)), default=0) for row in rows)
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return named, max(widths.values(), default=0)


def _separated(path: Path) -> Iterator[list[Row]]:
    text = path.read_text(encoding="utf-8-sig")
    for separator in [separator for separator in ",;\t|" if separator in text] or ",":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        yield _rows((reader.line_num, cells) for cells in reader)


def _sheets(path: Path, relevant: Callable[[str], bool]) -> Iterable[list[Row]]:
    import openpyxl

    content = io.BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it would not save again.
            results, formulas = (openpyxl.load_workbook(content, data_only=only).worksheets for only in (True, False))
        uncomputed = b'fullCalcOnLoad="1"' in zipfile.ZipFile(content).read("xl/workbook.xml")
    except Exception as error:  # A damaged workbook raises many types.
        raise InputError(f"{path} is not a valid xlsx workbook ({error}). Save it again.") from error
    sheets = {one.title: _sheet_rows(one, other, uncomputed) for one, other in zip(results, formulas, strict=True)}
    tables = {name: rows for name, rows in sheets.items() if any(_tags_a_file(row, relevant) for row in rows)}
    if len(set(map(repr, tables.values()))) > 1:
        raise InputError(f"{path} lists images on the sheets {', '.join(map(repr, tables))}. Put them all on one.")
    return sheets.values()


def _tags_a_file(row: Row, relevant: Callable[[str], bool]) -> bool:
    return row.filled() > 1 and any(relevant(cell) for cell in row.cells if not cell.isdecimal())


def _sheet_rows(sheet: Any, formulas: Any, uncomputed: bool) -> list[Row]:
    """Only filled cells are visited: `iter_rows` would make billions for one coloured cell in the far corner.

    A program that writes a formula stores no result, or 0 with a request to compute it. Empty text is a result.
    """
    lines: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for (line, column), cell in sheet._cells.items():
        blank = cell.data_type == "n" and (cell.value is None or (uncomputed and cell.value == 0))
        if blank and formulas.cell(line, column).data_type == "f":
            lines[line][column] = _NO_RESULT
        elif cell.value is not None:
            lines[line][column] = str(cell.value)
    for merged in sheet.merged_cells.ranges:
        for line in range(merged.min_row + 1, merged.max_row + 1):  # A cell that spans rows belongs to each.
            lines[line][merged.min_col] = lines[merged.min_row].get(merged.min_col, "")
    columns = sorted({column + step for cells in lines.values() for column in cells for step in (0, 1)})  # Keeps gaps.
    return _rows((line, [cells.get(column, "") for column in columns]) for line, cells in sorted(lines.items()))


def _rows(lines: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows = (Row(line, [_FORMULA_GUARD.sub("", cell.strip()) for cell in cells]) for line, cells in lines)
    return [row for row in rows if any(row.cells)]
