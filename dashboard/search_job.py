"""Searches, each with a thread that runs it, holds its result in memory for a while, and then forgets it."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from flask import abort
from sqlite_utils import Database

from device.search.held import HeldScores
from device.search.query import Query
from device.search.ranking import Ranking
from device.service.appliance import Appliance
from device.store.database import has, new_id
from device.store.erasure import count_erased
from models.errors import UserError, in_words

log = logging.getLogger(__name__)

MAX_RUNNING = 2
MAX_KEPT = 10
KEPT_MINUTES = 30
CHECK_SECONDS = 1
SLICE_SECONDS = 0.02
"""Of CPU time, after which a search lets the cameras go first."""


class _Cancelled(Exception):
    pass


@dataclass(eq=False)
class Search:
    query: Query
    reason: str
    in_clip: bool
    erasures: int
    """How many there had been when it began."""
    id: str = field(default_factory=new_id)
    began: float = field(default_factory=time.time)
    progress: float = 0.0
    """From 0 to 1."""
    result: Ranking | HeldScores | None = None
    problem: str | None = None
    remarks: list[str] = field(default_factory=list)
    """On a poor query, or a damaged clip."""
    finished: threading.Event = field(default_factory=threading.Event)
    forgotten: threading.Event = field(default_factory=threading.Event)

    @property
    def status(self) -> str:
        return "running" if not self.finished.is_set() else "failed" if self.problem else "done"

    def ranking(self, db: Database) -> Ranking | None:
        return self.result.ranking(db) if isinstance(self.result, HeldScores) else self.result

    def outlives_its_subject(self, db: Database) -> bool:
        """Whether it may hold the face, the feature or the name of someone, or of a pass, that has been erased."""
        sources = (("passes", self.query.pass_id), ("people", self.query.person_id))
        return count_erased(db) != self.erasures or any(one and not has(db, table, one) for table, one in sources)


Work = Callable[[Database, Callable[[float], None]], Ranking | HeldScores]
"""It reports its progress often, which is when it is paused or cancelled."""


class Searches:
    def __init__(self, appliance: Appliance) -> None:
        self._box = appliance
        self._kept: dict[str, Search] = {}
        self._starting = threading.Lock()

    def everyone(self, db: Database) -> list[Search]:
        """The newest first."""
        return [search for search_id in reversed(self._kept.copy()) if (search := self.get(db, search_id))]

    def get(self, db: Database, search_id: str) -> Search | None:
        if (search := self._kept.get(search_id)) and search.outlives_its_subject(db):
            self.forget(search)
        return self._kept.get(search_id)

    def check_room(self, in_clip: bool) -> None:
        running = [one for one in self._kept.copy().values() if not one.finished.is_set()]
        if in_clip and any(one.in_clip for one in running):
            abort(429, "Another clip is being searched. Wait for it to finish, or cancel it.")
        if len(running) >= MAX_RUNNING:
            abort(429, f"{MAX_RUNNING} searches are under way. Wait for one to finish, or cancel it.")

    def start(self, search: Search, record: Callable[[], None], work: Work) -> None:
        """Nothing is searched unless `record` has put it in the audit trail."""
        with self._starting:
            self.check_room(search.in_clip)
            record()
            for old in [one for one in self._kept.copy().values() if one.finished.is_set()][: 1 - MAX_KEPT]:
                self.forget(old)
            self._kept[search.id] = search
        threading.Thread(target=self._live, args=(search, work), name="search", daemon=True).start()

    def forget(self, search: Search) -> None:
        """One that is running stops."""
        search.forgotten.set()
        self._kept.pop(search.id, None)

    def _live(self, search: Search, work: Work) -> None:
        try:
            with self._box.connect() as db:
                search.result = work(db, self._pacer(db, search))
        except _Cancelled:
            self.forget(search)
        except (UserError, OSError, sqlite3.DatabaseError) as error:
            search.problem = in_words(error)
        except Exception:
            log.exception("A search failed")
            search.problem = "The search failed, and the log says why."
        search.finished.set()
        try:
            self._hold(search)
        except sqlite3.DatabaseError as error:
            log.warning("Forgot a search, since erasures cannot be followed: %s", error)
        finally:
            self.forget(search)

    def _hold(self, search: Search) -> None:
        expires = time.monotonic() + KEPT_MINUTES * 60
        while not search.forgotten.is_set() and not self._box.loop.is_stopped(CHECK_SECONDS):
            with self._box.connect() as db:
                if time.monotonic() >= expires or search.outlives_its_subject(db):
                    return

    def _pacer(self, db: Database, search: Search) -> Callable[[float], None]:
        """Decoding never reaches the inference loop. So it waits its turn there too, and leaves half its core free."""
        rested = time.thread_time()

        def pace(progress: float) -> None:
            nonlocal rested
            search.progress = progress
            if (worked := time.thread_time() - rested) < SLICE_SECONDS:
                return
            self._box.loop.call(lambda: None)
            if search.forgotten.wait(worked if self._box.cameras.watched else 0) or search.outlives_its_subject(db):
                raise _Cancelled
            rested = time.thread_time()

        return pace
