"""A form of each name without case or accents, for searching and sorting."""

from sqlite_utils import Database

from device.store.text import folded

SCHEMA = """
ALTER TABLE people ADD COLUMN folded TEXT NOT NULL DEFAULT '';
DROP INDEX people_by_name;
DROP INDEX people_by_list;
CREATE INDEX people_by_name ON people (folded, id, external_id);
CREATE INDEX people_by_list ON people (list_id, folded, id, external_id);
"""


def fill(db: Database) -> None:
    rows = [(folded(name), person_id) for person_id, name in db.execute("SELECT id, name FROM people")]
    db.conn.executemany("UPDATE people SET folded = ? WHERE id = ?", rows)
