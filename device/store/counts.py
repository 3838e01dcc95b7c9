"""Counts of passes and hits, which outlive them and say nothing of who anyone was.

A hit that is still stored is counted as it stands. However it goes, a trigger first notes it in `past_hits`.
"""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlite_utils import Database

from device.store.database import meta

QUARTER = 900
"""Counts are by the quarter of an hour, in seconds. Every time zone's days begin on one."""

_HIT_COLUMNS = "time, camera_id, camera, list_id, list, verdict, review_seconds"


@dataclass(frozen=True)
class Count:
    day: date
    """In site time."""
    camera_id: str
    camera: str | None
    """Its name at the time."""
    complete: bool
    """Whether it dates from when every hit was counted."""
    number: int


@dataclass(frozen=True)
class PassCount(Count):
    rate: float | None
    """The `false_alerts_per_1000` that was set, if that was recorded."""


@dataclass(frozen=True)
class HitCount(Count):
    list_id: str | None
    list_name: str
    verdict: str | None
    review_seconds: list[float]


def add_pass(db: Database, camera_id: str, camera: str, time: float, rate: float) -> None:
    statement = """
        INSERT INTO activity (hour, minute, camera_id, camera, rate, passes) VALUES (?, ?, ?, ?, ?, 1)
        ON CONFLICT DO UPDATE SET passes = passes + 1, camera = excluded.camera
    """
    db.execute(statement, [*divmod(int(time // QUARTER) * QUARTER // 60, 60), camera_id, camera, rate])


def has_gone(db: Database, hit_id: str) -> bool:
    """Whether this follower's hit was here once, and is now only a count."""
    return bool(db.execute("SELECT 1 FROM past_hits WHERE hit_id = ?", [hit_id]).fetchone())


def take_back(db: Database, hit_id: str) -> None:
    """For such a hit that is stored again, and must not count twice."""
    db.execute("DELETE FROM past_hits WHERE hit_id = ?", [hit_id])


def complete_since(db: Database) -> float:
    """Hits from before this may have gone uncounted, under release 0.1.0. It is 0 on a box that never ran that."""
    return float(meta(db, "hits_counted_since") or 0)


def passes(db: Database, since: float, until: float) -> list[PassCount]:
    """The oldest first."""
    query = """
        SELECT date(time, 'unixepoch', 'localtime') AS day, camera_id, camera, time >= :complete AS complete,
            sum(passes), rate
        FROM (SELECT *, hour * 3600 + minute * 60 AS time FROM activity)
        WHERE hour * 3600 BETWEEN :since - 3600 AND :until AND time >= :since AND time < :until
        GROUP BY day, camera_id, camera, complete, rate ORDER BY max(time)
    """
    rows = db.execute(query, {"since": since, "until": until, "complete": complete_since(db)})
    return [PassCount(date.fromisoformat(day), *rest) for day, *rest in rows]


def hits(db: Database, since: float, until: float) -> list[HitCount]:
    """The oldest first."""
    query = f"""
        SELECT date(time, 'unixepoch', 'localtime') AS day, camera_id, camera, time >= :complete AS complete,
            count(*), list_id, list, verdict, json_group_array(review_seconds) FILTER (WHERE review_seconds NOT NULL)
        FROM (SELECT {_HIT_COLUMNS} FROM present_hits UNION ALL SELECT {_HIT_COLUMNS} FROM past_hits)
        WHERE time >= :since AND time < :until
        GROUP BY day, camera_id, camera, complete, list_id, list, verdict ORDER BY max(time)
    """
    rows = db.execute(query, {"since": since, "until": until, "complete": complete_since(db)})
    return [HitCount(*_decoded(row)) for row in rows]


def _decoded(row: tuple[Any, ...]) -> tuple[Any, ...]:
    return date.fromisoformat(row[0]), *row[1:-1], json.loads(row[-1])
