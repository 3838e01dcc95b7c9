"""The running daemon's housekeeping: retention, the quota, and taking erased bytes out of every file."""

import shutil
import sqlite3
import time
from contextlib import suppress

from sqlite_utils import Database

from device.backup import own_backups
from device.base.ballast import keep_ballast
from device.base.folder import DataFolder
from device.base.settings import LiveSettings
from device.service.soundness import Soundness
from device.service.timekeeper import Timekeeper
from device.store import ages, erasure, outbox, quota, retention, shortening
from device.store.ages import DAY
from device.store.database import connect_to, is_damage, lazily, path_of, scrub, writing

SWEEP_SECONDS = 30
RETRY_SECONDS = 2
"""After a reader or a backup kept erased bytes from going."""


class Sweeper:
    def __init__(self, settings: LiveSettings) -> None:
        self.timekeeper = Timekeeper()
        self.soundness = Soundness()
        self._settings, self._swept_by = settings, settings.current
        self._due = self._strangers_due = self._backups_due = self._safe_size = 0.0

    def sweep(self, db: Database) -> None:
        """Follow the clock, and sweep if that is due."""
        if shortening.shortened(self._swept_by, settings := self._settings.current):
            self._due = self._strangers_due = self._backups_due = self._safe_size = 0.0
        self._swept_by = settings
        try:
            if self.soundness.in_doubt or self.soundness.damaged:
                self._sweep_strangers(db)
                return
            now = self.timekeeper.follow(db)
            if time.monotonic() >= self._due:
                self._due = time.monotonic() + SWEEP_SECONDS
                self._sweep(db, now)
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self.soundness.note(error)
            elif not self.soundness.damaged:
                raise

    def _sweep_strangers(self, db: Database) -> None:
        """Nothing else goes, here or in a backup, since it may only seem to be due."""
        if time.monotonic() >= self._strangers_due:
            self._strangers_due = time.monotonic() + SWEEP_SECONDS
            with connect_to(path_of(db)) as whole:  # `db` may be reading around the damage
                whole.execute("PRAGMA busy_timeout = 1000")
                retention.sweep_unmatched(whole, self._settings.current, self.timekeeper.follow(whole))
                scrub(whole)

    def _sweep(self, db: Database, now: float) -> None:
        with lazily(db), writing(db):
            ages.adopt(db, now)
        outbox.expire(db, now - self._settings.current.keep_hits_days * DAY)
        retention.sweep(db, self._settings.current, now)
        keep_ballast(path_of(db).parent)
        free = shutil.disk_usage(path_of(db)).free
        self._safe_size = quota.enforce(db, self._settings.current.quota_mb * 1e6, free, self._safe_size)
        erasure.reapply(db, DataFolder(path_of(db).parent))  # one whose commit the disk refused
        if not all([scrub(db), erasure.finish(db), own_backups.forget(db)]):
            self._due = time.monotonic() + RETRY_SECONDS
        self._expire_backups(db)

    def _expire_backups(self, db: Database) -> None:
        if time.monotonic() >= self._backups_due:
            now, settings = min(self.timekeeper.now(), time.time()), self._settings.current
            with suppress(OSError):  # as while a backup is being made
                own_backups.expire(db, now - settings.keep_hits_days * DAY, now - settings.keep_audit_days * DAY)
                self._backups_due = time.monotonic() + DAY
