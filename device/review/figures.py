"""One row of a report, worked out from counts. What was not counted is None, and never 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from device.store.counts import HitCount, PassCount
from device.store.reviews import CONFIRMED, REJECTED


@dataclass(frozen=True)
class Figures:
    passes: int | None
    hits: int | None
    confirmed: int | None
    rejected: int | None
    unreviewed: int | None
    median_seconds_to_review: float | None
    rejected_per_1000: float | None
    rejected_is_lower_bound: bool
    """Some of the hits behind the rate have no verdict."""
    set_per_1000: float | None
    """The mean over the passes, if the setting changed."""


def figures(passes: Sequence[PassCount], hits: Sequence[HitCount]) -> Figures:
    def number(*verdicts: str | None) -> int | None:
        known = hits or any(one.complete for one in passes)
        return sum(one.number for one in hits if one.verdict in verdicts) if known else None

    # A rate sets hits against the passes that they were among. A leader has its followers' hits, but not their passes.
    among = [one for one in passes if one.complete]
    places = {(one.day, one.camera_id) for one in among}
    rated = [one for one in hits if one.complete and (one.day, one.camera_id) in places]
    rejected = sum(one.number for one in rated if one.verdict == REJECTED)
    waits = [seconds for one in hits for seconds in one.review_seconds]
    return Figures(
        passes=sum(one.number for one in passes) or None,
        hits=number(CONFIRMED, REJECTED, None),
        confirmed=number(CONFIRMED),
        rejected=number(REJECTED),
        unreviewed=number(None),
        median_seconds_to_review=median(waits) if waits else None,
        rejected_per_1000=_short(1000 * rejected / sum(one.number for one in among)) if among else None,
        rejected_is_lower_bound=any(one.verdict is None for one in rated),
        set_per_1000=_mean_rate(passes),
    )


def _mean_rate(passes: Sequence[PassCount]) -> float | None:
    known = [(one.rate, one.number) for one in passes if one.rate]
    return _short(sum(rate * n for rate, n in known) / sum(n for _, n in known)) if known else None


def _short(rate: float) -> float:
    return float(f"{rate:.4g}")
