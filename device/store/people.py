"""People and their photos."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass

from sqlite_utils import Database

from device.faces.crop import Crop
from device.folder import DataFolder
from device.store import audit, revisions
from device.store.database import new_id, scrub, writing
from device.store.pictures import crop_columns


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    list: str
    alerts: bool
    photos: int


_SELECT = """
    SELECT people.id, people.name, lists.name, lists.alerts, (SELECT count(*) FROM photos WHERE person_id = people.id)
    FROM people JOIN lists ON lists.id = list_id
"""


def get(db: Database, person_id: str) -> Person | None:
    row = db.execute(f"{_SELECT} WHERE people.id = ?", [person_id]).fetchone()
    return Person(*row) if row else None


def everyone(db: Database) -> Iterator[Person]:
    return (Person(*row) for row in db.execute(f"{_SELECT} ORDER BY people.name COLLATE NOCASE"))


def add(db: Database, name: str, actor: str) -> str:
    person_id = new_id()
    with writing(db):
        db.execute(
            "INSERT INTO people (id, name, list_id, created, revision) VALUES (?, ?, 'watchlist', ?, ?)",
            [person_id, name, time.time(), revisions.advance(db)],
        )
        audit.record(db, actor, "add person", person_id)
    return person_id


def add_photo(db: Database, person_id: str, crop: Crop, digest: str) -> None:
    with writing(db):
        row = {"id": new_id(), "person_id": person_id, "digest": digest, "added": time.time()}
        db.table("photos").insert(row | crop_columns(crop))
        revisions.touch(db, person_id, faces_changed=True)


def erase(db: Database, folder: DataFolder, person_id: str, actor: str) -> None:
    """Remove everything held on a person but their id."""
    with folder.erased.open("a") as file:
        file.write(f"{person_id}\n")
        file.flush()
        os.fsync(file.fileno())
    with writing(db):
        db.execute("UPDATE hits SET runner_up_score = NULL WHERE runner_up_id = ?", [person_id])
        db.execute("DELETE FROM people WHERE id = ?", [person_id])
        db.execute("INSERT OR REPLACE INTO erased VALUES (?, ?)", [person_id, revisions.advance(db)])
        audit.record(db, actor, "erase person", person_id)
    scrub(db)
