"""Erase what has been kept for long enough."""

from sqlite_utils import Database

from device.settings import Settings
from device.store import erasure, revisions
from device.store.database import writing

DAY = 86_400
BATCH = 200
"""Rows erased in one transaction, so that a hit never waits long for the write lock."""


def sweep(db: Database, settings: Settings, now: float) -> int:
    """Returns how many records went. Their bytes stay in the write-ahead log until it is scrubbed."""
    erasure.finish(db)
    rules = [
        ("passes", "person_id IS NULL AND ended < ?", now - settings.keep_unmatched_minutes * 60),
        (
            "passes",
            "person_id IS NOT NULL AND ended < ? AND NOT EXISTS (SELECT 1 FROM hits WHERE id = passes.id AND held)",
            now - settings.keep_hits_days * DAY,
        ),
        ("activity", "hour < ?", (now - settings.keep_audit_days * DAY) / 3600),
        ("audit", "time < ?", now - settings.keep_audit_days * DAY),
    ]
    return sum(_erase(db, *rule) for rule in rules) + _expire_exclusions(db, now)


def _erase(db: Database, table: str, condition: str, before: float) -> int:
    statement = f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {condition} LIMIT {BATCH})"
    total = 0
    while count := db.execute(statement, [before]).rowcount:
        total += count
    return total


def _expire_exclusions(db: Database, now: float) -> int:
    with writing(db):
        expired = db.execute("SELECT id, person_id FROM exclusions WHERE expires < ?", [now]).fetchall()
        for exclusion_id, person_id in expired:
            db.execute("DELETE FROM exclusions WHERE id = ?", [exclusion_id])
            revisions.touch(db, person_id, faces_changed=True)
    return len(expired)
