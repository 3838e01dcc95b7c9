"""The sheets of a workbook, with each cell as the text that a CSV would hold.

A process of its own reads them: the library makes room for every cell up to the furthest, and aborts if it cannot.
"""

import io
import pickle
import resource
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from device.watchlist.csv_rows import TableRow
from device.watchlist.sheet_looks import Looks, looks_of
from models.errors import UserError

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_MEMORY = 2**30
EXACT = 1e15
"""A spreadsheet keeps 15 digits of a number."""


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    rows: list[TableRow]
    """Without the empty ones."""


def read_sheets(data: bytes, file: str) -> list[Sheet]:
    command = [sys.executable, "-c", f"import {__name__}; {__name__}.main()"]
    # Python looks for modules in its working folder first, so that must not be one that came with the photos.
    done = subprocess.run(command, input=data, capture_output=True, cwd=Path(__file__).parents[2])
    if done.returncode:
        raise UserError(f'{file} is damaged, or reaches too far down or across. Save its table as "CSV UTF-8".')
    found: list[Sheet] | str = pickle.loads(done.stdout)
    if isinstance(found, str):
        raise UserError(f"{file} {found}")
    return found


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    found: list[Sheet] | str
    try:
        found = _sheets(sys.stdin.buffer.read())
    except PasswordError:
        found = "has a password. Save a copy without one."
    except CalamineError:
        found = 'is damaged, or is no workbook. Open it, and save it as .xlsx or "CSV UTF-8".'
    pickle.dump(found, sys.stdout.buffer)


def _sheets(data: bytes) -> list[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    looks = looks_of(data)
    return [
        Sheet(one.name, one.visible != SheetVisibleEnum.Visible, _rows(book, one.name, looks[one.name]))
        for one in book.sheets_metadata
        if one.typ == SheetTypeEnum.WorkSheet
    ]


def _rows(book: CalamineWorkbook, name: str, looks: Looks) -> list[TableRow]:
    """A cell that is merged downwards speaks for each of its rows."""
    sheet = book.get_sheet_by_name(name)
    grid = sheet.to_python(skip_empty_area=False)
    for (number, column), error in looks.errors.items():
        grid[number][column] = error
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or looks.merged:
        for row in grid[top + 1 : bottom + 1]:
            row[column : column + 1] = grid[top][column : column + 1]
    rows = (TableRow(number + 1, list(map(_text, row)), number in looks.hidden) for number, row in enumerate(grid))
    return [row for row in rows if any(row.cells)]


def _text(cell: object) -> str:
    if isinstance(cell, date):
        return f"{cell:%Y-%m-%d}"
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return f"{cell:.15g}" if abs(cell) < EXACT else f"{cell:.5E}"
    return str(cell).strip()
