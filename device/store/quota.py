"""Keep passes and hits within their share of the disk. The watchlist and the audit trail are never touched."""

import logging

from sqlite_utils import Database

from device.store import audit
from device.store.database import lazily, writing
from device.store.retention import BATCH

log = logging.getLogger(__name__)

RESERVE_BYTES = 200_000_000
"""With less room than this on the disk, unmatched passes make way for hits."""

_BYTES = """
    coalesce((SELECT sum(length(picture)) FROM pass_faces WHERE pass_id = passes.id), 0)
    + coalesce((SELECT length(face) + length(scene) FROM hit_pictures WHERE hit_id = passes.id), 0)
"""
_UNMATCHED = "passes.person_id IS NULL"
_FREE = "NOT held AND NOT EXISTS (SELECT 1 FROM outbox WHERE hit_id = hits.id)"
_MATCHED = {
    "repeat passes": "hits.id IS NULL",
    "reviewed hits": f"verdict IS NOT NULL AND {_FREE}",
    "hits": _FREE,
}
"""In the order in which they go. A hit that is on hold, or still to be delivered, stays."""


def enforce(db: Database, quota_bytes: float, free_bytes: int) -> None:
    """A disk that something else has filled costs only unmatched passes."""
    used, spare = _size(db)
    excess = stored_bytes(db) - quota_bytes if used > quota_bytes else 0
    with lazily(db):
        excess -= _give_up(db, _UNMATCHED, max(excess, RESERVE_BYTES - free_bytes - spare))[1]
        for noun, condition in _MATCHED.items():
            count, freed = _give_up(db, condition, excess)
            excess -= freed
            if count:
                log.warning("Erased the oldest %s early (%d), to stay within quota_mb", noun, count)
                audit.record(db, "disk quota", f"erase {noun}", str(count))


def stored_bytes(db: Database) -> int:
    """What counts towards the quota."""
    return int(db.execute(f"SELECT total({_BYTES}) FROM passes").fetchone()[0])


def _size(db: Database) -> tuple[int, int]:
    """The file's bytes that are in use, and those that it will use again before it grows."""
    query = (
        "SELECT page_count, freelist_count, page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    )
    pages, spare, size = db.execute(query).fetchone()
    return (pages - spare) * size, spare * size


def _give_up(db: Database, condition: str, wanted: float) -> tuple[int, int]:
    """Returns how many passes went, and their bytes."""
    query = f"""
        SELECT passes.id, {_BYTES} FROM passes LEFT JOIN hits USING (id)
        LEFT JOIN restamped ON kind = 'passes' AND key = passes.id
        WHERE {condition} ORDER BY coalesce(restamped.time, ended) LIMIT {BATCH}
    """
    count = freed = 0
    while freed < wanted:
        with writing(db):
            if not (oldest := db.execute(query).fetchall()):
                break
            for pass_id, size in oldest:
                if freed < wanted:
                    db.execute("DELETE FROM passes WHERE id = ?", [pass_id])
                    count, freed = count + 1, freed + size
    return count, freed
