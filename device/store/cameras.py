"""The cameras that the daemon watches."""

import json
import time
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import unquote

from sqlite_utils import Database

from device.capture.orientation import UNCORRECTED, Correction, turned_point
from device.capture.source import Source, parse_source
from device.capture.url import HIDDEN
from device.store import audit, certificates, text
from device.store.database import new_id, writing
from device.store.versions import Outdated, version_of
from device.store.zones import Zone, checked_zone
from models.errors import UserError

MAX_NAME = 60


Part = Literal["settings", "zone", "correction"]
"""What one edit sets."""


@dataclass(frozen=True)
class Pause:
    since: float
    until: float | None

    def __str__(self) -> str:
        if self.until is None:
            return "until it is resumed"
        return time.strftime("until %-d %b %Y, %H:%M", time.localtime(self.until))


@dataclass(frozen=True)
class CameraRecord:
    id: str
    name: str
    address: str = field(repr=False)
    """May hold a password."""
    zone: Zone | None = None
    correction: Correction = UNCORRECTED
    pause: Pause | None = None

    @property
    def shown(self) -> str:
        """The address without its secrets."""
        try:
            return parse_source(self.address).shown
        except UserError:
            return self.address if self.address.startswith("/") else "(unreadable)"  # a file that has since gone

    @property
    def pinned_as(self) -> str | None:
        return parse_source(self.address).pinned_as if self.address.startswith(("rtsps://", "https://")) else None

    @property
    def pause_notice(self) -> str | None:
        return f"Camera {self.name} is paused {self.pause}, so it raises no hits." if self.pause else None

    def version(self, part: Part) -> str:
        """A page holds it, so it owes nothing to the password. A zone is drawn on the picture as it is turned."""
        values = {"settings": (self.name, self.shown), "zone": (self.zone, self.correction.rotation)}
        return version_of(*values.get(part, self.correction))

    def as_json(self) -> dict[str, Any]:
        shown = {"id": self.id, "name": self.name, "address": self.shown, "zone": self.zone}
        return shown | self.correction._asdict() | {"paused": bool(self.pause), "paused_until": self.paused_until}

    @property
    def paused_until(self) -> str | None:
        until = self.pause and self.pause.until
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(until)) if until else None


def everyone(db: Database) -> list[CameraRecord]:
    return [_record(row) for row in db.query("SELECT * FROM cameras ORDER BY name")]


def _record(row: dict[str, Any]) -> CameraRecord:
    zone = row["zone"] and tuple(map(tuple, json.loads(row["zone"])))
    since, until = row["paused_since"], row["paused_until"]
    pause = Pause(since, until) if since is not None and (until is None or until > time.time()) else None
    correction = Correction(row["rotation"], row["pixel_aspect"])
    return CameraRecord(row["id"], row["name"], row["address"], zone, correction, pause)


def get(db: Database, name_or_id: str) -> CameraRecord | None:
    """An id comes first, so that no camera's name can capture what is meant for another."""
    known = everyone(db)
    keys = {camera.name.casefold(): camera for camera in known} | {camera.id: camera for camera in known}
    return keys.get(name_or_id.strip().casefold())


def find(db: Database, name_or_id: str) -> CameraRecord:
    if not (camera := get(db, name_or_id)):
        raise UserError("No camera has that name or id. `doorsight cameras list` shows them.")
    return camera


def add(db: Database, name: str, address: str, actor: str) -> CameraRecord:
    with writing(db):
        camera = CameraRecord(new_id()[:12], _free_name(db, name), _free_address(db, address))
        db.execute("INSERT INTO cameras (id, name, address) VALUES (?, ?, ?)", [camera.id, camera.name, camera.address])
        audit.record(db, actor, "add camera", camera.id)
    return camera


def edit(
    db: Database,
    name_or_id: str,
    actor: str,
    *,
    name: str | None = None,
    address: str | None = None,
    version: str | None = None,
) -> CameraRecord:
    """What is None stays as it is. So does a password that comes back hidden, as it was shown."""
    with writing(db):
        camera = before = _unchanged(db, name_or_id, "settings", version)
        if name is not None:
            camera = replace(camera, name=_free_name(db, name, camera.id))
        if address and address.strip() != camera.shown:
            camera = replace(camera, address=_free_address(db, with_password(camera, address), camera.id))
        db.execute("UPDATE cameras SET name = ?, address = ? WHERE id = ?", [camera.name, camera.address, camera.id])
        _unpin(db, before)
        audit.record(db, actor, "edit camera", camera.id)
    return camera


def with_password(camera: CameraRecord, address: str) -> str:
    """An edited address, with the stored password in place of ***. It is never lent to another host or port."""
    if address.strip() == camera.shown:
        return camera.address
    if HIDDEN in address and (new := parse_source(address).url) and unquote(new.password) == HIDDEN:
        old = parse_source(camera.address).url if "://" in camera.address else None
        if old and (old.scheme, old.place) == (new.scheme, new.place):
            return replace(new, password=old.password).address
        if old and old.password:
            raise UserError(
                f"The stored password is sent only to {old.scheme}://{old.place}. "
                f"For another host or port, type it in full, in place of {HIDDEN}."
            )
    return address


def whole_source(address: str) -> Source:
    """A camera that was sent *** for a secret would refuse it, and might lock the account."""
    source = parse_source(address)
    if source.url and (unquote(source.url.password) == HIDDEN or f"={HIDDEN}" in source.url.tail):
        raise UserError(f"The address has {HIDDEN} in place of a secret. Type it in full.")
    return source


def set_zone(db: Database, name_or_id: str, corners: Any, actor: str, version: str | None = None) -> None:
    """`corners` is [[x, y], ...], from 0 to 1. None or an empty list is the whole picture."""
    zone = checked_zone(corners)
    with writing(db):
        camera = _unchanged(db, name_or_id, "zone", version)
        db.execute("UPDATE cameras SET zone = ? WHERE id = ?", [zone and json.dumps(zone), camera.id])
        audit.record(db, actor, "set camera zone", camera.id)


def correct(
    db: Database,
    name_or_id: str,
    actor: str,
    rotation: str | None,
    pixel_aspect: str | None,
    version: str | None = None,
) -> None:
    """What is None stays as it is. The zone turns with the picture, and so stays over the same part of the scene."""
    with writing(db):
        camera = _unchanged(db, name_or_id, "correction", version)
        correction = camera.correction.edited(rotation, pixel_aspect)
        turns = ((correction.rotation or 0) - (camera.correction.rotation or 0)) // 90
        zone = camera.zone and json.dumps([[round(v, 6) for v in turned_point(x, y, turns)] for x, y in camera.zone])
        query = "UPDATE cameras SET rotation = ?, pixel_aspect = ?, zone = ? WHERE id = ?"
        db.execute(query, [*correction, zone, camera.id])
        audit.record(db, actor, "correct camera picture", camera.id)


def remove(db: Database, name_or_id: str, actor: str) -> None:
    """Its hits stay."""
    with writing(db):
        camera = find(db, name_or_id)
        db.execute("DELETE FROM cameras WHERE id = ?", [camera.id])
        _unpin(db, camera)
        audit.record(db, actor, "remove camera", camera.id)


def _unchanged(db: Database, name_or_id: str, part: Part, version: str | None) -> CameraRecord:
    if version not in (None, (camera := find(db, name_or_id)).version(part)):
        raise Outdated("camera")
    return camera


def _unpin(db: Database, former: CameraRecord) -> None:
    if former.pinned_as and all(camera.pinned_as != former.pinned_as for camera in everyone(db)):
        certificates.forget(db, former.pinned_as)


def _free_name(db: Database, name: str, own_id: str | None = None) -> str:
    name = text.line(name, "camera's name", MAX_NAME)
    if "://" in name:
        raise UserError("The camera's name looks like its address. Give a name such as 'Front door', then the address.")
    if (other := get(db, name)) and other.id != own_id:
        raise UserError(f"There is already a camera named {name!r}. Choose another name.")
    return name


def _free_address(db: Database, address: str, own_id: str | None = None) -> str:
    source = whole_source(address)
    for other in everyone(db):
        if other.address == source.address and other.id != own_id and not source.is_file:
            raise UserError(f"The camera {other.name!r} already has that address, and each hit would come twice.")
    return source.address
