"""Retention in the running daemon, which a step of the clock must not turn into mass erasure."""

import time

from sqlite_utils import Database

from device.service.clock import utc_offset
from device.settings import Settings
from device.store import erasure, outbox, retention
from device.store.database import scrub
from device.store.retention import DAY

SWEEP_SECONDS = 30
RETRY_SECONDS = 5
STEP_SECONDS = 3600
"""A smaller step of the clock erases nothing more than an hour early."""


class Sweeper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._due = self._retry_due = 0.0
        self._unscrubbed = False
        self._offset = utc_offset()
        self._steps: list[tuple[float, float]] = []  # when, on the monotonic clock, and by how many days

    def sweep(self, db: Database) -> None:
        """If one is due."""
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + SWEEP_SECONDS
            settings, now = self._allowing_for_steps(), time.time()
            outbox.expire(db, now - settings.keep_hits_days * DAY)
            self._unscrubbed |= bool(retention.sweep(db, settings, now))
        if time.monotonic() >= self._retry_due:  # a reader may have kept deleted rows in the files
            self._retry_due = time.monotonic() + RETRY_SECONDS
            self._unscrubbed = self._unscrubbed and not scrub(db)
            erasure.finish(db)

    def _allowing_for_steps(self) -> Settings:
        """What was stamped before a step forward looks older than it is, until it has been kept its full time."""
        now, offset = time.monotonic(), utc_offset()
        if offset - self._offset > STEP_SECONDS:
            self._steps.append((now, (offset - self._offset) / DAY))
        self._offset = offset
        limits = {name: getattr(self._settings, name) for name in ("keep_hits_days", "keep_audit_days")}
        longer = {
            name: days + sum(step for when, step in self._steps if now - when < days * DAY)
            for name, days in limits.items()
        }
        return self._settings.model_copy(update=longer)
