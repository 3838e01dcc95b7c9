"""Erasing a person, so that no byte of theirs is left and nothing brings them back."""

import json
import os

from sqlite_utils import Database

from device.folder import DataFolder
from device.store import audit, revisions
from device.store.database import scrub, writing
from device.store.guard import check_editable

NOT_SCRUBBED = (
    "They are erased, but another program is reading the database, so their bytes are still in its files. "
    "Close it: the bytes go at the daemon's next sweep, or when the last program closes the database."
)


def erase(db: Database, folder: DataFolder, person_id: str, actor: str, *, from_leader: bool = False) -> bool:
    """Remove everything held on a person but their id. If it returns False, tell the user NOT_SCRUBBED.

    A fleet follower passes `from_leader`. Inside a transaction it returns False: call `scrub` after the commit.
    """
    with writing(db):
        if not from_leader:
            check_editable(db)
        _remember(folder, person_id)
        _delete(db, person_id, actor)
    return not db.conn.in_transaction and scrub(db)


def erased_ids(folder: DataFolder) -> set[str]:
    return set(folder.erased.read_text(errors="replace").split()) if folder.erased.exists() else set()


def reapply(db: Database, folder: DataFolder) -> int:
    """Erase again anyone whom an older copy of the database has brought back. Returns how many."""
    if not (ids := erased_ids(folder)):
        return 0
    query = "SELECT id FROM people WHERE id IN (SELECT value FROM json_each(?))"
    if back := db.execute(query, [json.dumps(list(ids))]).fetchall():
        with writing(db):
            for (person_id,) in back:
                _delete(db, person_id, "erasure list")
        if not db.conn.in_transaction:
            scrub(db)
    return len(back)


def _remember(folder: DataFolder, person_id: str) -> None:
    with os.fdopen(os.open(folder.erased, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
        file.write(f"{person_id}\n")
        file.flush()
        os.fsync(file.fileno())


def _delete(db: Database, person_id: str, actor: str) -> None:
    db.execute("UPDATE hits SET runner_up_score = NULL WHERE runner_up_id = ?", [person_id])
    db.execute("DELETE FROM people WHERE id = ?", [person_id])
    db.execute("INSERT OR REPLACE INTO erased VALUES (?, ?)", [person_id, revisions.advance(db)])
    audit.record(db, actor, "erase person", person_id)
