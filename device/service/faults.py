"""What is wrong with the box, told when it begins, when it gets worse and when it ends."""

import json
import logging
import sqlite3
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlite_utils import Database

from device.alerts.events import message, timestamp
from device.alerts.notify.dispatcher import Dispatcher
from device.base.worker import Worker
from device.store.database import meta, new_id, set_meta, writing
from device.store.outbox import Message

log = logging.getLogger(__name__)

Kind = Literal[
    "camera_dead",
    "camera_blinded",
    "camera_poor",
    "overloaded",
    "stalled",
    "disk_full",
    "broker",
    "outbox",
    "destination",
    "box_lost",
    "box_fault",
    "clock",
    "fleet",
    "database",
    "backup",
    "settings",
]

RAISE_SECONDS: dict[Kind, float] = {
    "camera_dead": 2,
    "camera_blinded": 10,
    "camera_poor": 0,
    "overloaded": 2,
    "stalled": 2,
    "disk_full": 0,
    "broker": 3,
    "outbox": 0,
    "destination": 5,
    "box_lost": 0,
    "box_fault": 5,  # a follower that is back in touch takes a moment to clear its fault about that
    "clock": 15,  # a step of either clock shows until the next page
    "fleet": 10,
    "database": 0,
    "backup": 0,
    "settings": 2,  # an editor may save half a line
}
"""How long a trouble lasts before it is a fault. Lowering one tells of every flicker."""
CLEAR_SECONDS = 2
RETELL_SECONDS = 5
"""At least, so that a fault that spreads quickly is not told at each step."""
EASE_SECONDS = 30
"""A fault that has been less severe for this long is told again if it worsens. Lowering it tells of every wobble."""
STARTUP_SECONDS = 15
"""A fault from before a restart stays this long, since a dead camera takes a while to show itself again."""
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Trouble:
    """Something that is wrong at this moment."""

    kind: Kind
    subject: str
    text: str
    severity: int = 0
    """Its fault is told again when this rises."""


@dataclass(frozen=True)
class Fault:
    id: str
    kind: Kind
    subject: str
    """The id of the camera, box or destination, or a part of this one, such as "disk" or "broker"."""
    text: str
    """A sentence for an operator."""
    since: float
    """UTC seconds."""
    severity: int = 0
    worsened: int = 0
    """How many times."""

    @property
    def telling(self) -> str:
        """An id that changes whenever it is told again."""
        return f"{self.id}-{self.worsened}" if self.worsened else self.id


class FaultTracker:
    """Turns troubles that last into faults. It is given the time, on the monotonic clock."""

    def __init__(self, restored: Iterable[Fault], now: float) -> None:
        self.faults = {(fault.kind, fault.subject): fault for fault in restored}
        self._began: dict[tuple[Kind, str], float] = {}
        self._ends = dict.fromkeys(self.faults, now + STARTUP_SECONDS)
        self._told, self._peaked = dict.fromkeys(self.faults, now), dict.fromkeys(self.faults, now)

    def update(self, troubles: Iterable[Trouble], now: float, utc: float) -> tuple[list[Fault], list[Fault]]:
        """Returns the faults that are raised or have got worse, and those cleared."""
        present = {(trouble.kind, trouble.subject): trouble for trouble in troubles}
        self._began = {key: self._began.get(key, now) for key in present}
        raised = []
        for key, trouble in present.items():
            lasted = now - self._began[key]
            if old := self.faults.get(key):
                self.faults[key] = self._follow(old, trouble, now)
            elif lasted >= RAISE_SECONDS[trouble.kind]:
                self.faults[key] = Fault(new_id(), *key, trouble.text, utc - lasted, trouble.severity)
            if (fault := self.faults.get(key)) and fault.telling != (old and old.telling):
                self._told[key] = self._peaked[key] = now
                raised.append(fault)
        self._ends = {key: now + CLEAR_SECONDS if key in present else self._ends[key] for key in self.faults}
        return raised, [self.faults.pop(key) for key, end in self._ends.items() if now >= end]

    def _follow(self, old: Fault, trouble: Trouble, now: float) -> Fault:
        key, fault = (old.kind, old.subject), replace(old, text=trouble.text)
        if trouble.severity > old.severity and now - self._told[key] >= RETELL_SECONDS:
            return replace(fault, severity=trouble.severity, worsened=old.worsened + 1)
        if trouble.severity >= old.severity:
            self._peaked[key] = now
        return replace(fault, severity=trouble.severity) if now - self._peaked[key] >= EASE_SECONDS else fault


class Faults(Worker):
    """The thread that looks for faults and publishes them."""

    def __init__(self, dispatcher: Dispatcher, troubles: Callable[[], Iterable[Trouble]]) -> None:
        super().__init__()
        self.active: list[Fault] = []
        """Oldest first. It is replaced and never changed, so any thread may read it."""
        self._dispatcher = dispatcher
        self._troubles = troubles

    def run(self, db: Database) -> None:
        db.execute("PRAGMA busy_timeout = 1000")
        restored = [Fault(**row) for row in json.loads(meta(db, "faults") or "[]")]
        tracker = FaultTracker(restored, time.monotonic())
        while not self._stopping.wait(POLL_SECONDS):
            raised, cleared = tracker.update(self._troubles(), time.monotonic(), time.time())
            self.active = list(tracker.faults.values())
            if raised or cleared:
                news = [announce(one, "raised") for one in raised] + [announce(one, "cleared") for one in cleared]
                self._tell(db, news)

    def _tell(self, db: Database, messages: list[Message]) -> None:
        try:
            with writing(db):
                set_meta(db, "faults", json.dumps([asdict(fault) for fault in self.active]))
                for one in messages:
                    self._dispatcher.add(db, one)
        except sqlite3.DatabaseError:
            for one in messages:
                self._dispatcher.send_unsaved(one)
        self._dispatcher.hurry()


def announce(fault: Fault, state: str) -> Message:
    """Log it, and give its message."""
    fields = {"DOORSIGHT_FAULT": fault.kind, "DOORSIGHT_SUBJECT": fault.subject}
    log.log(logging.WARNING if state == "raised" else logging.INFO, "Fault %s: %s", state, fault.text, extra=fields)
    data = {"fault_id": fault.id, "state": state, "kind": fault.kind, "subject": fault.subject, "text": fault.text}
    made = message("fault", f"{fault.telling}-{state}", time.time(), data | {"since": timestamp(fault.since)})
    return replace(made, camera_id=fault.subject if fault.kind.startswith("camera_") else None)
