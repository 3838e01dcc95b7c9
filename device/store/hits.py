"""Hits, and the visits that they begin."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from typing import Literal

from sqlite_utils import Database

_ALERTING = "alerts AND verdict IS NOT 'rejected'"


@dataclass(frozen=True)
class HitRecord:
    id: str
    person_id: str
    camera_id: str
    camera: str
    list: str
    alerts: bool
    time: float
    score: float
    threshold: float
    near_tie: bool
    runner_up_id: str | None
    runner_up_score: float | None


def add(db: Database, hit: HitRecord, face: bytes, scene: bytes) -> None:
    """Call it in one transaction with the hit's pass and its outbox row."""
    (list_id,) = db.execute("SELECT (SELECT id FROM lists WHERE name = ?)", [hit.list]).fetchone()
    db.table("hits").insert(asdict(hit) | {"last_seen": hit.time, "listed_on": list_id})
    db.execute("INSERT INTO hit_pictures VALUES (?, ?, ?)", [hit.id, face, scene])


def set_held(db: Database, hit_id: str, held: bool) -> None:
    db.execute("UPDATE hits SET held = ? WHERE id = ?", [held, hit_id])


def erase(db: Database, hit_id: str) -> None:
    """The hit, and the later passes of its visit, which show the same face under the same name."""
    repeats = """
        SELECT later.id FROM hits JOIN passes AS first USING (id)
        JOIN passes AS later ON later.person_id = first.person_id AND later.camera_id = first.camera_id
        WHERE hits.id = :id AND later.ended >= first.started AND later.started <= hits.last_seen
        AND NOT EXISTS (SELECT 1 FROM hits AS own WHERE own.id = later.id)
    """
    db.execute(f"DELETE FROM passes WHERE id = :id OR id IN ({repeats})", {"id": hit_id})


def add_tombstone(db: Database, hit_id: str) -> None:
    """For a hit that a user has erased. A follower then tells its leader, and a leader never takes the hit back."""
    db.execute("INSERT OR REPLACE INTO erased_hits VALUES (?)", [hit_id])


def mark_seen(db: Database, hit_id: str, time: float) -> None:
    db.execute("UPDATE hits SET last_seen = max(last_seen, ?) WHERE id = ?", [time, hit_id])


def open_visits(db: Database, since: float, now: float) -> list[tuple[str, str, str, float]]:
    """Camera id, person id, hit id and time last seen, for each visit that a restart must not forget."""
    query = """
        SELECT camera_id, coalesce(passes.person_id, hits.person_id), id, last_seen
        FROM hits JOIN passes USING (id, camera_id)
        WHERE last_seen BETWEEN ? AND ? AND verdict IS NOT 'rejected' ORDER BY last_seen
    """
    return db.execute(query, [since, now]).fetchall()


def alerting_between(db: Database, start: float, end: float) -> list[HitRecord]:
    """Oldest first, and none that has been rejected."""
    columns = ", ".join(field.name for field in fields(HitRecord))
    query = f"SELECT {columns} FROM hits WHERE time BETWEEN ? AND ? AND {_ALERTING} ORDER BY time"
    found = (HitRecord(*row) for row in db.execute(query, [start, end]))
    return [replace(hit, alerts=True, near_tie=bool(hit.near_tie)) for hit in found]


def last_alerting(db: Database, camera_id: str) -> tuple[float, str] | None:
    """The time and id of a camera's latest that has not been rejected."""
    query = f"SELECT time, id FROM hits WHERE camera_id = ? AND {_ALERTING} ORDER BY time DESC LIMIT 1"
    found: tuple[float, str] | None = db.execute(query, [camera_id]).fetchone()
    return found


def standings(db: Database, hit_ids: Iterable[str]) -> dict[str, Literal["stands", "rejected", "would alert"]]:
    """Of those that are stored. One "would alert" if it was only logged, and its person's list now alerts."""
    query = """
        SELECT hits.id, CASE
            WHEN lists.alerts AND NOT hits.alerts THEN 'would alert'
            WHEN verdict = 'rejected' THEN 'rejected' ELSE 'stands'
        END
        FROM hits JOIN people ON people.id = person_id JOIN lists ON lists.id = list_id
        WHERE hits.id IN (SELECT value FROM json_each(?))
    """
    return dict(db.execute(query, [json.dumps(list(hit_ids))]).fetchall())
