"""Deliver the outbox at least once, and keep status and health current."""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from sqlite_utils import Database

from device.addresses import Broker
from device.alerts.connection import Connection
from device.alerts.events import payload
from device.store import outbox
from device.store.outbox import Message

log = logging.getLogger(__name__)

WINDOW = 20
"""Messages sent and not yet acknowledged."""
MAX_UNSAVED = 1000
POLL_SECONDS = 0.5
"""Commands write to the outbox from other processes, which cannot wake this thread."""
RETRY_SECONDS = 1
HEALTH_SECONDS = 10
FLUSH_SECONDS = 1.5


class Publisher:
    def __init__(self, broker: Broker, device_id: str, health: Callable[[Database], dict[str, Any]]) -> None:
        self.broker = broker
        self.problem: str | None = "not connected yet"
        self._device_id = device_id
        self._health = health
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._unsaved: dict[int, Message] = {}  # under negative numbers, apart from the outbox's
        self._unsaved_count = 0
        self._delivered: set[int] = set()  # acknowledged, but still in the outbox

    def wake(self) -> None:
        self._wake.set()

    def send_unsaved(self, message: Message) -> None:
        """For a message that the disk refused. Past MAX_UNSAVED, the oldest gives way."""
        with self._lock:
            self._unsaved_count += 1
            self._unsaved[-self._unsaved_count] = message
            self._unsaved.pop(MAX_UNSAVED - self._unsaved_count, None)
        self.wake()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()

    def run(self, db: Database) -> None:
        while not self._stopping.is_set():
            try:
                with closing(Connection(self.broker, self._device_id, self.wake)) as connection:
                    self._report(None)
                    self._serve(db, connection)
            except OSError as error:
                self._report(error.strerror or str(error))
                self._stopping.wait(RETRY_SECONDS)

    def _serve(self, db: Database, connection: Connection) -> None:
        in_flight: dict[int, int] = {}  # the connection's number: ours
        health_due, give_up = 0.0, float("inf")
        while time.monotonic() < give_up:
            self._wake.clear()
            stopping = self._stopping.is_set()
            self._settle(db, connection, in_flight)
            if connection.problem:
                raise ConnectionError(connection.problem)
            for number, message in self._next(db, set(in_flight.values())):
                in_flight[connection.publish(message.topic, payload(message, self._device_id, time.time()))] = number
            if stopping:
                give_up = min(give_up, time.monotonic() + FLUSH_SECONDS)
                if not in_flight:
                    return
            elif time.monotonic() >= health_due:
                connection.publish("health", json.dumps(self._health(db)), retain=True)
                health_due = time.monotonic() + HEALTH_SECONDS
            self._wake.wait(POLL_SECONDS)

    def _next(self, db: Database, in_flight: set[int]) -> list[tuple[int, Message]]:
        with self._lock:
            unsaved = dict(self._unsaved)
        skip = in_flight | self._delivered
        waiting = unsaved | outbox.waiting(db, WINDOW + len(skip))
        return [
            (number, message)
            for number, message in waiting.items()
            if number not in skip and (number > 0 or not _names_someone_erased(db, message))
        ][: WINDOW - len(in_flight)]

    def _settle(self, db: Database, connection: Connection, in_flight: dict[int, int]) -> None:
        while not connection.acknowledged.empty():
            number = in_flight.pop(connection.acknowledged.get(), 0)
            if number > 0:
                self._delivered.add(number)
            with self._lock:
                self._unsaved.pop(number, None)
        if self._delivered:
            try:
                outbox.remove(db, self._delivered)
                self._delivered.clear()
            except sqlite3.OperationalError as error:
                log.debug("Delivered messages stay in the outbox for now: %s", error)

    def _report(self, problem: str | None) -> None:
        if problem is None:
            log.info("Connected to the broker at %s", self.broker)
        elif problem != self.problem:
            log.warning("No connection to the broker at %s: %s. Hits wait in the outbox.", self.broker, problem)
        self.problem = problem


def _names_someone_erased(db: Database, message: Message) -> bool:
    person_id = message.event["data"].get("person", {}).get("id")
    return db.execute("SELECT 1 FROM erased WHERE id = ?", [person_id]).fetchone() is not None
