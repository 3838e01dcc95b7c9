"""Whom a hit names."""

from sqlite_utils import Database

from device.outcomes import Hit
from device.service.clock import utc_offset
from device.store import people
from device.store.hits import HitRecord


def hit_record(db: Database, hit: Hit, camera: str) -> tuple[HitRecord, str] | None:
    """The hit's row and the person's name, unless they have just been erased."""
    match = hit.match
    person, score = people.get(db, match.person), match.score
    if person is None:
        return None
    rival, rival_score = None, None
    if match.runner_up and (rival := people.get(db, match.runner_up.person)):
        rival_score = match.runner_up.score
        if rival.alerts and not person.alerts:
            # It could be either of them, so it alerts, under the name that the alert is for.
            person, score, rival, rival_score = rival, rival_score, person, score
    record = HitRecord(
        id=hit.record.id,
        person_id=person.id,
        camera_id=hit.record.camera,
        camera=camera,
        list=person.list,
        alerts=bool(person.alerts),
        time=hit.time + utc_offset(),
        score=score,
        threshold=match.threshold,
        near_tie=rival is not None,
        runner_up_id=rival.id if rival else None,
        runner_up_score=rival_score,
    )
    return record, person.name
