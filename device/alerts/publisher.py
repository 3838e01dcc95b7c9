"""The MQTT thread: it delivers every message at least once, and keeps status and health current."""

import json
import logging
import math
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from sqlite_utils import Database

from device.alerts.access import Access, find_access
from device.alerts.accounts import claim_name
from device.alerts.announcer import Announcer
from device.alerts.connection import Connection, connect
from device.alerts.delivery import SETTLE_SECONDS, Delivery
from device.alerts.events import payload
from device.alerts.lineup import forget
from device.alerts.status import OwnStatus
from device.alerts.unsaved import Unsaved
from device.base.folder import DataFolder
from device.base.settings import LiveSettings
from device.base.worker import Worker
from device.store import outbox
from device.store.announced import Announcements
from device.store.outbox import Message
from models.errors import UserError, in_words

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
"""Commands write to the outbox from other processes, which cannot wake this thread."""
RETRY_SECONDS = 1
HEALTH_SECONDS = 10
FLUSH_SECONDS = 1.2
LOSS_SECONDS = 600


class Publisher(Worker):
    def __init__(
        self,
        db: Database,
        folder: DataFolder,
        settings: LiveSettings,
        health: Callable[[Database], dict[str, Any]],
        headlines: Callable[[], object] = tuple,
    ) -> None:
        """Health is sent early whenever what `headlines` gives has changed."""
        super().__init__()
        self.access = find_access(db, folder, settings.current)
        """None while the box has no broker. A command can give it one at any time."""
        if self.access:
            self.access.tls()  # a wrong file stops the start
        self.problem: str | None = "not connected yet"
        self.unsaved = Unsaved()
        self._folder, self._settings, self._health, self._headlines = folder, settings, health, headlines
        self._delivered: set[int] = set()  # but still in the outbox
        self._status, self._announced = OwnStatus(), Announcements(db)
        self._settling = 0
        self._looked = 0.0
        self._loss = outbox.given_up(db), -math.inf

    def send_unsaved(self, message: Message) -> None:
        self.unsaved.add(message)
        self.wake()

    def waiting(self, db: Database) -> int:
        """Messages that the broker has yet to acknowledge."""
        return max(0, outbox.size(db) + len(self.unsaved.waiting()) - self._settling - len(self._delivered))

    def given_up(self, db: Database) -> int:
        return outbox.given_up(db) + self.unsaved.given_up

    @property
    def lately_given_up(self) -> int:
        """The total, for a while after it has risen and the broker can be told."""
        total, noticed = self._loss
        return total if time.monotonic() - noticed < LOSS_SECONDS else 0

    def run(self, db: Database) -> None:
        db.execute("PRAGMA busy_timeout = 50")  # tidying the outbox must not hold up a hit
        while not self._stopping.is_set():
            pause = 0.0  # when the broker has been changed
            try:
                self.unsaved.forget_erased(db)
                if access := self._current_access(db):
                    with suppress(UserError):  # the connection, or its first hit, tells what is wrong
                        claim_name(access)
                    with closing(connect(access, "alerts", self.wake, will=access.topic("status"))) as connection:
                        self._serve(db, connection, access)
                else:
                    pause = POLL_SECONDS
            except (OSError, UserError, sqlite3.OperationalError) as error:
                pause = RETRY_SECONDS
                self._report(in_words(error).rstrip("."))
            self._settling = 0
            self._stopping.wait(pause)

    def _current_access(self, db: Database) -> Access | None:
        if time.monotonic() - self._looked >= POLL_SECONDS:
            self._looked = time.monotonic()
            self.access = find_access(db, self._folder, self._settings.current)
        return self.access

    def _serve(self, db: Database, connection: Connection, access: Access) -> None:
        def prepare(message: Message) -> tuple[str, str]:
            text = payload(message, access.device_id, time.time(), self._settings.current.mqtt_pictures)
            return access.topic(message.topic), text

        self._status.begin(connection, status := access.topic("status"))
        delivery = Delivery(db, connection, self.unsaved, self._delivered)
        announcer, cameras = Announcer(db, connection, access, self._announced), {}
        health_sent, give_up, told = -math.inf, math.inf, None
        while self._current_access(db) == access:
            now = time.monotonic()
            answers = connection.answers()
            delivery.note_answers(answers, now)
            connection.check()
            self._report(delivery.refusal)
            self.unsaved.forget_erased(db)
            delivery.send(prepare)
            self._forget(db, delivery)
            if self._stopping.is_set():
                give_up = min(give_up, now + FLUSH_SECONDS)
                if not delivery.in_flight or now >= give_up:
                    delivery.settle(before=math.inf)
                    return self._forget(db, delivery)
            elif (headlines := self._headlines()) != told or _health_is_due(delivery, health_sent, now):
                health_sent, told, health = now, headlines, self._health(db)
                connection.publish(access.topic("health"), json.dumps(health), retain=True)
                if (total := self.given_up(db)) != self._loss[0]:
                    self._loss = total, now
                cameras = {camera["id"]: camera["name"] for camera in health["cameras"]}
            if not self._stopping.is_set():  # a stop can come before the cameras are known
                self._status.attend(connection, status, answers, received := connection.received())
                announcer.attend(self._settings.current, cameras, answers, received)
            self._sleep(POLL_SECONDS)
        return None

    def _forget(self, db: Database, delivery: Delivery) -> None:
        self._settling = len(delivery.accepted)
        forget(db, self.unsaved, self._delivered)

    def _report(self, problem: str | None) -> None:
        broker = self.access and self.access.account.broker
        if problem != self.problem and problem:
            log.warning("Alerts cannot reach the broker at %s: %s. They wait in the outbox.", broker, problem)
        elif problem != self.problem:
            log.info("Connected to the broker at %s", broker)
        self.problem = problem


def _health_is_due(delivery: Delivery, health_sent: float, now: float) -> bool:
    """Health goes early when its acknowledgement would show that earlier messages have settled."""
    settled = delivery.accepted[0][0] + SETTLE_SECONDS if delivery.accepted else math.inf
    return now - health_sent >= HEALTH_SECONDS or health_sent < settled <= now
