"""Pausing a camera: the daemon lets go of it, until a time or until someone resumes it."""

import re
import time
from datetime import datetime, timedelta

from sqlite_utils import Database

from device.base.periods import parse_period
from device.store import audit, cameras
from device.store.cameras import CameraRecord
from device.store.database import writing
from models.errors import UserError

_CLEAR = "UPDATE cameras SET paused_since = NULL, paused_until = NULL WHERE id = ?"


def pause(db: Database, name_or_id: str, actor: str, until: str | None = None) -> CameraRecord:
    """One that is paused already gets the new end."""
    end = _end(until) if until else None
    with writing(db):
        camera = cameras.find(db, name_or_id)
        query = "UPDATE cameras SET paused_since = ?, paused_until = ? WHERE id = ?"
        db.execute(query, [camera.pause.since if camera.pause else time.time(), end, camera.id])
        camera = cameras.find(db, camera.id)
        audit.record(db, actor, f"pause camera {camera.pause}" if end else "pause camera", camera.id)
    return camera


def resume(db: Database, name_or_id: str, actor: str) -> bool:
    """Returns whether it was paused."""
    with writing(db):
        if (camera := cameras.find(db, name_or_id)).pause:
            db.execute(_CLEAR, [camera.id])
            audit.record(db, actor, "resume camera", camera.id)
    return camera.pause is not None


def close_lapsed(db: Database) -> None:
    """Audit the pauses that have run out. They end on time without this, so that a full disk prolongs none."""
    lapsed = "SELECT id FROM cameras WHERE paused_until <= ?"
    if db.execute(lapsed, [now := time.time()]).fetchall():
        with writing(db):
            for (camera_id,) in db.execute(lapsed, [now]).fetchall():
                db.execute(_CLEAR, [camera_id])
                audit.record(db, "timer", "resume camera", camera_id)


def _end(text: str) -> float:
    """A day counts whole, and a time with no day is the next such time."""
    end = parse_period(None, text).until or 0
    if end <= time.time() and re.fullmatch(r"\d\d?:[\d:]+", text := text.strip()):
        end = parse_period(None, f"{datetime.now().astimezone().date() + timedelta(1)}T{text}").until or 0
    if end <= time.time():
        raise UserError("That time has passed. Give a later one, or none to pause until the camera is resumed.")
    return end
