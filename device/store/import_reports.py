"""The reports of imports. Each is written as its import goes, so that one that is cut short still tells what it did."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from filelock import FileLock, Timeout
from sqlite_utils import Database

from device.base.folder import DataFolder
from device.base.spreadsheets import csv_lines
from device.store import audit, text
from device.store.database import has, lazily, new_id, path_of, writing

COLUMNS = ("result", "name", "source", "details")

LineKind = Literal["new", "changed", "kept", "erased", "refused", "warning", "unused"]


@dataclass(frozen=True)
class ReportLine:
    kind: LineKind
    name: str
    source: str
    """The file or row."""
    text: str
    person_id: str | None = None
    other_id: str | None = None
    """A second person whom the text names."""


@dataclass(frozen=True)
class StoredImport:
    id: str
    started: float
    source: str
    """Empty if it named someone who has been erased."""
    done: int
    total: int
    """Photos."""
    counts: dict[str, int]
    state: Literal["running", "finished", "cut short"]

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.state == "cut short":
            notes.append(
                f"This import was cut short after {self.done:,} of {self.total:,} photos. Those enrolled so far are "
                "kept. To finish it, import the same files again with the same list; that makes no doubles."
            )
        if erased := self.counts.get("erased"):
            notes.append(f"It left out erased people, whom no report names. Rows or folders: {erased:,}.")
        return notes

    def as_json(self) -> dict[str, Any]:
        started = datetime.fromtimestamp(self.started).astimezone().isoformat(timespec="seconds")
        return vars(self) | {"started": started, "notes": " ".join(self.notes)}


def lock(db: Database) -> FileLock:
    """Held while an import writes. It ends with its process, which is how a report knows that it was cut short."""
    return FileLock(DataFolder(path_of(db).parent).importing, mode=0o600)


def start(db: Database, source: str, total: int, actor: str) -> str:
    row = {"id": new_id(), "started": time.time(), "source": _storable(source), "total": total}
    with writing(db):
        db.execute("INSERT INTO imports (id, started, source, total) VALUES (:id, :started, :source, :total)", row)
        audit.record(db, actor, "import people")
    return str(row["id"])


def extend(db: Database, import_id: str, lines: Iterable[ReportLine], done: int, counts: Mapping[str, int]) -> None:
    """It keeps no line about someone who is erased, nor the name of an unused photo, which may be theirs."""
    with lazily(db), writing(db):
        update = "UPDATE imports SET done = ?, counts = ? WHERE id = ?"
        if not db.execute(update, [done, json.dumps(counts), import_id]).rowcount:
            return
        for line in (replace(one, source="") if one.kind == "unused" else one for one in lines):
            if line.kind != "erased" and all(has(db, "people", id) for id in (line.person_id, line.other_id) if id):
                row = [import_id, *vars(line).values(), None if line.person_id else text.folded(line.name)]
                db.execute("INSERT INTO import_lines VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [*map(_storable, row)])


def finish(db: Database, import_id: str) -> None:
    with writing(db):
        db.execute("UPDATE imports SET finished = 1 WHERE id = ?", [import_id])


def everything(db: Database) -> list[StoredImport]:
    """The newest first."""
    busy, found = _is_busy(db), list[StoredImport]()
    for row in db.query("SELECT * FROM imports ORDER BY rowid DESC"):
        row["state"] = "finished" if row.pop("finished") else "running" if busy and not found else "cut short"
        found.append(StoredImport(**row | {"counts": json.loads(row["counts"])}))
    return found


def get(db: Database, import_id: str) -> StoredImport | None:
    return next((one for one in everything(db) if one.id == import_id), None)


def lines(db: Database, import_id: str) -> list[ReportLine]:
    query = "SELECT kind, name, source, text, person_id, other_id FROM import_lines WHERE import_id = ? ORDER BY rowid"
    return [ReportLine(*row) for row in db.execute(query, [import_id])]


def as_csv(db: Database, stored: StoredImport, actor: str) -> Iterator[str]:
    audit.record(db, actor, "export import report")
    rows = [("note", "", "", note) for note in stored.notes]
    rows += [(one.kind, one.name, one.source, one.text) for one in lines(db, stored.id)]
    return csv_lines(COLUMNS, (dict(zip(COLUMNS, row, strict=True)) for row in rows))


def _storable(value: str | None) -> str | None:
    """A file's name may hold bytes that are no text."""
    return value and value.encode(errors="replace").decode()


def _is_busy(db: Database) -> bool:
    try:
        with lock(db).acquire(timeout=0.1):  # another reader may be asking too
            return False
    except Timeout:
        return True
