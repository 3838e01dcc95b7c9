"""Carry changes in the database, whoever made them, into the running daemon; and do the housekeeping."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from sqlite_utils import Database

from device.matching.visits import VISIT_SECONDS
from device.service.cameras import Cameras
from device.service.loop import InferenceLoop
from device.settings import Settings
from device.store import cameras, hits, retention
from device.store.database import scrub
from device.watchlist.live import LiveGallery
from models.errors import UserError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.4
SWEEP_SECONDS = 30
SAVE_SECONDS = 3600


class Watcher:
    def __init__(
        self,
        settings: Settings,
        loop: InferenceLoop,
        gallery: LiveGallery,
        running: Cameras,
        given: Sequence[cameras.CameraRecord],
    ) -> None:
        """`given` are cameras to watch besides the stored ones."""
        self._settings = settings
        self._loop = loop
        self._gallery = gallery
        self._running = running
        self._given = given
        self._stopping = threading.Event()
        self._sweep_due = self._save_due = 0.0
        self._ended_visits: set[str] = set()

    def stop(self) -> None:
        self._stopping.set()

    def run(self, db: Database) -> None:
        problem = None
        while not self._stopping.is_set():
            busy = False
            try:
                busy = self._poll(db)
                problem = None
            except (sqlite3.OperationalError, UserError) as error:
                if str(error) != problem and not self._stopping.is_set():
                    log.warning("Cannot apply the latest changes yet: %s", error)
                problem = str(error)
            self._stopping.wait(0 if busy else POLL_SECONDS)
        self._running.stop()
        with suppress(sqlite3.OperationalError):
            self._gallery.save_traffic(db)

    def _poll(self, db: Database) -> bool:
        """Returns whether there is more to do at once."""
        self._running.apply([*self._given, *cameras.everyone(db)])
        rejected = set(hits.rejected(db, time.time() - VISIT_SECONDS))
        for hit_id in rejected - self._ended_visits:
            self._loop.call(partial(self._loop.pipeline.visits.end, hit_id))
        self._ended_visits = rejected
        busy = self._gallery.refresh(db)
        if time.monotonic() >= self._sweep_due:
            self._sweep_due = time.monotonic() + SWEEP_SECONDS
            if retention.sweep(db, self._settings, time.time()):
                scrub(db)
        if time.monotonic() >= self._save_due:
            self._save_due = time.monotonic() + SAVE_SECONDS
            self._gallery.save_traffic(db)
        return busy
