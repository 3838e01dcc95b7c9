"""Reading around damage, so that a box goes on alerting. Temporary views take tables' names, on one connection.

Nothing in the file changes, and a write to such a name fails as it would on a full disk. A view may lack rows, so
nothing may be deleted, or told to another box, on its word.
"""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import suppress

from sqlite_utils import Database

from device.store.database import is_locked

WATCHING = ("people", "features", "lists", "cameras")
"""A row that is lost from one of these costs hits."""
NEEDED = ("meta", "erased", "outbox", "destinations", *WATCHING)
"""What alerting reads. They are small enough to go through at once."""

_INTACT = {"outbox": "json_valid(event)", "destinations": "json_valid(choices)"}
"""SQLite cannot tell when the last page of a long value has changed."""


def damaged_tables(db: Database) -> list[str]:
    """Of those that are NEEDED."""
    return [table for table in NEEDED if not _is_sound(db, table)]


def read_around(db: Database, writes: Collection[str] = ()) -> None:
    """Show what can be read of the NEEDED tables, and all others as empty, but for those that the caller `writes`."""
    db.execute("PRAGMA temp_store = MEMORY")  # no copy outside the data folder
    damaged = damaged_tables(db)
    for table in set(db.table_names()) - {*writes, "sqlite_sequence"}:
        if table not in NEEDED:
            rows = "SELECT {} WHERE 0".format(", ".join(f'NULL AS "{one.name}"' for one in db.table(table).columns))
        elif table in damaged:
            rows = _scan(table) if _can_scan(db, table) else _either_side(db, table)
        else:
            continue
        # Behind a limit SQLite may index the rows afresh, without which the gallery's join would take hours.
        db.execute(f"CREATE TEMP VIEW {table} AS {rows}{' LIMIT -1' if table == 'features' else ''}")


def _is_sound(db: Database, table: str) -> bool:
    try:
        if db.execute(f"PRAGMA main.integrity_check({table})").fetchall() != [("ok",)]:
            return False
        return not db.execute(f"SELECT 1 FROM main.{table} WHERE NOT {_INTACT.get(table, 1)}").fetchall()
    except (sqlite3.DatabaseError, UnicodeError) as error:
        return isinstance(error, sqlite3.Error) and is_locked(error)


def _scan(table: str, columns: str = "*") -> str:
    return f"SELECT {columns} FROM main.{table} NOT INDEXED WHERE {_INTACT.get(table, 1)}"


def _can_scan(db: Database, table: str) -> bool:
    with suppress(sqlite3.DatabaseError):
        for _ in db.execute(_scan(table)):
            pass
        return True
    return False


def _either_side(db: Database, table: str) -> str:
    """The rows up to the first bad page, and those after the last, which new rows join."""
    before, after = list(_readable(db, table, ">", "ASC")), list(_readable(db, table, "<", "DESC"))
    rows = f"{_scan(table)} AND rowid IN (SELECT value FROM json_each('{before}'))"
    return f"{rows} UNION ALL {_scan(table)} AND rowid >= {after[-1]}" if after else rows


def _readable(db: Database, table: str, beyond: str, order: str) -> Iterator[int]:
    """One query to a row, since a cursor reads ahead."""
    query = f"{_scan(table, 'rowid, *')} AND rowid {beyond} ? ORDER BY rowid {order} LIMIT 1"
    last = -(2**62) if order == "ASC" else 2**62
    seen = set()
    with suppress(sqlite3.DatabaseError):
        while (row := db.execute(query, [last]).fetchone()) and (last := row[0]) not in seen:
            seen.add(last)
            yield last
