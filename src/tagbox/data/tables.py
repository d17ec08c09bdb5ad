"""The rows of a CSV, TSV or xlsx file."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tagbox.errors import InputError

MAX_TABLE_MEGABYTES = 100
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r'])")


class Row(NamedTuple):
    """A row that is not empty, and its line in the file."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """The text in a column; rows may end early."""
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(path: Path, relevant: Callable[[str], bool]) -> list[Row]:
    """The rows of the sheet, or by the separator, that gives the most `relevant` cells. Empty if none gives any."""
    try:
        if path.stat().st_size > MAX_TABLE_MEGABYTES * 1e6:
            raise InputError(f"{path} is over the limit of {MAX_TABLE_MEGABYTES} MB for a table of tags.")
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError(f"{path} is a kind of spreadsheet that is not read. Save it as xlsx or CSV.")
        readings = _sheets(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _separated(path)
        counted = ((sum(relevant(cell) for row in rows for cell in row.cells), rows) for rows in readings)
        count, rows = max(counted, key=lambda reading: reading[0], default=(0, []))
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


def _separated(path: Path) -> Iterator[list[Row]]:
    text = path.read_text(encoding="utf-8-sig")
    for separator in [separator for separator in ",;\t|" if separator in text] or ",":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        yield _rows((reader.line_num, cells) for cells in reader)


def _sheets(path: Path) -> Iterator[list[Row]]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it would not save again.
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except OSError:
        raise
    except Exception as error:  # A damaged workbook raises many types.
        raise InputError(f"{path} is not a valid xlsx workbook ({error}). Save it again.") from error
    for sheet in book.worksheets:
        grid = [list(row) for row in sheet.iter_rows(min_row=1, min_col=1, values_only=True)]
        for merged in sheet.merged_cells.ranges:
            for row in grid[merged.min_row : merged.max_row]:  # A cell that spans rows belongs to each.
                row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
        yield _rows((line, ["" if cell is None else str(cell) for cell in row]) for line, row in enumerate(grid, 1))


def _rows(lines: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows = (Row(line, [_FORMULA_GUARD.sub("", cell.strip()) for cell in cells]) for line, cells in lines)
    return [row for row in rows if any(row.cells)]
