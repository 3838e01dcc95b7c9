"""Periods as users give them, on pages, in the API and to commands."""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from pydantic import TypeAdapter

from models.errors import UserError

_FORMS = "a day such as 2027-01-31, or a time such as 2027-01-31T14:30 in site time, or 2027-01-31T14:30:00Z in UTC"
_TIMED = re.compile(r"(?:(\d{4}-\d\d-\d\d)[Tt ])?(\d\d?:[\d:.]+)([Zz]|[-+ ]\d\d:?\d\d)?")
_YEARS = range(1971, 3000)
"""Their days have a timestamp in every time zone."""
_DATETIME = TypeAdapter(datetime)


@dataclass(frozen=True)
class Period:
    since: float | None = None
    until: float | None = None
    """The first moment that is not in it."""


ALWAYS = Period()


def parse_period(since: str | None, until: str | None) -> Period:
    """Either may be left out. A day counts whole at both ends, and a time with no day is today's."""
    period = Period(_seconds(since, "since", 0) if since else None, _seconds(until, "until", 1) if until else None)
    if period.since and period.until and period.until < period.since:
        raise UserError("The period ends before it begins. Swap its two ends.")
    return period


def day_and_time(text: str | None) -> tuple[str, str]:
    """One end of a period in site time, for a form's two fields. A whole day has no time."""
    if not text:
        return "", ""
    if not isinstance(given := _parsed(text), datetime):
        return given.isoformat(), ""
    local = given.astimezone()
    return local.date().isoformat(), local.time().isoformat("seconds" if local.second else "minutes")


def midnight(day: date) -> float:
    """When it begins, in site time."""
    return datetime.combine(day, time()).timestamp()


def _seconds(text: str, name: str, days_on: int) -> float:
    try:
        if (given := _parsed(text)).year not in _YEARS:
            raise ValueError(text)
    except ValueError:
        raise UserError(f"Cannot use {text[:40]!r} for {name!r}. Give {_FORMS}.") from None
    return given.timestamp() if isinstance(given, datetime) else midnight(given + timedelta(days_on))


def _parsed(text: str) -> date:
    if not (timed := _TIMED.fullmatch(text := text.strip())):
        return date.fromisoformat(text)
    day, clock, zone = timed.groups("")
    day, clock = day or str(datetime.now().astimezone().date()), f"0{clock}" if clock[1] == ":" else clock
    # The + of an offset arrives as a space, unless the URL escaped it.
    return _DATETIME.validate_python(f"{day}T{clock}{zone.replace(' ', '+')}")
