"""The cameras that the daemon watches."""

import json
from dataclasses import dataclass, field

from sqlite_utils import Database

Zone = tuple[tuple[float, float], ...]
"""A polygon's corners as x, y, from 0 to 1 across the picture."""


@dataclass(frozen=True)
class CameraRecord:
    id: str
    name: str
    address: str = field(repr=False)
    """May hold a password."""
    zone: Zone | None = None


def everyone(db: Database) -> list[CameraRecord]:
    rows = db.execute("SELECT id, name, address, zone FROM cameras ORDER BY name")
    return [
        CameraRecord(id, name, address, zone and tuple(map(tuple, json.loads(zone))))
        for id, name, address, zone in rows
    ]
