"""The settings thread: it carries changes in the file, whoever made them, into the running daemon."""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from sqlite_utils import Database

from device.base.folder import DataFolder
from device.base.private_files import write_private
from device.base.settings import AT_START, LiveSettings, Settings, awaiting_restart
from device.base.settings_file import SettingsFile
from device.base.worker import Worker
from device.recognition.matching.matcher import Matcher
from device.service.faults import Trouble
from device.service.settings_edit import check_broker_files
from device.store import settings_trail, shortening
from device.store.database import writing
from models.errors import UserError, in_words

log = logging.getLogger(__name__)

POLL_SECONDS = 0.25
"""A file is read once it has stayed the same for this long, since some editors write it in place."""
RETRY_SECONDS = 1
ACTOR = "settings file"
KEPT = ".retention-kept"
"""It holds the retention in force while a shorter one is unconfirmed, so that a crash confirms nothing."""


class SettingsKeeper(Worker):
    def __init__(self, folder: DataFolder, file: SettingsFile, live: LiveSettings, matcher: Matcher) -> None:
        super().__init__()
        self.file, self.locks = file, file.overrides()
        self.problem: str | None = None
        """Why the file cannot be used. The last good settings hold meanwhile."""
        self.awaiting_restart: list[str] = []
        self.unconfirmed: dict[str, float] = {}
        """Shorter retention that would erase something, and that nobody was asked about. It may be a slip."""
        self._folder, self._live, self._matcher = folder, live, matcher
        self._start = settings_trail.Started(str(file.path.resolve()), self.locks, live.current.shown())
        self._had_text, self._audited = self._has_text(), False
        self._following = threading.Lock()
        self._kept = folder.path / KEPT
        with suppress(OSError, ValueError):
            kept, wanted = json.loads(self._kept.read_text()), live.current
            longer = {name: max(one, getattr(wanted, name)) for name, one in kept.items() if name not in self.locks}
            live.current = wanted.model_copy(update=longer)

    def confirm_by_restart(self) -> None:
        """At a stop that was asked for. Editing the file and restarting is one way to shorten retention."""
        with suppress(OSError):
            self._kept.unlink()

    def troubles(self) -> Iterator[Trouble]:
        if problem := self.problem:
            yield Trouble("settings", "file", f"The last good settings are still in force. {problem}")
        elif shorter := ", ".join(f"{name} to {value:,.10g}" for name, value in self.unconfirmed.items()):
            text = f"The settings file lowers {shorter}, which would erase records. Confirm or undo it under Settings."
            yield Trouble("settings", "retention", text)

    def run(self, db: Database) -> None:
        db.execute("PRAGMA busy_timeout = 1000")
        seen, followed, tried = self._version(), None, 0.0
        while not self._stopping.is_set():
            steady, seen = seen == (version := self._version()), version
            unsettled = self.problem or self.unconfirmed or not self._audited
            if steady and (version != followed or (unsettled and time.monotonic() - tried >= RETRY_SECONDS)):
                followed, tried = version, time.monotonic()
                self.follow(db)
            self._stopping.wait(POLL_SECONDS)

    def follow(self, db: Database) -> None:
        """Any thread may call it, so as not to wait for this one."""
        with self._following:
            version = self._version()
            try:
                wanted = self._read()
            except (UserError, OSError, ValueError) as error:
                self.problem = in_words(error)
                return
            if self._version() != version:  # it was read in the middle of a save
                return
            unconfirmed = self._unconfirmed(db, wanted)
            self._remember(unconfirmed)
            self.problem, self.unconfirmed = None, unconfirmed
            self.awaiting_restart = awaiting_restart(self._start.values, wanted)
            self._apply(wanted)
            self._audited = False
            with suppress(sqlite3.DatabaseError):  # neither a full disk nor a lock holds a change up
                self._audit(db, wanted, version)
                self._audited = True

    def _audit(self, db: Database, wanted: Settings, version: tuple[int, ...]) -> None:
        names = [name for name in Settings.model_fields if name not in {*self.locks, *self.unconfirmed}]
        with writing(db):
            if self._version() == version:  # or the page or a command has just written, and audited, a later one
                settings_trail.record(db, ACTOR, wanted, names, before=wanted)
            if settings_trail.last_start(db) != self._start:
                settings_trail.note_start(db, self._start)

    def _version(self) -> tuple[int, ...]:
        try:
            found = self.file.path.stat()
        except OSError:
            return ()
        return found.st_ino, found.st_size, found.st_ctime_ns

    def _has_text(self) -> bool:
        return self.file.path.exists() and self.file.path.stat().st_size > 0

    def _read(self) -> Settings:
        if self.file.is_special:
            return self._live.current
        wanted, has_text = self.file.load(), self._has_text()
        if self._had_text and not has_text:  # as a failed save leaves it, and the defaults have no broker
            raise UserError(f"{self.file.path} is empty or gone. Put it back, or restart to have the defaults.")
        self._had_text = has_text
        check_broker_files(self._folder, self._live.current, wanted)
        return wanted

    def _unconfirmed(self, db: Database, wanted: Settings) -> dict[str, float]:
        """The page and the command ask first, and then put the new value in the audit trail."""
        current = self._live.current
        shorter = shortening.shortened(current, wanted)
        with suppress(sqlite3.DatabaseError):  # nothing is erased on a guess
            known = settings_trail.known(db)
            shorter = {name: value for name, value in shorter.items() if value != known.get(name)}
            if shorter != self.unconfirmed and not shortening.loss(db, current, current.model_copy(update=shorter)):
                return {}
        return shorter

    def _remember(self, unconfirmed: dict[str, float]) -> None:
        with suppress(OSError):  # a full disk holds no change up
            if not unconfirmed:
                self._kept.unlink()
            elif unconfirmed != self.unconfirmed or not self._kept.exists():
                write_private(self._kept, json.dumps({name: getattr(self._live.current, name) for name in unconfirmed}))

    def _apply(self, wanted: Settings) -> None:
        current, waiting = self._live.current, {*AT_START, *self.unconfirmed}
        changes = {name: value for name, value in wanted if name not in waiting and value != getattr(current, name)}
        if changes:
            self._live.current = current.model_copy(update=changes)
            if "false_alerts_per_1000" in changes:
                self._matcher.aim_at(wanted.false_alerts_per_1000)
            log.info("Settings changed: %s", ", ".join(changes))
