"""What a walk test has shown: how often the walker was found, by what margin, and what to change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from dashboard.charts import ENOUGH_PASSES, advice
from dashboard.wording import NARROW, counted
from device.service.unjudged import REMEDIES
from device.service.walk_tests import Walk, WalkTest


@dataclass(frozen=True)
class WalkVerdict:
    found: int
    walks: int
    margins: tuple[float, float] | None
    """The least and the median, of the scores above the threshold."""
    changes: list[str]
    """Empty if the door does well."""


def verdict(test: WalkTest) -> WalkVerdict:
    own = [one for one in test.walks if one.is_walker]
    found = [one.match for one in own if one.match and one.person == test.walker]
    margins = [match.score - match.threshold for match in found]
    weak = [one for one in own if one.person != test.walker or _is_narrow(one)]
    changes = [*_remedies(weak), *_doubts(test, len(own) + test.unseen)]
    return WalkVerdict(len(found), len(own) + test.unseen, (min(margins), median(margins)) if found else None, changes)


def _is_narrow(walk: Walk) -> bool:
    return not walk.match or walk.match.score - walk.match.threshold < NARROW


def _remedies(weak: Sequence[Walk]) -> list[str]:
    """For the walks that were missed, or only just found."""
    if not weak:
        return []
    flaws = dict.fromkeys(one.sample.unjudged for one in weak)
    of_camera = [f"Their face was {flaw}. {REMEDIES[flaw]}" for flaw in flaws if flaw]
    photo = "Their face was clear, but too unlike their photos. Add a recent one that is sharp and from the front."
    return of_camera or advice([one.sample for one in weak]) or [photo]


def _doubts(test: WalkTest, walks: int) -> Iterator[str]:
    if test.unseen:
        yield "Where no face was seen, check the zone and the light, and that the camera looks along the walk."
    if any(one.person and (one.person == test.walker) != one.is_walker for one in test.walks):
        yield "Someone was taken for another person. Check both people's photos, or lower the false-alert rate."
    if unsure := sum(one.is_walker is None for one in test.walks):
        yield f"Say who made the {counted(unsure, 'pass', 'passes')} in doubt, since a miss may be among them."
    if walks < ENOUGH_PASSES:
        yield f"It takes at least {ENOUGH_PASSES} walks to tell: at a normal pace, fast, and behind someone else."
