"""People's photos. Only the face is kept, never the file that it came from."""

import time
from dataclasses import dataclass

from sqlite_utils import Database

from device.recognition.faces.crop import Crop
from device.store import COMMAND_LINE, audit, erasure, revisions
from device.store.database import new_id
from device.store.following import editing
from device.store.pictures import StoredCrop, crop_columns, crop_from
from models.errors import UserError


@dataclass(frozen=True)
class Photo:
    id: str
    person_id: str
    added: float
    digest: str


def of(db: Database, person_id: str) -> list[Photo]:
    query = "SELECT id, person_id, added, digest FROM photos WHERE person_id = ? ORDER BY added, id"
    return [Photo(*row) for row in db.execute(query, [person_id])]


def picture(db: Database, photo_id: str) -> bytes | None:
    """A JPEG."""
    row = db.execute("SELECT picture FROM photos WHERE id = ?", [photo_id]).fetchone()
    return row[0] if row else None


def crops(db: Database, person_id: str) -> list[StoredCrop]:
    return [
        crop_from(row) for row in db.query("SELECT * FROM photos WHERE person_id = ? ORDER BY added, id", [person_id])
    ]


def pictures(db: Database, person_id: str) -> set[bytes]:
    return {picture for (picture,) in db.execute("SELECT picture FROM photos WHERE person_id = ?", [person_id])}


def owners(db: Database, digest: str) -> list[str]:
    """The people who were enrolled from this file."""
    return [person_id for (person_id,) in db.execute("SELECT person_id FROM photos WHERE digest = ?", [digest])]


def former_owners(db: Database, digest: str) -> list[str]:
    """Those who had a photo from this file, until it was removed or they were erased."""
    return [id for (id,) in db.execute("SELECT person_id FROM former_photos WHERE digest = ?", [digest])]


def add(db: Database, person_id: str, crop: Crop, digest: str, actor: str = COMMAND_LINE) -> str:
    row = {"id": new_id(), "person_id": person_id, "digest": digest, "added": time.time()} | crop_columns(crop)
    with editing(db):
        db.execute(
            "INSERT INTO photos VALUES (:id, :person_id, :digest, :added, :landmarks, :confidence, :picture)", row
        )
        revisions.touch(db, person_id, faces_changed=True)
        audit.record(db, actor, "add photo", person_id)
    return str(row["id"])


def remove(db: Database, photo_id: str, actor: str) -> str:
    """Returns whose it was. Their features are gone until a gallery is next filled or refreshed."""
    with editing(db):
        if not (row := db.execute("SELECT person_id FROM photos WHERE id = ?", [photo_id]).fetchone()):
            raise UserError("There is no such photo. It may have just been removed.")
        person_id: str = row[0]
        if len(of(db, person_id)) == 1:
            raise UserError("That is their only photo, and without one they never match. Add another, or erase them.")
        db.execute("DELETE FROM photos WHERE id = ?", [photo_id])
        revisions.touch(db, person_id, faces_changed=True)
        audit.record(db, actor, "remove photo", person_id)
        erasure.note_deletion(db)
    erasure.finish(db, erasure.WAIT_SECONDS)
    return person_id
