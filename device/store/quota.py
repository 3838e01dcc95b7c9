"""Keep passes and hits within their share of the disk. The watchlist and the audit trail are never touched."""

import logging
from collections.abc import Set

from sqlite_utils import Database

from device.store import audit
from device.store.database import lazily, sizes, writing
from device.store.retention import BATCH

log = logging.getLogger(__name__)

RESERVE_BYTES = 200_000_000
"""With less room than this on the disk, unmatched passes make way for hits."""
SLACK = 0.02
"""The share of the quota that is freed beyond the need, so that it is seldom reached."""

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


def enforce(db: Database, quota_bytes: float, free_bytes: int, safe_size: float = 0) -> float:
    """A disk that something else has filled costs only unmatched passes.

    Adding up the pictures reads much of the file. So it returns a size up to which the next call need not.
    """
    used, spare = sizes(db)
    with lazily(db):
        _give_up(db, _UNMATCHED, RESERVE_BYTES - free_bytes - spare)
        if used <= max(quota_bytes, safe_size):
            return safe_size
        if (stored := stored_bytes(db)) > quota_bytes:
            stored -= _make_room(db, stored - quota_bytes * (1 - SLACK))
    return sizes(db)[0] + max(quota_bytes - stored, quota_bytes * SLACK)


def stored_bytes(db: Database) -> int:
    """What counts towards the quota."""
    return int(db.execute(f"SELECT total({_BYTES}) FROM passes").fetchone()[0])


def beyond(db: Database, quota_bytes: float, gone: Set[str | int]) -> set[str | int]:
    """The ids of the passes that a quota would take, once those in `gone` have gone."""
    if sizes(db)[0] <= quota_bytes:
        return set()
    size_of = {id: size for id, size in db.execute(f"SELECT id, {_BYTES} FROM passes") if id not in gone}
    if (stored := sum(size_of.values())) <= quota_bytes:
        return set()
    taken = set()
    for condition in (_UNMATCHED, *_MATCHED.values()):
        for (id,) in db.execute(_oldest(condition)).fetchall():
            if stored > quota_bytes * (1 - SLACK) and id in size_of:
                stored -= size_of.pop(id)
                taken.add(id)
    return taken


def _oldest(condition: str) -> str:
    return f"""
        SELECT passes.id FROM passes LEFT JOIN hits USING (id)
        LEFT JOIN restamped ON kind = 'passes' AND key = passes.id
        WHERE {condition} ORDER BY coalesce(restamped.time, ended)
    """


def _make_room(db: Database, wanted: float) -> int:
    _, freed = _give_up(db, _UNMATCHED, wanted)
    for noun, condition in _MATCHED.items():
        count, size = _give_up(db, condition, wanted - freed)
        freed += size
        if count:
            log.warning("Erased the oldest %s early (%d), to stay within quota_mb", noun, count)
            audit.record(db, "disk quota", f"erase {noun}", str(count))
    return freed


def _give_up(db: Database, condition: str, wanted: float) -> tuple[int, int]:
    """Returns how many passes went, and their bytes."""
    query = f"{_oldest(condition)} LIMIT {BATCH}"
    count = freed = 0
    while freed < wanted:
        with writing(db):
            if not (oldest := db.execute(query).fetchall()):
                break
            for row in oldest:
                if freed < wanted:
                    freed += db.execute(f"SELECT {_BYTES} FROM passes WHERE id = ?", row).fetchone()[0]
                    count += db.execute("DELETE FROM passes WHERE id = ?", row).rowcount
    return count, freed
