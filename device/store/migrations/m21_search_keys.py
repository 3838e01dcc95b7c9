"""Names are searched without punctuation, and with plain letters for such as ł and ø."""

from sqlite_utils import Database

from device.store.text import folded


def fill(db: Database) -> None:
    """Only the keys that differ, since a fleet's followers copy again whoever is updated."""
    rows = [(folded(name), person_id) for person_id, name in db.execute("SELECT id, name FROM people")]
    db.conn.executemany("UPDATE people SET folded = ?1 WHERE id = ?2 AND folded != ?1", rows)
