"""Scores, the threshold, and what a search gives. It does no I/O."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np

from device.recognition.matching.matcher import SAME_RATE, Matcher, pair_rate
from device.search.query import Query
from models.arrays import Array

MAX_CANDIDATES = 500
OTHERS = 50
"""The best of the passes that do not match, which are listed after those that do."""
COMPANION_SECONDS = 5
MAX_COMPANIONS = 8
OTHER_RATE = 1e-3
"""A pass that scores less than this share of strangers do is taken for someone else's."""
DOUBT = 5
"""So many typical strangers are counted in with those of a search, so that a few passes move its threshold little."""


@dataclass(frozen=True, eq=False)
class Passer:
    """A pass, as a search shows it. Times are UTC for one that the box holds, and else from its file's start."""

    id: str
    place: str
    """Its camera's name, or its file's."""
    started: float
    ended: float
    width: float
    name: str | None = None
    """Who the box took it for."""
    whereabouts: Mapping[str, int | str] = field(default_factory=dict)
    faces: Sequence[Mapping[str, Any]] = ()
    """Its best pooled faces as database columns, if it is from a recording."""

    def gap(self, other: "Passer") -> float:
        """Seconds between the two. It is negative for as long as they were in view together."""
        return max(self.started, other.started) - min(self.ended, other.ended)

    def companions(self, others: Iterable["Passer"]) -> list["Passer"]:
        """Those of its camera's passes that came nearest in time."""
        near = [one for one in others if one.id != self.id and self.gap(one) <= COMPANION_SECONDS]
        return sorted(sorted(near, key=self.gap)[:MAX_COMPANIONS], key=lambda one: one.started)


@dataclass(frozen=True)
class RankedPass:
    passer: Passer
    score: float
    match: bool
    companions: Sequence[Passer]


@dataclass(frozen=True)
class Ranking:
    candidates: Sequence[RankedPass]
    """The best first."""
    searched: int
    unsearched: int
    """Passes with no usable face."""
    threshold: float | None
    """None if the query is too poor for any pass to be a match."""

    @property
    def matches(self) -> int:
        return sum(one.match for one in self.candidates)

    @property
    def passers(self) -> dict[str, Passer]:
        """By id: the candidates, and then those who only came with one."""
        companions = (other for one in self.candidates for other in one.companions)
        return {one.id: one for one in (*(one.passer for one in self.candidates), *companions)}

    def __str__(self) -> str:
        most = "at least " * (self.matches == MAX_CANDIDATES)
        unsearched = f" Not searched, for want of a usable face: {self.unsearched:,}." if self.unsearched else ""
        return f"Passes searched: {self.searched:,}. Matches: {most}{self.matches}.{unsearched}"


class Scorer:
    """It keeps to what the matcher knew at the start, so that all of one search's scores are on one scale."""

    def __init__(self, matcher: Matcher, query: Query) -> None:
        self.query, self._known, self._setting = query, matcher.known, matcher.false_alerts_per_1000
        self._others, self._excess = DOUBT, 0.0
        self._equalised = self._known.gallery.equaliser.apply
        self._faces = self._equalised(
            np.vstack([query.feature, *([] if query.exclusions is None else query.exclusions)])
        )

    def cosines(self, features: Array) -> Array:
        """They cost far less than scores, and no score is above its cosine."""
        cosines: Array = self._equalised(features) @ self._faces[0]
        return cosines

    def scores(self, features: Array) -> list[float | None]:
        """None for a face that is more like one of the person's excluded look-alikes."""
        table = self._known.crowding.scores(self._equalised(features), self._faces).tolist()
        return [own if all(own > other for other in others) else None for own, *others in table]

    def note(self, score: float) -> None:
        """Learn how much the other people in these passes resemble the query."""
        if score < self._known.calibration.score_at(OTHER_RATE):
            self._others += 1
            self._excess += score - self._known.calibration.score_at(0.5)

    def lowest_threshold(self, searched: int) -> float | None:
        """A search for a stranger finds a match as rarely as a passing stranger raises a hit."""
        return None if self.query.flaw else self._known.calibration.score_at(pair_rate(self._setting, searched))

    def threshold(self, searched: int) -> float | None:
        """A still from the same camera resembles everyone in its light, so the threshold rises by what they all gain.

        It stops where the pipeline holds one pass against another, which is also where a pass as the query is held.
        """
        if (lowest := self.lowest_threshold(searched)) is None:
            return None
        gain = math.inf if self.query.pass_id else round(self._excess / self._others, 4)
        return max(lowest, min(lowest + gain, self._known.calibration.score_at(SAME_RATE)))


def offset(seconds: float) -> str:
    """A time in a recording, as a player shows it."""
    return str(timedelta(seconds=int(seconds)))


def is_match(score: float, threshold: float | None) -> bool:
    return score >= (math.inf if threshold is None else threshold)


def listed(scores: Sequence[float], threshold: float | None) -> int:
    """How many of the best are candidates."""
    return min(sum(is_match(score, threshold) for score in scores) + OTHERS, MAX_CANDIDATES)
