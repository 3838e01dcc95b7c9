"""Every change to the watchlist gets the next revision, so that a reader can ask what changed since its own."""

from sqlite_utils import Database

from device.store.database import meta


def current(db: Database) -> int:
    return int(meta(db, "revision"))


def advance(db: Database) -> int:
    db.execute("UPDATE meta SET value = value + 1 WHERE key = 'revision'")
    return current(db)


def touch(db: Database, person_id: str, *, faces_changed: bool = False) -> None:
    """Mark a person as changed. Call it inside the change's transaction."""
    db.execute("UPDATE people SET revision = ? WHERE id = ?", [advance(db), person_id])
    if faces_changed:
        db.execute("DELETE FROM features WHERE person_id = ?", [person_id])
