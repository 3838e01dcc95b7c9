"""Rows as they travel between boxes."""

from collections.abc import Iterable

from sqlite_utils import Database

from device.fleet.messages import Row
from device.store import revisions, text


def read(db: Database, table: str, column: str, value: str) -> list[Row]:
    return list(db.query(f"SELECT * FROM {table} WHERE {column} = ? ORDER BY rowid", [value]))


def put(db: Database, table: str, rows: Iterable[Row], **fixed: str | float | None) -> None:
    """Add or update each. Column names are the table's own, never the sender's, and `fixed` overrides values."""
    known = [name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])]
    for given in rows:
        row = given | fixed
        columns = [name for name in known if name in row]
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name != "id")
        conflict = f"ON CONFLICT (id) DO UPDATE SET {updates}" if "id" in known else ""
        statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) {conflict}"
        db.execute(statement, [row[name] for name in columns])


def put_person(db: Database, person_id: str, row: Row) -> None:
    """The revision and the search key are this box's own, since the sender may be of another release."""
    put(db, "people", [row], id=person_id, revision=revisions.advance(db), folded=text.folded(str(row["name"])))
