"""Hits as they are listed and shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from device.store import text
from device.store.hits import HitRecord

COUNT_LIMIT = 1000
"""Counts for badges stop here, so that their cost does not grow with the table."""
FEW_PEOPLE = 100

_QUEUE = "INDEXED BY hits_to_review WHERE alerts AND verdict IS NULL"
"""A hit on a list that only logs can be reviewed, but does not await it."""
_SELECT = """
    SELECT hits.id, person_id, camera_id, camera, list, alerts, time, score, threshold, near_tie, runner_up_id,
        runner_up_score, person.name, rival.name, last_seen, verdict, held, person.external_id, person.reason
    FROM hits JOIN people AS person ON person.id = person_id LEFT JOIN people AS rival ON rival.id = runner_up_id
"""


@dataclass(frozen=True)
class StoredHit(HitRecord):
    name: str
    runner_up_name: str | None
    last_seen: float
    verdict: str | None
    held: bool
    external_id: str | None
    reason: str


@dataclass(frozen=True)
class HitFilter:
    """Each field that is set narrows the listing."""

    status: str = ""
    """unreviewed, confirmed, rejected or held."""
    camera_id: str = ""
    list: str = ""
    person_id: str = ""
    name: str = ""
    """Each of its words is part of the person's name."""
    external_id: str = ""
    alerts: bool | None = None
    """Whether it alerted, or was only logged."""
    since: float | None = None
    until: float | None = None


Cursor = tuple[float, str]
"""The time and id of the last hit of the page before. Unlike an offset, it holds still as new hits arrive."""


def get(db: Database, hit_id: str) -> StoredHit | None:
    return next(iter(_select(db, "WHERE hits.id = ?", [hit_id])), None)


def find(db: Database, wanted: HitFilter, limit: int, before: Cursor | None = None) -> list[StoredHit]:
    """The newest first. The page is chosen first, and only its rows are joined to people."""
    conditions, values = ["1"], list[Any]()
    for condition, *given in _conditions(wanted, before):
        conditions.append(condition)
        values += given
    index = _index(db, wanted)
    page = f"SELECT rowid FROM hits INDEXED BY {index} WHERE {' AND '.join(conditions)} ORDER BY time DESC, id DESC"
    return _select(db, f"WHERE hits.rowid IN ({page} LIMIT ?) ORDER BY time DESC, hits.id DESC", [*values, limit])


def batches(db: Database, wanted: HitFilter) -> Iterator[list[StoredHit]]:
    """Every such hit, in batches so that a slow reader holds no snapshot open and delays no erasure."""
    before = None
    while batch := find(db, wanted, 1000, before):
        yield batch
        before = batch[-1].time, batch[-1].id


def _index(db: Database, wanted: HitFilter) -> str:
    """Rare hits are fetched and then sorted. Common ones are met soonest by walking back in time."""
    if wanted.status == "held":
        return "hits_held"
    words = text.terms(wanted.name)
    few = words and not db.execute(f"{_named(words)} LIMIT 1 OFFSET {FEW_PEOPLE}", words).fetchone()
    if wanted.person_id or wanted.external_id or few:
        return "hits_by_person"
    return "hits_for_listing" if wanted.alerts is None else "hits_by_alerts"


def _named(words: list[str]) -> str:
    return f"SELECT id FROM people WHERE {' AND '.join('instr(folded, ?)' for _ in words)}"


def _conditions(wanted: HitFilter, before: Cursor | None) -> Iterator[tuple[Any, ...]]:
    if wanted.status == "held":
        yield ("held",)
    elif wanted.status:
        yield "verdict IS ?", None if wanted.status == "unreviewed" else wanted.status
    for column in ("camera_id", "list", "person_id"):
        if value := getattr(wanted, column):
            yield f"{column} = ?", value
    if words := text.terms(wanted.name):
        yield f"person_id IN ({_named(words)})", *words
    if wanted.external_id:
        yield "person_id = (SELECT id FROM people WHERE external_id = ?)", wanted.external_id
    if wanted.alerts is not None:
        yield "alerts = ?", wanted.alerts
    if wanted.since is not None:
        yield "time >= ?", wanted.since
    if wanted.until is not None:
        yield "time < ?", wanted.until
    if before:
        yield "(time, id) < (?, ?)", *before


def cameras(db: Database) -> list[tuple[str, str]]:
    """The id and latest name of each camera that has hits, removed ones and other boxes' too."""
    query = """
        WITH RECURSIVE seen (id) AS (  -- one step in an index for each camera, not one for each hit
            SELECT min(camera_id) FROM hits
            UNION ALL SELECT (SELECT min(camera_id) FROM hits WHERE camera_id > seen.id) FROM seen WHERE id NOT NULL
        )
        SELECT id, (SELECT camera FROM hits WHERE camera_id = seen.id ORDER BY time DESC LIMIT 1) AS name
        FROM seen WHERE id NOT NULL ORDER BY name
    """
    return db.execute(query).fetchall()


def count_unreviewed(db: Database) -> int:
    return _count(db, _QUEUE)


def next_to_review(db: Database, after: StoredHit, user_id: str) -> str | None:
    """The next older hit that awaits this user's verdict, or else the newest."""
    query = f"""
        SELECT id FROM hits {_QUEUE} AND time <= ? AND id != ?
        AND NOT EXISTS (SELECT 1 FROM reviews WHERE hit_id = hits.id AND user_id = ?) ORDER BY time DESC LIMIT 1
    """
    for start in (after.time, float("inf")):
        if row := db.execute(query, [start, after.id, user_id]).fetchone():
            return str(row[0])
    return None


def picture(db: Database, hit_id: str, kind: str) -> bytes | None:
    """`kind` is "face" or "scene"."""
    query = "SELECT CASE ? WHEN 'face' THEN face ELSE scene END FROM hit_pictures WHERE hit_id = ?"
    row = db.execute(query, [kind, hit_id]).fetchone()
    return row[0] if row else None


def _select(db: Database, rest: str, values: list[Any]) -> list[StoredHit]:
    return [StoredHit(*row) for row in db.execute(f"{_SELECT} {rest}", values)]


def _count(db: Database, rest: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM (SELECT 1 FROM hits {rest} LIMIT {COUNT_LIMIT})").fetchone()[0])
