"""The store thread: it writes the pipeline's outcomes, so that the disk never stalls the inference loop."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from sqlite_utils import Database

from device.alerts.events import hit_message
from device.alerts.publisher import Publisher
from device.outcomes import Hit, Outcome, Pass, Seen
from device.service.clock import clock_synced, utc_offset
from device.service.hit_picture import scene
from device.service.survey import Survey
from device.settings import Settings
from device.store import hits, outbox, passes, people
from device.store.database import writing
from device.store.pictures import jpeg

log = logging.getLogger(__name__)

MAX_WAITING = 64
"""Of hits, and again of other outcomes. A hit holds a whole frame."""


class Recorder:
    def __init__(
        self, settings: Settings, publisher: Publisher | None, survey: Survey, camera_name: Callable[[str], str]
    ) -> None:
        self.problem: str | None = None
        """Why the last write failed, until one succeeds."""
        self.dropped = 0
        self._settings = settings
        self._survey = survey
        self._publisher = publisher
        self._camera_name = camera_name
        self._changed = threading.Condition()
        self._hits: deque[Outcome] = deque(maxlen=MAX_WAITING)
        self._others: deque[Outcome] = deque(maxlen=MAX_WAITING)
        self._stopping = False

    def report(self, outcome: Outcome) -> None:
        with self._changed:
            queue = self._hits if isinstance(outcome, Hit) else self._others
            self.dropped += len(queue) == MAX_WAITING
            queue.append(outcome)
            self._changed.notify()

    def stop(self) -> None:
        """What is already waiting is still written."""
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def run(self, db: Database) -> None:
        while outcome := self._next():
            try:
                self.write(db, outcome)
                self.problem = None
            except sqlite3.DatabaseError as error:
                if str(error) != self.problem:
                    log.error("Cannot write to the database: %s. Hits still go out, but are not kept.", error)
                self.problem = str(error)

    def _next(self) -> Outcome | None:
        with self._changed:
            self._changed.wait_for(lambda: self._hits or self._others or self._stopping)
            queue = self._hits or self._others
            return queue.popleft() if queue else None

    def write(self, db: Database, outcome: Outcome) -> None:
        match outcome:
            case Hit() if outcome.record.walk_test:
                self._send_test(db, outcome)
            case Hit():
                self._raise(db, outcome)
            case Pass():
                self._survey.note(outcome)
                if not outcome.walk_test:
                    self._keep(db, outcome)
            case Seen():
                hits.mark_seen(db, outcome.hit_id, outcome.time + utc_offset())

    def _keep(self, db: Database, record: Pass) -> None:
        with writing(db):
            passes.count(db, record.camera, record.ended + utc_offset())
            if record.person is None and not self._settings.keep_unmatched_minutes:
                return
            # Neither an erased person nor an erased hit comes back because their track was still open.
            erased_person = record.match and not people.get(db, record.match.person)
            erased_hit = record.alert_frame is not None and not passes.exists(db, record.id)
            if not erased_person and not erased_hit:
                passes.save(db, record, self._camera_name(record.camera), utc_offset())

    def _send_test(self, db: Database, hit: Hit) -> None:
        if self._publisher and (found := self._describe(db, hit)):
            self._publisher.send_unsaved(hit_message(*found, self._settings.dashboard_url, clock_synced(), "test"))

    def _raise(self, db: Database, hit: Hit) -> None:
        if not (found := self._describe(db, hit)):
            return
        record, name = found
        message = hit_message(record, name, self._settings.dashboard_url, clock_synced())
        publisher = self._publisher if record.alerts else None
        pictures = jpeg(hit.face), jpeg(scene(hit), 80)
        try:
            with writing(db):
                if not people.get(db, hit.match.person) or not people.get(db, record.person_id):
                    return
                if record.runner_up_id and not people.get(db, record.runner_up_id):
                    record = replace(record, runner_up_id=None, runner_up_score=None)
                passes.save(db, hit.record, record.camera, utc_offset())
                hits.add(db, record, *pictures)
                if publisher:
                    outbox.add(db, message)
        except sqlite3.DatabaseError:
            if publisher:
                publisher.send_unsaved(message)
            raise
        if publisher:
            publisher.wake()
        log.info("Hit %s at %s", record.id, record.camera)

    def _describe(self, db: Database, hit: Hit) -> tuple[hits.HitRecord, str] | None:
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
        record = hits.HitRecord(
            id=hit.record.id,
            person_id=person.id,
            camera_id=hit.record.camera,
            camera=self._camera_name(hit.record.camera),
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
