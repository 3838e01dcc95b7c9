"""The report for a period: passes, hits and verdicts in all, and by day, camera and list."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime, timedelta
from typing import Any, TypeVar

from sqlite_utils import Database

from device.base.periods import Period, midnight
from device.review.figures import Figures, figures
from device.store import cameras, counts, lists
from device.store.counts import QUARTER, Count, HitCount, PassCount
from device.store.database import reading

AnyCount = TypeVar("AnyCount", bound=Count)

USUAL_DAYS = 30
COLUMNS = ("by", "name", *(field.name for field in fields(Figures)))

Table = list[tuple[str, Figures]]


@dataclass(frozen=True)
class PeriodReport:
    since: float
    until: float
    total: Figures
    tables: dict[str, Table]
    """By day, camera and list."""
    notes: list[str]
    """What a reader must know, so as not to misread these figures."""

    def rows(self) -> Iterator[dict[str, Any]]:
        """Each has the COLUMNS. The first is the total, which is named for the period."""
        whole = [(f"{_local(self.since)} to {_local(self.until)}", self.total)]
        for by, table in ({"total": whole} | self.tables).items():
            yield from ({"by": by, "name": name} | asdict(row) for name, row in table)


def period_report(db: Database, period: Period) -> PeriodReport:
    since, until = _ends(period)
    with reading(db):
        passes, hits = counts.passes(db, since, until), counts.hits(db, since, until)
        by_day = [(str(day), row) for day, row in sorted(_split(passes, hits, lambda one: one.day).items())]
        tables = {"day": by_day, "camera": _by_camera(db, passes, hits), "list": _by_list(db, passes, hits)}
        total = figures(passes, hits)
        return PeriodReport(since, until, total, tables, list(_notes(db, total, passes, hits)))


def _ends(period: Period) -> tuple[float, float]:
    """It ends today and lasts USUAL_DAYS, unless told otherwise. It is widened to whole quarters of an hour."""
    end = period.until - 1 if period.until else max(time.time(), period.since or 0)
    last = datetime.fromtimestamp(end).astimezone().date()
    since = period.since or midnight(last - timedelta(USUAL_DAYS - 1))
    until = period.until or midnight(last + timedelta(1))
    return math.floor(since / QUARTER) * QUARTER, math.ceil(until / QUARTER) * QUARTER


def _by_camera(db: Database, passes: Sequence[PassCount], hits: Sequence[HitCount]) -> Table:
    counted: list[Count] = sorted([*hits, *passes], key=lambda one: one.day)
    # A follower's camera is filed under BOX:CAMERA, and one from the command line is named by its id.
    names = {
        one.camera_id: one.camera if ":" in one.camera_id or one.camera == one.camera_id else f"{one.camera} (removed)"
        for one in counted
        if one.camera
    }
    names |= {camera.id: camera.name for camera in cameras.everyone(db)}
    rows = _split(passes, hits, lambda one: one.camera_id)
    return _by_name([(names.get(id, f"Camera with id {id}"), row) for id, row in rows.items()])


def _by_list(db: Database, passes: Sequence[PassCount], hits: Sequence[HitCount]) -> Table:
    """A pass belongs to no list. Each list's rate is over all passes, so the lists' rates add up to the whole."""
    names = {one.id: one.name for one in lists.everyone(db)}
    table = []
    for key, own in _grouped(hits, lambda one: one.list_id or (one.list_name,)).items():
        row = replace(figures(passes, own), passes=None, set_per_1000=None)
        table.append((names.get(key, f"{own[-1].list_name} (former)"), row))
    return _by_name(table)


def _split(passes: Sequence[PassCount], hits: Sequence[HitCount], key: Callable[[Count], Any]) -> dict[Any, Figures]:
    own_passes, own_hits = _grouped(passes, key), _grouped(hits, key)
    return {one: figures(own_passes[one], own_hits[one]) for one in own_passes | own_hits}


def _grouped(counted: Sequence[AnyCount], key: Callable[[AnyCount], Any]) -> dict[Any, list[AnyCount]]:
    groups = defaultdict(list)
    for one in counted:
        groups[key(one)].append(one)
    return groups


def _by_name(table: Table) -> Table:
    return sorted(table, key=lambda row: row[0].casefold())


def _notes(db: Database, total: Figures, passes: Sequence[PassCount], hits: Sequence[HitCount]) -> Iterator[str]:
    if total.rejected_is_lower_bound:
        yield "Some hits have no verdict, and may be false too. So the rejected rate is a lower bound."
    if len(rates := {one.rate for one in passes if one.rate}) > 1:
        yield (
            f"The rate that was set changed, between {min(rates):g} and {max(rates):g} in 1,000. "
            "Each row gives its mean over that row's passes."
        )
    if any(one.rate is None for one in passes):
        yield "The rate that was set was not recorded before the upgrade from Doorsight 0.1.0."
    if not all(one.complete for one in (*passes, *hits)):
        yield (
            f"Of the hits before {_local(counts.complete_since(db))}, only those on hold at the upgrade are counted. "
            "The rejected rate leaves that time out."
        )
    if any(":" in one.camera_id for one in hits):
        yield (
            "Other boxes' hits are counted here, but their passes are not, so the rejected rate is for this box's own "
            "cameras. Each box's own report has its rate."
        )


def _local(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds).astimezone():%Y-%m-%d %H:%M}"
