"""How old records are, even if the clock has stepped since they were written.

A record keeps the time that it was stamped with, which messages and exports have already quoted. Retention goes by
its entry in `restamped`, if it has one.
"""

from dataclasses import dataclass

from sqlite_utils import Database

DAY = 86_400
SLACK = 60
"""Seconds by which a stamp may be off and still be taken as it is."""
OLDEST = 3660 * DAY
"""No setting keeps a record for this long, so an older stamp is a wrong one."""


@dataclass(frozen=True)
class Stamp:
    table: str
    key: str
    time: str
    ahead: float = 0
    """How far in the future it may rightly lie."""
    usually_ahead: float = 0

    @property
    def before(self) -> str:
        """An SQL condition: the record dates from before `:before`."""
        restamped = f"SELECT key FROM restamped WHERE kind = '{self.table}'"
        return (
            f"({self.time} < :before AND NOT EXISTS ({restamped} AND key = {self.key})"
            f" OR {self.key} IN ({restamped} AND time < :before))"
        )

    def restamp(self, time: str, condition: str) -> str:
        rows = f"SELECT '{self.table}', {self.key}, {time} FROM {self.table} WHERE {condition}"
        return f"INSERT OR IGNORE INTO restamped {rows}"


PASSES = Stamp("passes", "passes.id", "ended")
AUDIT = Stamp("audit", "audit.number", "audit.time")
OUTBOX = Stamp("outbox", "outbox.number", "outbox.time")
ACTIVITY = Stamp("activity", "hour || camera_id", "hour * 3600")
PAST_HITS = Stamp("past_hits", "past_hits.number", "past_hits.time")
EXCLUSIONS = Stamp("exclusions", "exclusions.id", "expires", 366 * DAY, 90 * DAY)
IMPORTS = Stamp("imports", "imports.id", "imports.started")
STAMPS = (IMPORTS, PASSES, AUDIT, OUTBOX, ACTIVITY, PAST_HITS, EXCLUSIONS)


def shift(db: Database, step: float, since: float, now: float) -> None:
    """The clock has stepped, so keep each record's age. Those stamped from `since` to `now` are on the new clock."""
    values = {"step": step, "since": since, "now": now}
    db.execute("UPDATE restamped SET time = time + :step", values)
    for stamp in STAMPS:
        earlier = f"{stamp.time} NOT BETWEEN :since AND :now AND {stamp.time} + :step > :now - {OLDEST}"
        db.execute(stamp.restamp(f"{stamp.time} + :step", earlier), values)


def add_downtime(db: Database, seconds: float, started: float) -> None:
    """The box turns out to have been off for this long before `started`."""
    for stamp in STAMPS:
        statement = "UPDATE restamped SET time = time - ? WHERE kind = ? AND time <= ?"
        db.execute(statement, [seconds, stamp.table, started + stamp.ahead])


def adopt(db: Database, now: float) -> None:
    """A record whose stamp cannot be right, as from a command run in 1970 or from another box, ages from now."""
    for stamp in STAMPS:
        values = {"kind": stamp.table, "fresh": now + stamp.usually_ahead}
        values |= {"first": now - OLDEST, "last": now + stamp.ahead + SLACK}
        for impossible in ("< :first", "> :last"):
            db.execute(stamp.restamp(":fresh", f"{stamp.time} {impossible}"), values)
        db.execute("UPDATE restamped SET time = :fresh WHERE kind = :kind AND time > :last", values)
