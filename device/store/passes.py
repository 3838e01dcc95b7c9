"""Passes, each with its bounded template."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from device.base.periods import ALWAYS, Period
from device.recognition.faces.crop import Crop
from device.recognition.faces.flaws import Flaw
from device.recognition.outcomes import Pass
from device.store import pass_features
from device.store.database import writing
from device.store.pictures import crop_columns, crop_from

LINGER_SECONDS = 600
"""Someone who stays this much longer than another is no longer counted as having passed with them."""

_SELECT = """
    SELECT passes.id, camera, started, ended, person_id, people.name, score, threshold, embeddings, width, yaw,
        unjudged, EXISTS (SELECT 1 FROM hits WHERE hits.id = passes.id),
        EXISTS (SELECT 1 FROM pass_faces WHERE pass_id = passes.id)
    FROM passes LEFT JOIN people ON people.id = person_id
"""


@dataclass(frozen=True)
class StoredPass:
    id: str
    camera: str
    started: float
    ended: float
    person_id: str | None
    name: str | None
    score: float | None
    threshold: float | None
    embeddings: int
    width: float
    yaw: float | None
    unjudged: Flaw | None
    is_hit: bool
    has_faces: bool


@dataclass(frozen=True)
class Scope:
    """Passes at these cameras, or at any, that were in view at some time in the period."""

    camera_ids: Sequence[str] = ()
    period: Period = ALWAYS


EVERYWHERE = Scope()


@dataclass(frozen=True)
class StoredFace:
    yaw_bin: int
    quality_bin: int
    kind: str
    picture: bytes
    crop: Crop


def save(db: Database, record: Pass, camera: str, utc_offset: float) -> None:
    """Write a pass, or bring it up to date. `utc_offset` turns the pipeline's times into UTC."""
    match = record.match
    row = {
        "id": record.id,
        "camera_id": record.camera,
        "camera": camera,
        "started": record.started + utc_offset,
        "ended": record.ended + utc_offset,
        "person_id": record.person,
        "nearest_id": match and match.person,
        "score": match and match.score,
        "threshold": match and match.threshold,
        "embeddings": record.embeddings,
        "width": record.width,
        "yaw": record.yaw,
        "unjudged": record.unjudged,
    }
    faces = [
        {"pass_id": record.id, "yaw_bin": face.bin.yaw, "quality_bin": face.bin.quality, "kind": face.kind}
        | crop_columns(face.crop)
        for face in (*record.template.representatives(), *record.views, *filter(None, [record.look]))
    ]
    with writing(db):
        # Not sqlite-utils' upsert: it probes by making a table, and on a full disk that ends the transaction unnoticed.
        names, marks = ", ".join(row), ", ".join(f":{name}" for name in row)
        changes = ", ".join(f"{name} = :{name}" for name in row if name != "id")
        db.execute(f"INSERT INTO passes ({names}) VALUES ({marks}) ON CONFLICT DO UPDATE SET {changes}", row)
        db.execute("DELETE FROM pass_faces WHERE pass_id = ?", [record.id])
        db.table("pass_faces").insert_all(faces)
        if record.feature is not None:
            pass_features.put(db, record.id, record.fingerprint, record.feature)


def get(db: Database, pass_id: str) -> StoredPass | None:
    row = db.execute(f"{_SELECT} WHERE passes.id = ?", [pass_id]).fetchone()
    return StoredPass(*row) if row else None


def latest(
    db: Database,
    limit: int,
    before: tuple[float, str] | None,
    unmatched: bool = False,
    period: Period = ALWAYS,
    camera_id: str = "",
) -> list[StoredPass]:
    """The newest first. `before` is the end and id of the last pass of the page before."""
    ended, pass_id = min(before or (float("inf"), ""), (period.until or float("inf"), ""))
    rest = f"""
        WHERE ended <= :ended AND (ended < :ended OR passes.id < :id) {"AND person_id IS NULL" if unmatched else ""}
        AND ended >= :since AND :camera IN ('', camera_id) ORDER BY ended DESC, passes.id DESC LIMIT :limit
    """
    values = {"ended": ended, "id": pass_id, "since": period.since or 0, "camera": camera_id, "limit": limit}
    return [StoredPass(*row) for row in db.execute(_SELECT + rest, values)]


def ids(db: Database, scope: Scope) -> set[str]:
    query = """
        SELECT id FROM passes WHERE (:since IS NULL OR ended >= :since) AND (:until IS NULL OR started < :until)
        AND (:cameras = '[]' OR camera_id IN (SELECT value FROM json_each(:cameras)))
    """
    values = vars(scope.period) | {"cameras": json.dumps(scope.camera_ids)}
    return {pass_id for (pass_id,) in db.execute(query, values)}


def around(db: Database, record: StoredPass, seconds: float, limit: int) -> list[StoredPass]:
    """Those with a face that its camera saw within so many seconds of it, itself included."""
    rest = """
        WHERE ended BETWEEN :first AND :last + :linger AND started <= :last
        AND camera_id = (SELECT camera_id FROM passes WHERE id = :id) ORDER BY ended LIMIT :limit
    """
    times = {"first": record.started - seconds, "last": record.ended + seconds, "linger": LINGER_SECONDS}
    near = (StoredPass(*row) for row in db.execute(_SELECT + rest, times | {"id": record.id, "limit": limit}))
    return [one for one in near if one.has_faces]


def cameras(db: Database) -> list[tuple[str, str]]:
    """The id and latest name of each camera that has passes, removed ones and other boxes' too."""
    query = "SELECT camera_id, camera, max(ended) FROM passes GROUP BY camera_id ORDER BY camera"
    return [(camera_id, name) for camera_id, name, _ in db.execute(query)]


def earliest(db: Database, unmatched: bool) -> float | None:
    query = f"SELECT min(ended) FROM passes WHERE person_id {'IS' if unmatched else 'NOT'} NULL"
    ended: float | None = db.execute(query).fetchone()[0]
    return ended


def best_face(db: Database, pass_id: str) -> bytes | None:
    return next((face.picture for face in _look(db, pass_id) or faces(db, pass_id, limit=1)), None)


def pooled(db: Database, pass_id: str) -> list[Crop]:
    """The best first. Its best look takes the place of that bin's pooled face, which is much the same picture."""
    look = _look(db, pass_id)
    taken = [(one.yaw_bin, one.quality_bin) for one in look]
    rest = [one for one in faces(db, pass_id) if one.kind == "pooled" and (one.yaw_bin, one.quality_bin) not in taken]
    return [face.crop for face in (*look, *rest)]


def _look(db: Database, pass_id: str) -> list[StoredFace]:
    """None while its track is open, nor from release 0.1.0."""
    return [_face(row) for row in db.query("SELECT * FROM pass_faces WHERE pass_id = ? AND kind = 'look'", [pass_id])]


def faces(db: Database, pass_id: str, limit: int = -1) -> list[StoredFace]:
    """Its template's, the best first: sharp and frontal, and pooled before random."""
    query = """
        SELECT * FROM pass_faces WHERE pass_id = ? AND kind IN ('pooled', 'random')
        ORDER BY quality_bin - 2 * yaw_bin DESC, yaw_bin, kind LIMIT ?
    """
    return [_face(row) for row in db.query(query, [pass_id, limit])]


def views(db: Database, pass_id: str) -> list[StoredFace]:
    """What its hit rested on, the best first. Release 0.1.0 kept none."""
    query = "SELECT * FROM pass_faces WHERE pass_id = ? AND kind GLOB 'view-*' ORDER BY kind"
    return [_face(row) for row in db.query(query, [pass_id])]


def _face(row: dict[str, Any]) -> StoredFace:
    return StoredFace(row["yaw_bin"], row["quality_bin"], row["kind"], row["picture"], crop_from(row))
