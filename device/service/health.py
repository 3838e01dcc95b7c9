"""How the box is doing: its troubles, its health message, and the vitals for a fleet's leader."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sqlite_utils import Database

from device.alerts.events import timestamp
from device.backup import attempts
from device.base.wall_clock import clock_synced
from device.fleet.messages import Vitals
from device.service.faults import Trouble
from device.service.survey import unjudged_shares
from device.service.troubles import camera_troubles, disk_troubles, loop_troubles, placement_troubles
from device.store import erasure

if TYPE_CHECKING:
    from device.service.appliance import Appliance


def troubles(box: Appliance) -> Iterator[Trouble]:
    yield from camera_troubles(box.cameras.watched, box.loop.views)
    yield from placement_troubles(box.cameras.watched, box.survey)
    yield from loop_troubles(box.turning, box.loop.neglected, box.cameras.watched)
    yield from disk_troubles(shutil.disk_usage(box.folder.path).free, box.recorder.problem)
    if damage := box.soundness.problem(box.recorder.problem, box.fleet.problem):
        yield Trouble("database", "database", damage, severity=int(box.soundness.misses_hits))
    for subject, text in {
        "backup": attempts.problem(box.folder),
        "erasure": erasure.unreached(box.folder),
    }.items():
        if text:
            yield Trouble("backup", subject, text)
    if (access := box.mqtt.access) and (problem := box.mqtt.problem):
        yield Trouble("broker", "broker", f"Alerts cannot reach the broker at {access.account.broker}: {problem}.")
    elif box.fleet.problem and not box.fleet.replaced:
        yield Trouble("fleet", "fleet", f"The fleet is not syncing: {box.fleet.problem}.")
    if total := box.mqtt.lately_given_up:
        text = f"Alerts waited too long and were given up: {total:,} so far. See Hits."
        # By its digits, since each telling can push another message out of a full outbox.
        yield Trouble("outbox", "outbox", text, severity=len(str(total)))
    yield from box.settings_keeper.troubles()
    yield from (Trouble("destination", *one) for one in box.dispatcher.problems())
    yield from (Trouble(*one) for one in box.fleet.troubles())


def headlines(box: Appliance) -> object:
    cameras = [(id, one.state.status, one.record.pause) for id, one in box.cameras.watched.items()]
    return cameras, box.faults.active, box.turning


def vitals(box: Appliance) -> Vitals:
    """What a fleet's leader is told of this box."""
    states = [one.state.status for one in box.cameras.watched.values()]
    vitals = Vitals(
        url=box.settings.dashboard_url,
        embedder=box.models.embedder.model.id,
        people=len(box.matcher.gallery),
        cameras=len(states),
        cameras_online=states.count("online"),
    )
    for fault in box.faults.active:
        vitals = vitals.with_fault(f"{fault.kind}:{fault.subject}", fault.text, fault.worsened)
    for id, one in box.cameras.watched.items():
        if notice := one.record.pause_notice:
            vitals = vitals.with_fault(f"paused:{id}", notice)
        if box.survey.walk_tests.seconds_left(id):
            text = f"A walk test is on at {one.record.name}, so it raises no hits."
            vitals = vitals.with_fault(f"walk_test:{id}", text)
    return vitals


def report(box: Appliance, db: Database) -> dict[str, Any]:
    """The payload of the health topic. It names no person and holds no password."""
    publisher, access = box.mqtt, box.mqtt.access
    return {
        "time": timestamp(time.time()),
        "clock_synced": clock_synced(),
        "inference": "running" if box.turning else "stalled",
        "runtime": box.models.runtime,
        "embedder": box.models.embedder.model.id,
        "calibration": box.matcher.state,
        "cameras": [
            {
                "id": id,
                "name": one.record.name,
                "status": one.state.status,
                "problem": one.state.problem,
                "paused_until": one.record.paused_until,
                "fps": round(one.state.fps, 1),
                "dropped_frames": box.loop.dropped[id],
                "passes": len(box.survey.samples(id)),
                "unjudged": unjudged_shares(box.survey.samples(id)),
            }
            for id, one in box.cameras.watched.items()
        ],
        "disk": {
            "free_bytes": shutil.disk_usage(box.folder.path).free,
            "problem": box.recorder.problem,
            "dropped_records": box.recorder.dropped,
        },
        "broker": access and {"address": str(access.account.broker), "problem": publisher.problem},
        "outbox": {"waiting": publisher.waiting(db), "given_up": publisher.given_up(db)},
        "destinations": box.dispatcher.health(db),
        "faults": [{"id": one.id, "kind": one.kind, "text": one.text} for one in box.faults.active],
        "fleet": box.fleet.health(db),
        "watchlist": {
            "revision": box.gallery.revision,
            "people": len(box.matcher.gallery),
            "awaiting_features": len(box.gallery.lacking),
        },
    }
