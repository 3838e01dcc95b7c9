"""Whether the database is damaged, and how the daemon's threads carry on if it is."""

import logging
import sqlite3
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from threading import current_thread
from typing import TypeVar

from sqlite_utils import Database

from device.base.worker import Worker
from device.store import salvage
from device.store.ages import DAY
from device.store.database import MALFORMED, Damaged, as_damage, check_pages, is_damage, meta, path_of
from models.errors import in_words

log = logging.getLogger(__name__)

T = TypeVar("T")
Connect = Callable[[], AbstractContextManager[Database]]

RETRY_SECONDS = 1
FIX = "Run `doorsight doctor` for the backup to restore, and check the disk."


class Soundness(Worker):
    """Its own thread reads the whole file, at the start and once a day, to find what no query has met yet."""

    def __init__(self) -> None:
        super().__init__()
        self.damaged = False
        """It stays so, since a restore needs the daemon stopped."""
        self.in_doubt = False
        """Until the first reading ends. A torn page can make a hit on hold look like any other, with no error."""
        self._tables: set[str] = set()
        """The damaged ones among those that alerting needs."""
        self._checking: Database | None = None

    def prepare(self, db: Database) -> None:
        """Before the gallery is loaded, since a torn index can leave people out of it with no error."""
        self.in_doubt = True
        if tables := salvage.damaged_tables(db):
            self.note(f"in its {', '.join(tables)}", tables)

    def run(self, db: Database) -> None:
        self._checking = db
        while not self.damaged and not self._stopping.is_set():
            try:
                check_pages(db)
            except Damaged as error:
                self.note(error.why, salvage.damaged_tables(db))
            except sqlite3.OperationalError as error:  # a lock, the disk, or the stop
                log.debug("The database could not be checked: %s", error)
            self.in_doubt = self._stopping.is_set()
            self._stopping.wait(DAY)

    def stop(self) -> None:
        super().stop()
        with suppress(sqlite3.ProgrammingError):  # it has ended already
            if self._checking:
                self._checking.conn.interrupt()

    def note(self, cause: object, tables: Collection[str] = ()) -> None:
        self._tables = self._tables.union(tables)
        if not self.damaged:
            log.error("The database is damaged: %s", cause)
        self.damaged = True

    @property
    def misses_hits(self) -> bool:
        return not self._tables.isdisjoint(salvage.WATCHING)

    def problem(self, *others: str | None) -> str | None:
        """A fault's text. `others` are the problems of threads that keep their failures to themselves."""
        if MALFORMED in others:
            self.note(MALFORMED)
        if self.misses_hits:
            return f"The database is damaged, also where it keeps people or cameras, so hits may be missed. {FIX}"
        return f"The database is damaged. Hits still go out, but may not be kept. {FIX}" if self.damaged else None

    def keep_running(
        self, worker: Worker, connect: Connect, run: Callable[[Database], None], writes: Collection[str] | None
    ) -> None:
        """A thread's work, which no damage ends. A new process would only meet the same."""
        told = None
        while True:
            try:
                return self.carry_on(connect, run, writes)
            except Exception as error:
                if isinstance(error, Damaged) or is_damage(error):
                    self.note(error)
                if not self.damaged:
                    raise
                if told != (told := repr(error)):
                    name, why = current_thread().name, in_words(error)
                    log.warning("The %s thread is held up by the damaged database: %s", name, why)
            if worker.is_stopped(within=RETRY_SECONDS):
                return None

    def carry_on(self, connect: Connect, work: Callable[[Database], T], writes: Collection[str] | None = ()) -> T:
        """If `work` meets damage, do it again on a connection that reads around it. Raises Damaged if that fails too.

        That connection can write only to the tables in `writes`, and to sound ones among those that alerting needs.
        With None there is no second try.
        """
        if writes is None or not self._tables:
            with connect() as db:
                try:
                    return work(db)
                except Exception as error:  # what a bad page yields can fail in any way
                    if is_damaged := (tables := salvage.damaged_tables(db)) or is_damage(error):
                        self.note(error, tables)
                    if writes is None or not is_damaged:
                        raise
        with connect() as db, as_damage(path := path_of(db)):
            salvage.read_around(db, writes or ())
            if None in (meta(db, "device_id"), meta(db, "revision"), meta(db, "secret_key")):
                raise Damaged(path, "the box's own name cannot be read")
            return work(db)
