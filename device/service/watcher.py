"""Carry changes in the database, whoever made them, into the running daemon; and do the housekeeping."""

import logging
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress

from sqlite_utils import Database

from device.base.worker import Worker
from device.service.cameras import Cameras
from device.service.loop import InferenceLoop
from device.service.sweeper import Sweeper
from device.service.visit_keeper import VisitKeeper
from device.store import cameras, certificates, pauses
from device.store.cameras import CameraRecord
from device.watchlist.live_gallery import LiveGallery
from models.errors import UserError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.3
SAVE_SECONDS = 3600


class Watcher(Worker):
    def __init__(
        self,
        sweeper: Sweeper,
        loop: InferenceLoop,
        gallery: LiveGallery,
        running: Cameras,
        given: Sequence[CameraRecord],
    ) -> None:
        """`given` are cameras to watch besides the stored ones."""
        super().__init__()
        self._sweeper, self._visits, self._gallery = sweeper, VisitKeeper(loop), gallery
        self._running, self._given = running, given
        self._save_due = time.monotonic() + SAVE_SECONDS

    def prepare(self, db: Database) -> None:
        """Load the gallery before the first frame, and start the cameras."""
        with suppress(sqlite3.OperationalError):  # `run` tries again, and tells why
            self._gallery.refresh(db)
        self._apply_cameras(db)

    def _apply_cameras(self, db: Database) -> None:
        certificates.keep(db, self._running.pins)
        self._running.apply([*self._given, *cameras.everyone(db)])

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
        self._sweeper.timekeeper.save(db)
        with suppress(sqlite3.DatabaseError):
            self._gallery.save_traffic(db)

    def _poll(self, db: Database) -> bool:
        """Returns whether there is more to do at once."""
        db.execute("PRAGMA busy_timeout = 1000")  # it tries again, and cameras and erasures must not wait for long
        self._running.walk_tests.tidy(db)
        self._apply_cameras(db)
        self._visits.review(db)
        try:
            self._gallery.forget_dropped(db)
            busy = self._gallery.refresh(db)
        finally:
            self._sweeper.sweep(db)  # on a full disk it is what makes room
        pauses.close_lapsed(db)
        if time.monotonic() >= self._save_due:
            self._save_due = time.monotonic() + SAVE_SECONDS
            self._gallery.save_traffic(db)
        return busy
