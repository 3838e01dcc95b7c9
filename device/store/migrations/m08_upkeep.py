"""What retention needs when the clock steps, and what backups have yet to forget."""

from sqlite_utils import Database

SCHEMA = """
CREATE TABLE restamped (  -- records from before a step of the clock, with their time on the clock as it is now
    kind TEXT NOT NULL,  -- the record's table
    key NOT NULL,
    time REAL NOT NULL,
    PRIMARY KEY (kind, key)
) WITHOUT ROWID;
CREATE INDEX restamped_by_time ON restamped (kind, time);
CREATE TABLE deleted (  -- records that are gone from here, and may still be in the data folder's backups
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    PRIMARY KEY (kind, id)
) WITHOUT ROWID;
"""


def fill(db: Database) -> None:
    def trigger(name: str, event: str, when: str, statement: str) -> None:
        db.execute(f"CREATE TRIGGER {name} AFTER {event} WHEN {when} BEGIN {statement}; END")

    def note(table: str, event: str, id: str, when: str) -> None:
        unlisted = f"NOT EXISTS (SELECT 1 FROM deleted WHERE kind = '{table}' AND id = {id})"
        trigger(f"note_{table}", event, f"{when} AND {unlisted}", f"INSERT INTO deleted VALUES ('{table}', {id})")

    keys = {"passes": "id", "exclusions": "id", "audit": "number", "outbox": "number"}
    for table, key in (keys | {"activity": "hour || OLD.camera_id"}).items():
        unstamp = f"DELETE FROM restamped WHERE kind = '{table}' AND key = OLD.{key}"
        trigger(f"unstamp_{table}", f"DELETE ON {table}", "1", unstamp)
    # A person whom a fleet's follower merely drops is not erased, and stays whole in its backups.
    note("people", "INSERT ON erased", "NEW.id", "1")
    for table in ("photos", "exclusions", "passes"):
        note(table, f"DELETE ON {table}", "OLD.id", "EXISTS (SELECT 1 FROM people WHERE id = OLD.person_id)")
