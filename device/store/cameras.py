"""The cameras that the daemon watches."""

import json
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database

from device.capture.source import parse_source
from device.store import audit, text
from device.store.database import new_id, writing
from models.errors import UserError

Zone = tuple[tuple[float, float], ...]
"""A polygon's corners as x, y, from 0 to 1 across the picture."""

MAX_NAME = 60
MAX_CORNERS = 64
MIN_AREA = 0.001


@dataclass(frozen=True)
class CameraRecord:
    id: str
    name: str
    address: str = field(repr=False)
    """May hold a password."""
    zone: Zone | None = None

    @property
    def shown(self) -> str:
        """The address without its secrets."""
        try:
            return parse_source(self.address).shown
        except UserError:
            return self.address if self.address.startswith("/") else "(unreadable)"  # a file that has since gone

    def as_json(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "address": self.shown, "zone": self.zone}


def everyone(db: Database) -> list[CameraRecord]:
    rows = db.execute("SELECT id, name, address, zone FROM cameras ORDER BY name")
    return [
        CameraRecord(id, name, address, zone and tuple(map(tuple, json.loads(zone))))
        for id, name, address, zone in rows
    ]


def get(db: Database, name_or_id: str) -> CameraRecord | None:
    wanted = name_or_id.strip().casefold()
    return next((camera for camera in everyone(db) if wanted in (camera.id, camera.name.casefold())), None)


def find(db: Database, name_or_id: str) -> CameraRecord:
    if not (camera := get(db, name_or_id)):
        raise UserError("No camera has that name or id. `doorsight cameras list` shows them.")
    return camera


def add(db: Database, name: str, address: str, actor: str) -> CameraRecord:
    with writing(db):
        camera = _checked(db, new_id()[:12], name, address)
        db.execute("INSERT INTO cameras (id, name, address) VALUES (?, ?, ?)", [camera.id, camera.name, camera.address])
        audit.record(db, actor, "add camera", camera.id)
    return camera


def edit(
    db: Database, name_or_id: str, actor: str, *, name: str | None = None, address: str | None = None
) -> CameraRecord:
    """What is None stays as it is, and so does an address that comes back as it was shown."""
    with writing(db):
        before = find(db, name_or_id)
        same = not address or address.strip() == before.shown
        camera = _checked(
            db, before.id, before.name if name is None else name, before.address if same else str(address)
        )
        db.execute("UPDATE cameras SET name = ?, address = ? WHERE id = ?", [camera.name, camera.address, camera.id])
        audit.record(db, actor, "edit camera", camera.id)
        return find(db, camera.id)


def set_zone(db: Database, name_or_id: str, corners: Any, actor: str) -> None:
    """`corners` is [[x, y], ...], from 0 to 1. None or an empty list is the whole picture."""
    zone = json.dumps([[float(x), float(y)] for x, y in corners]) if corners else None
    with writing(db):
        camera = find(db, name_or_id)
        db.execute("UPDATE cameras SET zone = ? WHERE id = ?", [zone, camera.id])
        audit.record(db, actor, "set camera zone", camera.id)


def remove(db: Database, name_or_id: str, actor: str) -> None:
    """Its hits stay."""
    with writing(db):
        camera = find(db, name_or_id)
        db.execute("DELETE FROM cameras WHERE id = ?", [camera.id])
        audit.record(db, actor, "remove camera", camera.id)


def _checked(db: Database, camera_id: str, name: str, address: str) -> CameraRecord:
    name = text.line(name, "camera's name", MAX_NAME)
    if (other := get(db, name)) and other.id != camera_id:
        raise UserError(f"There is already a camera named {name!r}. Choose another name.")
    return CameraRecord(camera_id, name, parse_source(address).address)
