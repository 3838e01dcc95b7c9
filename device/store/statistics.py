"""The last day's and week's passes, hits and verdicts."""

from dataclasses import dataclass

from sqlite_utils import Database

HOUR = 3600
WEEK_HOURS = 7 * 24

_HITS = "(SELECT time, verdict FROM hits UNION ALL SELECT time, verdict FROM past_hits)"


@dataclass(frozen=True)
class Hour:
    start: float
    passes: int
    hits: int


@dataclass(frozen=True)
class Week:
    confirmed: int
    rejected: int
    passes_a_day: float | None
    """None until there has been a pass."""

    @property
    def rejected_share(self) -> float | None:
        reviewed = self.confirmed + self.rejected
        return self.rejected / reviewed if reviewed else None

    def false_alerts_a_day(self, per_1000: float) -> float | None:
        """At most: it takes every pass for a stranger's."""
        return self.passes_a_day and self.passes_a_day * per_1000 / 1000


def by_hour(db: Database, now: float, hours: int = 24) -> list[Hour]:
    """The oldest first, ending with the hour that is under way."""
    query = f"""
        SELECT (SELECT coalesce(sum(passes), 0) FROM activity WHERE hour = :hour),
            (SELECT count(*) FROM {_HITS} WHERE time >= :hour * 3600 AND time < (:hour + 1) * 3600)
    """
    last = int(now // HOUR)
    return [
        Hour(hour * HOUR, *db.execute(query, {"hour": hour}).fetchone()) for hour in range(last - hours + 1, last + 1)
    ]


def last_week(db: Database, now: float) -> Week:
    """Traffic is averaged over the time since the week's first pass, and over at least a day."""
    first_hour = int(now // HOUR) - WEEK_HOURS + 1
    query = f"SELECT count(*) FROM {_HITS} WHERE verdict = ? AND time >= ?"
    confirmed, rejected = (
        db.execute(query, [one, first_hour * HOUR]).fetchone()[0] for one in ("confirmed", "rejected")
    )
    passes, first = db.execute("SELECT sum(passes), min(hour) FROM activity WHERE hour >= ?", [first_hour]).fetchone()
    return Week(confirmed, rejected, passes and passes / max(1, (now / HOUR - first) / 24))
