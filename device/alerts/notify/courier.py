"""One destination's thread. It delivers each of its messages at least once, and holds up no other destination."""

import logging
import math
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

from sqlite_utils import Database

from device.alerts.lineup import Lineup, forget
from device.alerts.notify.failure import Undelivered
from device.alerts.notify.pacing import Pacing
from device.alerts.notify.senders import Letterhead, Parcel, Sender, sender_for
from device.alerts.unsaved import Unsaved
from device.base.worker import Worker
from device.store import destinations, outbox
from device.store.database import lazily, writing
from device.store.destinations import Destination
from models.errors import UserError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
"""Reviews and commands write to the outbox without waking this thread."""
LOSS_SECONDS = 600


class Courier(Worker):
    def __init__(self, destination: Destination, letterhead: Callable[[], Letterhead]) -> None:
        super().__init__()
        self.destination, self.problem = destination, destination.problem
        self.unsaved = Unsaved()
        self._letterhead = letterhead
        self._sender: Sender | None = None
        self._pacing = Pacing()
        self._done: set[int] = set()  # but still in the outbox
        self._sent: deque[str] = deque(maxlen=100)
        """Events' ids. A hit can move from memory to the outbox while it is on its way."""
        self._tried: set[str] = set()
        """The ids of live hits that have had their first attempt, which no pause holds back."""
        self._unrecorded: tuple[float, str | None] | None = None
        self._uncounted = 0
        self._lost = -math.inf

    @property
    def lately_lost(self) -> bool:
        """For a while after a hit or a review was given up. Not after a fault, whose telling would then never end."""
        return time.monotonic() - self._lost < LOSS_SECONDS

    def waiting(self, db: Database) -> int:
        return max(0, outbox.size(db, self.destination.id) + len(self.unsaved.waiting()) - len(self._done))

    def run(self, db: Database) -> None:
        """Once stopped, it still sends the live hits, for as long as it is given."""
        db.execute("PRAGMA busy_timeout = 50")  # tidying the outbox must not hold up a hit
        while True:
            stopping, busy = self._stopping.is_set(), False
            try:
                if not self._follow(db):
                    return
                busy = self._turn(db, stopping)
                self._record(db)
            except sqlite3.OperationalError as error:
                log.debug("A destination's messages cannot be read just now: %s", error)
            if stopping and not busy:
                return
            if not busy:
                self._sleep(POLL_SECONDS)

    def _follow(self, db: Database) -> bool:
        """Take in what an edit or a test has changed. False once the destination is removed."""
        old, new = self.destination, destinations.get(db, self.destination.id)
        if not new:
            return False
        if new.url != old.url:
            self._sender, self._pacing, self._unrecorded = None, Pacing(), None
        if not self._unrecorded:
            if (self.problem and not new.problem) or new.secret != old.secret:
                self._pacing.due = 0
            self.problem = new.problem
        self.destination = new
        return True

    def _turn(self, db: Database, only_live: bool) -> bool:
        """Make one attempt, if one is due."""
        try:
            sender = self._sender = self._sender or sender_for(self.destination.url)
        except UserError:  # as when an upgrade of Apprise drops a service
            self._note("its URL is no longer of any use")
            self._stopping.wait(10 * POLL_SECONDS)
            return False
        self.unsaved.forget_erased(db)
        if not (parcel := self._next(db, sender, only_live)):
            return False
        event_id, subject = parcel[0][1].event["id"], _subject(parcel)
        try:
            if event_id not in self._sent:
                sender.send(db, parcel, self.destination, self._letterhead())
        except Undelivered as error:
            self._note(str(error))
            if self._pacing.failed(subject, error, time.monotonic()):
                self._give_up(parcel)
        else:
            self._note(None)
            self._pacing.delivered(subject)
            self._done.update(number for number, _ in parcel)
            if len(parcel) == 1 and parcel[0][0] < 0:
                self._sent.append(event_id)
        return True

    def _next(self, db: Database, sender: Sender, only_live: bool) -> Parcel | None:
        lineup = Lineup(db, self.destination.id, self.unsaved, lambda number: number not in self._done)
        paused = time.monotonic() < self._pacing.due
        live = [[one] for one in lineup.live()]
        self._tried &= {parcel[0][1].event["id"] for parcel in live}
        for parcel in live:
            if (event_id := parcel[0][1].event["id"]) not in self._tried:
                self._tried.add(event_id)
                return parcel
        if paused or only_live:
            return None
        if found := self._first(live) or self._first(sender.backlog(lineup, self._done)):
            return found
        if self._pacing.passed_over:
            self._pacing.passed_over.clear()
            return self._next(db, sender, only_live)
        return None

    def _first(self, parcels: Iterable[Parcel]) -> Parcel | None:
        return next((one for one in parcels if _subject(one) not in self._pacing.passed_over), None)

    def _give_up(self, parcel: Parcel) -> None:
        log.error("Gave up %d message(s) that destination %s keeps refusing", len(parcel), self.destination.name)
        self._done.update(number for number, _ in parcel)
        self._uncounted += len(parcel)
        if parcel[0][1].topic != "fault":
            self._lost = time.monotonic()

    def _note(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("Alerts cannot reach destination %s: %s. They wait.", self.destination.name, problem)
        if not problem or problem != self.problem:
            self.problem, self._unrecorded = problem, (time.time(), problem)

    def _record(self, db: Database) -> None:
        """What a power cut undoes of this is only sent again."""
        with lazily(db):
            forget(db, self.unsaved, self._done)
            if self._unrecorded or self._uncounted:
                with suppress(sqlite3.DatabaseError):
                    with writing(db):
                        if self._unrecorded:
                            destinations.note_attempt(db, self.destination, *self._unrecorded)
                        outbox.count_given_up(db, self.destination.id, self._uncounted)
                    self._unrecorded, self._uncounted = None, 0


def _subject(parcel: Parcel) -> Hashable:
    message = parcel[0][1]
    return message.hit_id or message.event["data"].get("fault_id") or message.event["id"]
