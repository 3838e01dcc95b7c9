"""The store thread: it writes the pipeline's outcomes, so that the disk never stalls the inference loop."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from sqlite_utils import Database

from device.alerts.events import hit_message
from device.alerts.notify.dispatcher import Dispatcher
from device.base.settings import LiveSettings
from device.base.wall_clock import clock_synced, utc_offset
from device.base.worker import Worker
from device.recognition.outcomes import Hit, Outcome, Pass, Seen
from device.service.hit_picture import scene
from device.service.hit_record import hit_record
from device.service.survey import Survey
from device.store import counts, hits, passes, people
from device.store.database import has, is_locked, lazily, writing
from device.store.following import review_url
from device.store.outbox import Message
from device.store.pictures import jpeg

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_WAITING = 64
"""In each of the three queues. A new hit holds a frame."""
PATIENCE_SECONDS = 0.5
"""How long a hit waits for the write lock before it goes out from memory."""
LOCKED_SECONDS = 10
"""A lock held for less than this is somebody's ordinary work, and no problem."""
WRITES = ("passes", "pass_faces", "pass_features", "hits", "hit_pictures", "outbox", "activity")


@dataclass(frozen=True)
class _Described:
    track: Pass
    record: hits.HitRecord
    face: bytes
    scene: bytes
    message: Message | None
    """None if it is on a list that only logs."""


class Recorder(Worker):
    def __init__(
        self, settings: LiveSettings, dispatcher: Dispatcher, survey: Survey, camera_name: Callable[[str], str]
    ) -> None:
        super().__init__()
        self.problem: str | None = None
        """Why writes fail, until one succeeds."""
        self.dropped = 0
        self.passes = 0
        """Decided since the start."""
        self._settings, self._dispatcher, self._survey, self._camera_name = settings, dispatcher, survey, camera_name
        self._hits: deque[Hit] = deque(maxlen=MAX_WAITING)
        self._unwritten: deque[_Described] = deque(maxlen=MAX_WAITING)
        self._others: deque[Pass | Seen] = deque(maxlen=MAX_WAITING)
        self._failing_since: float | None = None

    def report(self, outcome: Outcome) -> None:
        if isinstance(outcome, Pass):
            self.passes += 1
            self._survey.note(outcome)
        if isinstance(outcome, Hit):
            self._queue(self._hits, outcome)
        elif isinstance(outcome, Seen) or not outcome.walk_test:
            self._queue(self._others, outcome)

    def _queue(self, queue: deque[T], item: T) -> None:
        with self._changed:
            self.dropped += len(queue) == MAX_WAITING
            queue.append(item)
            self.wake()

    def run(self, db: Database) -> None:
        """Once stopped, it still writes what is already waiting, if the disk takes it."""
        db.execute(f"PRAGMA busy_timeout = {PATIENCE_SECONDS * 1000:.0f}")
        while True:
            with self._changed:
                self._wait_for(lambda: self._hits or self._unwritten or self._others)
                hit = self._hits.popleft() if self._hits else None
            if hit:
                self._raise(db, hit)
            elif not self._catch_up(db):
                if self._stopping.is_set() and not self._hits:
                    return
                self._wait_for(lambda: self._hits, PATIENCE_SECONDS)

    def _catch_up(self, db: Database) -> bool:
        """Write the oldest thing that waits. False if there is none, or if it has to wait some more."""
        if self._unwritten:
            late = self._unwritten[0]
            if done := self._attempt(lambda: self._store(db, late, self._dispatcher.save)):
                self._unwritten.popleft()
            return done
        if not self._others:
            return False
        outcome = self._others[0]
        if done := self._attempt(lambda: self._keep(db, outcome)):
            with self._changed:
                if self._others[0] is outcome:  # unless newer ones have pushed it out
                    self._others.popleft()
        return done

    def _attempt(self, write: Callable[[], None]) -> bool:
        try:
            write()
        except sqlite3.IntegrityError as error:
            log.error("The database will never take one record: %s", error)
            self.dropped += 1
        except sqlite3.DatabaseError as error:
            self._failing_since = self._failing_since or time.monotonic()
            brief = is_locked(error) and time.monotonic() - self._failing_since < LOCKED_SECONDS
            if not brief and str(error) != self.problem:
                log.error("Cannot write to the database: %s. Hits still go out.", error)
                self.problem = str(error)
            return False
        self.problem = self._failing_since = None
        return True

    def _keep(self, db: Database, outcome: Pass | Seen) -> None:
        """Nobody has been told of these, so they need not each wait for the disk."""
        with lazily(db), writing(db):
            if isinstance(outcome, Seen):
                hits.mark_seen(db, outcome.hit_id, outcome.time + utc_offset())
                return
            camera, rate = self._camera_name(outcome.camera), self._settings.current.false_alerts_per_1000
            counts.add_pass(db, outcome.camera, camera, outcome.ended + utc_offset(), rate)
            if outcome.person is None and not self._settings.current.keep_unmatched_minutes:
                return
            # Neither an erased person nor an erased hit comes back because their track was still open.
            erased_person = outcome.match and not people.get(db, outcome.match.person)
            erased_hit = outcome.alert_frame is not None and not has(db, "passes", outcome.id)
            if not erased_person and not erased_hit:
                passes.save(db, outcome, camera, utc_offset())

    def _raise(self, db: Database, hit: Hit) -> None:
        try:
            one = self._describe(db, hit)
        except sqlite3.DatabaseError:
            self._queue(self._hits, hit)  # for the next run, which reads around the damage
            raise
        if not one:
            return
        if not hit.record.walk_test:
            fields = {"DOORSIGHT_HIT": one.record.id, "DOORSIGHT_CAMERA": one.record.camera}
            log.info("Hit %s at %s", one.record.id, one.record.camera, extra=fields)
            with suppress(sqlite3.DatabaseError):  # the next attempt tells why
                if not self._failing_since:
                    self._store(db, one, self._dispatcher.add)
                    return
            self._failing_since = self._failing_since or time.monotonic()
            self._queue(self._unwritten, one)
        if one.message:
            self._dispatcher.send_unsaved(one.message)

    def _store(self, db: Database, one: _Described, queue: Callable[[Database, Message], None]) -> None:
        record = one.record
        # Looked at before the lock too, so that an erased person's face does not wait in memory for the disk.
        if not _still_listed(db, one):
            return
        with writing(db):
            if not _still_listed(db, one):
                return
            if record.runner_up_id and not people.get(db, record.runner_up_id):
                record = replace(record, runner_up_id=None, runner_up_score=None)
            passes.save(db, one.track, record.camera, utc_offset())
            hits.add(db, record, one.face, one.scene)
            if one.message:
                queue(db, one.message)
        self._dispatcher.saved(record.id)

    def _describe(self, db: Database, hit: Hit) -> _Described | None:
        """None if the person has just been erased."""
        if not (found := hit_record(db, hit, self._camera_name(hit.record.camera))):
            return None
        record, person = found
        face, message, test = jpeg(hit.face), None, hit.record.walk_test
        if record.alerts or test:
            url = review_url(db, record.person_id) or self._settings.current.dashboard_url
            message = replace(hit_message(record, person, url, clock_synced(), "test" if test else "hit"), face=face)
        return _Described(hit.record, record, face, jpeg(scene(hit), 80), message)


def _still_listed(db: Database, one: _Described) -> bool:
    return all(people.get(db, person) for person in (one.record.person_id, one.track.person) if person)
