"""The rows of a CSV, TSV or xlsx file."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from tagbox.errors import InputError

MAX_TABLE_MEGABYTES = 100
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@\t\r'])")

type Rows = dict[int, dict[int, str]]
"""The filled cells, by line and then by column, both from 1."""


def read_rows(path: Path, is_image: Callable[[str], bool]) -> Rows:
    """The rows of the sheet, or by the separator, that names most images. Errors do not name the file."""
    try:
        if path.stat().st_size > MAX_TABLE_MEGABYTES * 1e6:
            raise InputError(f"it is over the limit of {MAX_TABLE_MEGABYTES} MB for a table of tags.")
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError("this kind of spreadsheet is not read. Save it as xlsx or CSV.")
        readings = _sheets(path, is_image) if path.suffix.lower() in (".xlsx", ".xlsm") else _separated(path)
        rows = max(readings, key=lambda rows: _fitness(rows, is_image), default={})
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8 text. Save it as 'CSV UTF-8' or xlsx.") from error
    except csv.Error as error:
        raise InputError(f"it is not a valid table: {error}. Look for a quotation mark left open.") from error
    for line, row in rows.items():
        if any(is_image(part) for cell in row.values() if "\n" in cell for part in re.split(r"[\n,;\t]", cell)[1:]):
            raise InputError(f"a quotation mark is left open, so several rows run into one that ends on line {line}.")
    return rows


def _fitness(rows: Rows, is_image: Callable[[str], bool]) -> tuple[int, int]:
    """A name without a suffix counts half, since `12,5` cut at its comma ends in the name of `5.jpg`."""
    named = (max((1 + ("." in cell) for cell in row.values() if is_image(cell)), default=0) for row in rows.values())
    return sum(named), sum(len(row) > 1 for row in rows.values())


def _separated(path: Path) -> Iterator[Rows]:
    text = path.read_text(encoding="utf-8-sig")
    for separator in [separator for separator in ",;\t|" if separator in text] or ",":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        yield _rows((reader.line_num, place, cell) for cells in reader for place, cell in enumerate(cells, 1))


def _sheets(path: Path, is_image: Callable[[str], bool]) -> Iterable[Rows]:
    import openpyxl

    content = io.BytesIO(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions that it would not save again.
            results, formulas = (openpyxl.load_workbook(content, data_only=only) for only in (True, False))
        stale = b'fullCalcOnLoad="1"' in zipfile.ZipFile(content).read("xl/workbook.xml")
    except Exception as error:  # A damaged workbook raises many types.
        raise InputError(f"it is not a valid xlsx workbook ({error}). Save it again.") from error
    sheets = {sheet.title: _rows(_cells(sheet, formulas[sheet.title], stale)) for sheet in results.worksheets}
    tables = {name: rows for name, rows in sheets.items() if any(_tags_a_file(row, is_image) for row in rows.values())}
    if len(set(map(repr, tables.values()))) > 1:
        raise InputError(f"it lists images on the sheets {', '.join(map(repr, tables))}. Put them all on one.")
    return sheets.values()


def _tags_a_file(row: dict[int, str], is_image: Callable[[str], bool]) -> bool:
    return len(row) > 1 and any(is_image(cell) for cell in row.values() if not cell.isdecimal())


def _cells(sheet: Any, formulas: Any, stale: bool) -> Iterator[tuple[int, int, str]]:
    """A program that writes a formula stores no result, or a `stale` 0. The question mark makes that value unsure."""
    spans = {at: (merged.min_row, merged.min_col) for merged in sheet.merged_cells.ranges for at in merged.left}
    for line, place in sorted(sheet._cells):  # `iter_rows` would make billions for one coloured cell in the far corner.
        cell = sheet.cell(*spans.get((line, place), (line, place)))
        blank = cell.data_type == "n" and (cell.value is None or (stale and cell.value == 0))
        if blank and formulas[cell.coordinate].data_type == "f":
            yield line, place, "formula without a stored result?"
        elif cell.value is not None:
            yield line, place, str(cell.value)


def _rows(cells: Iterable[tuple[int, int, str]]) -> Rows:
    rows: Rows = {}
    for line, place, cell in cells:
        if text := _FORMULA_GUARD.sub("", cell.strip()):
            rows.setdefault(line, {})[place] = text
    return rows
