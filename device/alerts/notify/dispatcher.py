"""The daemon's way out for a message, to the broker and to destinations. It keeps a courier running for each."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import Any

from sqlite_utils import Database

from device.alerts.notify.courier import POLL_SECONDS, Courier
from device.alerts.notify.senders import Letterhead
from device.alerts.publisher import Publisher
from device.base.worker import Worker
from device.store import destinations, outbox
from device.store.outbox import Message

log = logging.getLogger(__name__)

FLUSH_SECONDS = 0.3
"""At a stop, for the last hits to reach the destinations that are well."""


class Dispatcher(Worker):
    def __init__(
        self, db: Database, publisher: Publisher, letterhead: Callable[[], Letterhead], start: Callable[[Courier], None]
    ) -> None:
        """`start` gives a courier its thread."""
        super().__init__()
        self._publisher, self._letterhead, self._start = publisher, letterhead, start
        self._couriers: dict[str, Courier] = {}
        """It is replaced and never changed, so any thread may read it."""
        self._started: set[Courier] = set()
        self._follow(db)

    def add(self, db: Database, message: Message) -> None:
        """Call it inside the transaction of the change that the message announces, and `hurry` after that."""
        outbox.add(db, message, broker=bool(self._publisher.access))

    def send_unsaved(self, message: Message) -> None:
        """It reads no disk."""
        known = [one.destination for one in self._couriers.values()]
        wanted = outbox.recipients(message, known, broker=bool(self._publisher.access))
        for recipient, worker in self._workers().items():
            if recipient in wanted:
                worker.unsaved.add(message)
        self.hurry()

    def save(self, db: Database, message: Message) -> None:
        """In place of `add`, for a hit that went to `send_unsaved`. It is safer in the outbox for those who lack it."""
        lacking = [id for id, worker in self._workers().items() if worker.unsaved.of(str(message.hit_id))]
        still_there = {outbox.BROKER, *(one.id for one in destinations.everyone(db))}
        outbox.add_for(db, message, still_there.intersection(lacking))

    def saved(self, hit_id: str) -> None:
        """Once a hit is committed."""
        for worker in self._workers().values():
            worker.unsaved.remove(worker.unsaved.of(hit_id))
        self.hurry()

    def hurry(self) -> None:
        for worker in (*self._workers().values(), self):
            worker.wake()

    def _workers(self) -> dict[str, Publisher | Courier]:
        return {outbox.BROKER: self._publisher, **self._couriers}

    def problems(self) -> Iterator[tuple[str, str, int]]:
        """Each failing destination's id, a sentence for an operator, and how bad it is."""
        for id, courier in self._couriers.items():
            name = courier.destination.name
            if problem := courier.problem:
                yield id, f"Alerts cannot reach the destination {name}: {problem}.", 0
            elif courier.lately_lost:
                yield id, f"The destination {name} kept refusing an alert, which was given up. See Hits.", 1

    def health(self, db: Database) -> list[dict[str, Any]]:
        return [
            {
                "id": id,
                "name": one.destination.name,
                "problem": one.problem,
                "waiting": one.waiting(db),
                "given_up": one.destination.given_up + one.unsaved.given_up,
            }
            for id, one in self._couriers.items()
        ]

    def run(self, db: Database) -> None:
        while not self._stopping.is_set():
            try:
                self._follow(db)
            except sqlite3.OperationalError as error:
                log.debug("The destinations cannot be read just now: %s", error)
            current = set(self._couriers.values())
            for courier in current - self._started:
                self._start(courier)
            for courier in self._started - current:
                courier.stop()
            self._started = current
            self._sleep(POLL_SECONDS)
        deadline = time.monotonic() + FLUSH_SECONDS
        for courier in self._started:
            courier.stop()
        for courier in self._started:
            courier.join(0 if courier.problem else deadline - time.monotonic())

    def _follow(self, db: Database) -> None:
        known = self._couriers
        self._couriers = {
            one.id: known.get(one.id) or Courier(one, self._letterhead) for one in destinations.everyone(db)
        }
