"""What the box has left on its broker, so that it can be taken back even after a restart."""

import sqlite3
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, ValidationError
from sqlite_utils import Database

from device.store.database import lazily, writing

BEFORE_UPGRADE = ""
"""In place of a topic, for what release 0.1.0 may have announced."""


class LastHit(NamedTuple):
    time: float
    id: str
    """Empty if the camera has none."""
    shown: bool
    """False if a blank stands in for its face."""


class Announced(BaseModel):
    """One retained topic."""

    device_id: str
    parts: set[str] = set()
    """On a discovery topic, the keys of the components that Home Assistant may have."""
    last_hits: dict[str, LastHit] = {}
    """By the id of each camera that has an image."""
    tries: int = 0
    """Withdrawals that the broker has left unanswered."""
    withdrawn: float | None = None
    """When it first took one."""


class Announcements:
    """Change `topics`, then call `save`."""

    def __init__(self, db: Database) -> None:
        self.topics: dict[str, Announced] = {}
        for topic, state in db.execute("SELECT topic, state FROM announced").fetchall():
            with suppress(ValidationError):  # a damaged row must not stop alerts
                self.topics[topic] = Announced.model_validate_json(state)
        self._saved = self._rows()

    def save(self, db: Database) -> None:
        """If the disk refuses, the next call tries again."""
        if (rows := self._rows()) != self._saved:
            with suppress(sqlite3.DatabaseError):
                with lazily(db), writing(db):
                    db.execute("DELETE FROM announced")
                    db.conn.executemany("INSERT INTO announced VALUES (?, ?)", rows)
                self._saved = rows

    def _rows(self) -> list[tuple[str, str]]:
        return [(topic, one.model_dump_json()) for topic, one in self.topics.items()]


def carry_over(old: Database, restored: Database) -> None:
    """A restore does not put the broker back, so the box's own record stands."""
    if old.table("announced").exists():
        rows = old.execute("SELECT topic, state FROM announced").fetchall()
        with writing(restored):
            restored.conn.executemany("INSERT OR REPLACE INTO announced VALUES (?, ?)", rows)
