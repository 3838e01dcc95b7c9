"""Times, scores and counts in plain words. Times are the site's."""

from datetime import date, datetime, timedelta

from device.base.periods import day_and_time
from device.store.hit_search import COUNT_LIMIT
from device.store.passes import StoredPass

NARROW, WIDE = 0.05, 0.15
"""Margins above the threshold."""


def local(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds).astimezone()


def day(value: date) -> str:
    return f"{value.day} {value:%b %Y}"


def when(seconds: float) -> str:
    moment, today = local(seconds), datetime.now().astimezone().date()
    named = {today: "Today", today - timedelta(days=1): "Yesterday"}
    return f"{named.get(moment.date()) or day(moment)}, {moment:%H:%M:%S}"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"


def strength(score: float, threshold: float) -> str:
    margin = score - threshold
    if margin < 0:
        return "Below the threshold"
    if margin < NARROW:
        return "Only just above the threshold"
    return "Above the threshold" if margin < WIDE else "Well above the threshold"


def outcome(record: StoredPass) -> str:
    if record.unjudged:
        return f"Not judged ({record.unjudged})"
    return record.name or ("Not recognised" if record.embeddings else "No usable face")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def share(part: float) -> str:
    return "under 1%" if 0 < part < 0.01 else f"{part:.0%}"


def badge(number: int) -> str:
    return f"{COUNT_LIMIT - 1}+" if number >= COUNT_LIMIT else str(number or "")


FILTERS = {
    one.__name__: one for one in (local, day, day_and_time, when, duration, strength, outcome, counted, share, badge)
}
