"""A table that puts people in groups: a column of people, and a column for each way to group them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from device.watchlist.csv_rows import TableRow, read_table
from evaluation.formats.lines import person_key
from models.errors import UserError

Groupings = dict[str, dict[str, str]]
"""For each column, the group of each person who has one there."""

_PERSON = ("person", "folder", "subject", "name", "fullname")
"""Headings of the column of people. The first that a table has counts."""


def read_groups(path: Path, people: Mapping[str, str]) -> Groupings:
    """`people` has the folders' names by their `person_key`, and so has the result. The table must name just those."""
    if not (table := read_table(path.read_bytes(), str(path), _is_header)):
        raise UserError(
            f"{path} has no header with a person column and a column of groups, such as person,age. Add one."
        )
    header, rows = table
    who, columns = _columns(header, path)
    groupings: Groupings = {column: {} for column in columns}
    spellings: dict[tuple[str, str], str] = {}
    first: dict[str, tuple[int, list[str]]] = {}
    for row in rows:
        if not any(row.cells) or row.cells == header.cells:
            continue
        where, cells = f"{path}, line {row.line}", row.cells + [""] * len(header.cells)
        if any(row.cells[len(header.cells) :]):
            raise UserError(f"{where}: there are more cells than headings. Quote any that holds the separator.")
        if (person := person_key(cells[who])) not in people:
            raise UserError(f"{where}: {_unknown(cells[who], people)}.")
        keys = [person_key(cells[number]) for number in columns.values()]
        if (earlier := first.setdefault(person, (row.line, keys)))[1] != keys:
            raise UserError(f"{where}: {cells[who]!r} has other groups in line {earlier[0]}. Remove one of the rows.")
        for (column, number), key in zip(columns.items(), keys, strict=True):
            if key:
                groupings[column][person] = spellings.setdefault((column, key), cells[number])
    if missing := [name for person, name in people.items() if person not in first]:
        others = f" and {len(missing) - 1:,} more of the folder's people" if missing[1:] else ""
        raise UserError(f"{path} has no row for {missing[0]!r}{others}. Add one each; a group may be left blank.")
    return groupings


def _is_header(cells: Sequence[str]) -> bool:
    keys = [key for cell in cells if (key := _key(cell))]
    return len(keys) > 1 and any(key in _PERSON for key in keys)


def _columns(header: TableRow, path: Path) -> tuple[int, dict[str, int]]:
    """Where the people are, and where each grouping is."""
    keys = [_key(cell) for cell in header.cells]
    headings = [person_key(cell) for cell in header.cells]
    if repeated := [cell for cell in header.cells if cell and headings.count(person_key(cell)) > 1]:
        raise UserError(f"{path} has two {repeated[0]!r} columns. Remove or rename one.")
    who = next(keys.index(key) for key in _PERSON if key in keys)
    return who, {cell: number for number, cell in enumerate(header.cells) if cell and number != who}


def _unknown(name: str, people: Mapping[str, str]) -> str:
    if not name:
        return "the person is missing. Fill it in"
    if padded := [folder for folder in people.values() if folder.lstrip("0") == name]:
        return f"a spreadsheet seems to have made {name!r} of {padded[0]!r}. Format the column as text"
    return f"there is no folder of photos for {name[:80]!r}. Correct the name, or remove the row"


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()
