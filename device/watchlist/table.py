"""A table of people, from a CSV or from a workbook's sheet."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from device.store.people import Details
from device.watchlist import columns, workbook
from device.watchlist.candidates import Candidate, PhotoSource
from device.watchlist.csv_rows import HEADER_WITHIN, TableRow, read_table
from device.watchlist.dates import is_blank, is_never, order_of, parse_date, swapped_in
from device.watchlist.enrolment_report import Caveat, Refusal
from models.errors import UserError

SUFFIXES = (".csv", ".tsv", *workbook.SUFFIXES, ".xlsb", ".numbers")

_FORMULA_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NULL|NUM|SPILL|CALC)!|NAME\?|#+)|Err:\d+")
_IS_HEADER: tuple[Callable[[list[str]], bool], ...] = (
    lambda cells: not columns.missing(cells),
    lambda cells: bool(columns.positions(cells)) and sum(map(bool, cells)) > 1,
    lambda cells: bool(columns.positions(cells)),
)
"""A whole header, or else the row that comes nearest, so as to say what it lacks."""


@dataclass(frozen=True)
class PeopleTable:
    label: str
    header: list[str]
    rows: list[TableRow]
    """Those below the header that hold anything."""
    hidden: bool = False
    in_workbook: bool = False
    blind: bool = False
    """Its hidden rows and failed formulas cannot be told from the rest."""

    @property
    def flaw(self) -> str:
        """Why nobody can be read from it, as a clause to follow its label. Empty if they can."""
        if self.hidden:
            return "is hidden; show it to import it"
        if not self.header:
            return "has no header with the columns name and photo; add one"
        if missing := " or ".join(columns.missing(self.header)):
            headings = ", ".join(filter(None, self.header))[:200]
            return f"has no {missing} column among its headings ({headings}); rename or add one"
        return ""


def tables_in(data: bytes, file: str) -> list[PeopleTable]:
    """One for a CSV, and one for each sheet that holds anything."""
    if file.lower().endswith((".xlsb", ".numbers")):
        raise UserError(f'{file} is a kind of workbook that cannot be read. Save it as .xlsx or "CSV UTF-8".')
    if file.lower().endswith(workbook.SUFFIXES):
        sheets = [sheet for sheet in workbook.read_sheets(data, file) if sheet.rows]
        tables = (_sheet(f"{file} sheet {one.name}" if sheets[1:] else file, one) for one in sheets)
        return [replace(table, blind=file.lower().endswith(".xls")) for table in tables]
    for is_header in _IS_HEADER:
        if found := read_table(data, file, is_header):
            return [PeopleTable(file, found[0].cells, [row for row in found[1] if any(row.cells)])]
    return [PeopleTable(file, [], [])]


def _sheet(label: str, sheet: workbook.Sheet) -> PeopleTable:
    for is_header in _IS_HEADER:
        for number, row in enumerate(sheet.rows[:HEADER_WITHIN]):
            if is_header(row.cells):
                return PeopleTable(label, row.cells, sheet.rows[number + 1 :], sheet.hidden, in_workbook=True)
    return PeopleTable(label, [], [], sheet.hidden)


def from_table(
    table: PeopleTable, reader: Callable[[str], Callable[[], bytes]]
) -> Iterator[Candidate | Refusal | Caveat]:
    """`reader` finds the file that a photo cell names. Rows with one external id are one person."""
    columns.check_single(table.header, table.label)
    rows = [row for row in table.rows if row.cells != table.header]
    positions = _positions(table.header, rows)
    if unread := [cell for number, cell in enumerate(table.header) if cell and number not in positions.values()]:
        text = f"ignoring the columns {', '.join(unread)}; those read are {', '.join(columns.COLUMNS)}"
        yield Caveat(table.label, "details", text)
    if table.blind:
        text = "hidden rows of an .xls are read like any other, and failed formulas as blanks; an .xlsx tells of both"
        yield Caveat(table.label, "details", text)
    records = [_record(row, positions) for row in rows]
    dates = [cells["expires"] for cells in records]
    order, swapped = order_of(dates), swapped_in(dates) if table.in_workbook else set()
    people: dict[object, tuple[Candidate, list[PhotoSource]]] = {}
    for row, cells in zip(rows, records, strict=True):
        name = columns.full_name(cells)
        label = f"{table.label} line {row.line} ({', '.join(filter(None, (name[:80], cells['photo'][-120:])))})"
        read = reader(cells["photo"])
        try:
            _check(row, len(table.header), cells | {"name": name}, swapped)
            expires = parse_date(cells["expires"], order)
        except UserError as error:
            yield Refusal.of(label, error, name)
            continue
        list_name, external_id = ("" if is_blank(cells[key]) else cells[key] for key in ("list", "external_id"))
        details = Details(list_name, external_id or None, cells["reason"], cells["notes"], expires)
        part = cells["name"] if cells["name"] != name else ""
        candidate = Candidate(label, name, [], details, endless=is_never(cells["expires"]), name_cell=part)
        key = (name, details, candidate.endless) if details.external_id else row.line
        people.setdefault(key, (candidate, []))[1].append(PhotoSource(label, read))
    yield from (replace(candidate, offers=offers) for candidate, offers in people.values())


def _positions(header: list[str], rows: list[TableRow]) -> dict[str, int]:
    """A bare "ID" that only counts the rows is nobody's key: the next table's would be the same."""
    positions = columns.positions(header)
    if (at := positions.get("external_id")) is not None and columns.heading_key(header[at]) == "id":
        ids = [cell for row in rows for cell in row.cells[at : at + 1] if cell.isdecimal()]
        if ids and ids == [str(number + 1) for number in range(len(ids))]:
            del positions["external_id"]
    return positions


def _record(row: TableRow, positions: dict[str, int]) -> dict[str, str]:
    return defaultdict(str, {column: row.cells[at] for column, at in positions.items() if at < len(row.cells)})


def _check(row: TableRow, width: int, cells: dict[str, str], swapped: set[str]) -> None:
    if row.hidden:
        raise UserError("The row is hidden or filtered out. Show it to import it, or delete it.")
    if any(row.cells[width:]):
        raise UserError("It has more cells than the header. Put quotes round a cell that holds the separator.")
    if failed := next(filter(_FORMULA_ERROR.fullmatch, cells.values()), None):
        raise UserError(f"A cell shows {failed} in place of its value. Put it right in the spreadsheet.")
    for needed in ("name", "photo"):
        if not cells[needed]:
            raise UserError(f"The {needed} is missing. Fill it in.")
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", external_id := cells["external_id"]):
        raise UserError(f"A spreadsheet has rounded the external id to {external_id}. Format its column as text.")
    if cells["expires"] in swapped:
        raise UserError(
            f"The spreadsheet may have swapped day and month in {cells['expires']}, as it left other dates as text. "
            "Check the column's dates, and write them all as YYYY-MM-DD."
        )
