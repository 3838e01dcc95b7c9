"""The hits that alerted, and that nobody has acknowledged or reviewed."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlite_utils import Database

from device.store import audit
from device.store.database import writing

AT_ONCE = 200
"""Every screen asks for these once a second. Older ones take their turn as these are acknowledged."""

_RINGING = "alerts AND NOT acknowledged AND verdict IS NULL"


@dataclass(frozen=True)
class RingingPerson:
    name: str
    reason: str
    external_id: str | None
    camera: str
    time: float
    """Like the camera, that of their newest hit."""
    hit_ids: list[str]
    """The newest first."""


def people(db: Database) -> list[RingingPerson]:
    """The one with the newest hit first."""
    query = f"""
        SELECT hits.id, person_id, name, reason, external_id, camera, time
        FROM hits INDEXED BY hits_ringing JOIN people ON people.id = person_id
        WHERE {_RINGING} ORDER BY time DESC LIMIT {AT_ONCE}
    """
    found: dict[str, RingingPerson] = {}
    for hit_id, person_id, name, reason, external_id, camera, time in db.execute(query):
        found.setdefault(person_id, RingingPerson(name, reason, external_id, camera, time, [])).hit_ids.append(hit_id)
    return list(found.values())


def acknowledge(db: Database, hit_ids: Iterable[str], actor: str) -> None:
    """Stop these alarms on every screen, and none that the user's has yet to show. The hits still await a review."""
    with writing(db):
        for hit_id in hit_ids:
            if db.execute(f"UPDATE hits SET acknowledged = 1 WHERE id = ? AND {_RINGING}", [hit_id]).rowcount:
                audit.record(db, actor, "acknowledge hit", hit_id)
