"""A hit as it is stored."""

from sqlite_utils import Database

from device.base.wall_clock import utc_offset
from device.recognition.outcomes import Hit
from device.store import people
from device.store.hits import HitRecord


def hit_record(db: Database, hit: Hit, camera: str) -> tuple[HitRecord, people.Person] | None:
    """The hit's row and its person, unless they have just been erased."""
    match = hit.match
    if (person := people.get(db, match.person)) is None:
        return None
    rival = match.runner_up if match.runner_up and people.get(db, match.runner_up.person) else None
    record = HitRecord(
        id=hit.record.id,
        person_id=person.id,
        camera_id=hit.record.camera,
        camera=camera,
        list=person.list,
        alerts=bool(person.alerts),
        time=hit.time + utc_offset(),
        score=match.score,
        threshold=match.threshold,
        near_tie=rival is not None,
        runner_up_id=rival.person if rival else None,
        runner_up_score=rival.score if rival else None,
    )
    return record, person
