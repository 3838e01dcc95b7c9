"""Dates as people and spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime

from device.store.text import name_key
from models.errors import UserError

_TIME = re.compile(r"[ T]\d{1,2}:\d\d(:\d\d(\.\d+)?)? ?([AP]M|Z|[+-]\d\d:?\d\d)?$", re.IGNORECASE)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_DAY_FIRST, _MONTH_FIRST = "%d %m", "%m %d"
_ORDERS = [
    "%Y %m %d",
    "%Y %b %d",
    *(f"{order} {year}" for order in (_DAY_FIRST, _MONTH_FIRST, "%d %b", "%b %d") for year in ("%Y", "%y")),
]
_BLANK = ("", "-", "n/a")
_EPOCH = 1900
"""A formula that looks up an empty cell gives a spreadsheet's day 0, in this year or the one before."""
_NEVER = ("never", "none", "no expiry", "indefinite", "indefinitely", "permanent")


def is_blank(text: str) -> bool:
    return text.casefold() in _BLANK


def is_never(text: str) -> bool:
    return name_key(text) in _NEVER


def parse_date(text: str, order: str = "") -> date | None:
    """None for a blank or "never". A date that could be read in two ways is refused, unless `order` settles it."""
    text = " ".join(text.split())
    if is_blank(text) or is_never(text):
        return None
    if not (readings := _readings(text)):
        raise UserError(f"The date {text[:40]!r} cannot be read. Write it as YYYY-MM-DD.")
    if len(days := sorted(set(readings.values()))) > 1 and order not in readings:
        either = " or ".join(f"{day.day} {day:%B %Y}" for day in days)
        raise UserError(f"The date {text!r} is ambiguous: it could be {either}. Write it as YYYY-MM-DD.")
    return readings.get(order, days[0])


def order_of(column: Iterable[str]) -> str:
    """Of day and month, if some of these dates allow only one order and none allows only the other. Or else empty."""
    allowed = (_readings(" ".join(text.split())).keys() & {_DAY_FIRST, _MONTH_FIRST} for text in set(column))
    shown = {orders.pop() for orders in allowed if len(orders) == 1}
    return shown.pop() if len(shown) == 1 else ""


def swapped_in(column: Sequence[str]) -> set[str]:
    """Of a workbook's dates, those whose day and month it may have swapped.

    Given dates in another country's order, a spreadsheet swaps those that it can, and leaves the others as text.
    """
    typed = {text: day for text in set(column) if (day := _readings(text).get("%Y %m"))}
    if not order_of(column) or any(day.day > 12 for day in typed.values()):
        return set()
    return {text for text, day in typed.items() if day.day != day.month}


def _readings(text: str) -> dict[str, date]:
    """By the order of their first two parts."""
    bare = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", _WEEKDAY.sub("", _TIME.sub("", text)))
    words = [
        word[:3] if word.isalpha() else word
        for word in re.findall(r"\d+|[^\W\d年月日]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", bare))
    ]
    readings = {}
    for order in _ORDERS:
        with suppress(ValueError):
            day = datetime.strptime(" ".join(words), order).date()  # noqa: DTZ007
            readings[order[:-3]] = day.replace(year=2000 + day.year % 100) if "%y" in order else day
    return {order: day for order, day in readings.items() if day.year > _EPOCH}
