"""Dates as people and spreadsheets write them."""

import re
from contextlib import suppress
from datetime import date, datetime

from models.errors import UserError

_TIME = re.compile(r"[ T]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([AP]M|Z|[+-]\d\d:?\d\d)?$", re.IGNORECASE)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_ORDERS = [
    "%Y %m %d",
    "%Y %b %d",
    *(f"{order} {year}" for order in ("%d %m", "%m %d", "%d %b", "%b %d") for year in ("%Y", "%y")),
]


def parse_date(text: str) -> date | None:
    """None for a blank or "never". A date that could be read in two ways is refused, never guessed."""
    text = " ".join(text.split())
    if text.casefold() in ("", "-", "never", "none", "n/a"):
        return None
    bare = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", _WEEKDAY.sub("", _TIME.sub("", text)))
    words = [
        word[:3] if word.isalpha() else word
        for word in re.findall(r"\d+|[^\W\d年月日]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", bare))
    ]
    readings = set()
    for order in _ORDERS:
        with suppress(ValueError):
            day = datetime.strptime(" ".join(words), order).date()  # noqa: DTZ007
            readings.add(day.replace(year=2000 + day.year % 100) if "%y" in order else day)
    if not readings:
        raise UserError(f"The date {text[:40]!r} cannot be read. Write it as YYYY-MM-DD.")
    if len(readings) > 1:
        either = " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(readings))
        raise UserError(f"The date {text!r} is ambiguous: it could be {either}. Write it as YYYY-MM-DD.")
    return readings.pop()
