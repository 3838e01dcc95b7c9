"""The banner on every page: hits and faults that nobody has acknowledged."""

import sqlite3
import threading
from dataclasses import dataclass

from flask import Blueprint, current_app, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.current import appliance, audit_if_possible, database
from dashboard.permissions import reviewer, user
from dashboard.wording import badge
from device.service.faults import Fault
from device.store import hit_search, ringing
from device.store.cameras import CameraRecord
from device.store.database import is_damage
from device.store.ringing import RingingPerson

blueprint = Blueprint("alarms", __name__, url_prefix="/alarms")
blueprint.record(lambda state: state.app.extensions.update(fault_board=FaultBoard()))


@dataclass(frozen=True)
class Notice:
    fault: Fault
    over: bool
    acknowledged: bool

    @property
    def ringing(self) -> bool:
        return not self.over and not self.acknowledged


class FaultBoard:
    """A fault that a screen has shown stays until it is acknowledged, even if it has cleared meanwhile.

    It rings again when it gets worse.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[tuple[str, str], Fault] = {}
        self._acknowledged: set[str] = set()

    def notices(self, active: list[Fault]) -> list[Notice]:
        going_on = {fault.telling for fault in active}
        with self._lock:
            unread = {key: fault for key, fault in self._latest.items() if fault.telling not in self._acknowledged}
            self._latest = unread | {(fault.kind, fault.subject): fault for fault in active}
            self._acknowledged &= going_on
            shown = self._latest.values()
            return [Notice(one, one.telling not in going_on, one.telling in self._acknowledged) for one in shown]

    def acknowledge(self, telling: str) -> Fault | None:
        with self._lock:
            self._acknowledged.add(telling)
            return next((fault for fault in self._latest.values() if fault.telling == telling), None)


@dataclass(frozen=True)
class Alarms:
    people: list[RingingPerson]
    faults: list[Notice]
    paused: list[CameraRecord]
    """They do not ring, and cannot be dismissed."""
    unreviewed: int

    @property
    def ringing(self) -> bool:
        return bool(self.people) or any(notice.ringing for notice in self.faults)


def current_alarms() -> Alarms:
    db = database()
    faults = current_app.extensions["fault_board"].notices(appliance().faults.active)
    paused = [one.record for one in appliance().cameras.watched.values() if one.record.pause]
    try:
        return Alarms(ringing.people(db), faults, paused, hit_search.count_unreviewed(db))
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        appliance().soundness.note(error)
        return Alarms([], faults, paused, 0)  # the fault that tells of it must still ring


@blueprint.get("")
@reviewer
def state() -> ResponseReturnValue:
    now = current_alarms()
    banner = render_template("_banner.html", now=now)
    return jsonify(banner=banner, ringing=now.ringing, unreviewed=badge(now.unreviewed))


@blueprint.post("/hits")
@reviewer
def acknowledge_hits() -> ResponseReturnValue:
    ringing.acknowledge(database(), request.form["ids"].split(), user().id)
    return jsonify()


@blueprint.post("/faults/<fault_id>")
@reviewer
def acknowledge_fault(fault_id: str) -> ResponseReturnValue:
    if fault := current_app.extensions["fault_board"].acknowledge(fault_id):
        audit_if_possible(user().id, "acknowledge fault", fault.subject)
    return jsonify()
