"""Who a feature is, at the false-alert rate that the operator asked for."""

import math
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from device.recognition.matching.calibration import Knowledge, State
from device.recognition.matching.equaliser import Equaliser
from device.recognition.matching.gallery import Gallery, Listed, Scored
from device.recognition.matching.moments import Moments
from device.recognition.matching.profile import Profile
from device.recognition.matching.traffic import with_stranger
from models.arrays import Array
from models.catalogue import EmbedderModel

NEAR_TIE = 0.6
"""A runner-up within this many standard deviations of strangers' scores could as well be the one."""
STRANGER_SHORTFALL = 0.7
"""A pass nearer to the threshold than this may be a listed person who was missed, and teaches nothing."""
REFIT_EVERY = 25
"""Strangers counted, or a fifth of all so far if that is more."""
SAME_RATE, LIKELY_RATE = 5e-7, 3e-5
"""Far stricter than they sound: one camera and one light make different people look more alike than photos do."""
PART_RATE = 0.005
"""Two clear faces that score no higher than this share of strangers do are of two people."""
FINAL_SHARE, EARLY_SHARE = 0.85, 0.15
"""Of the rate: for a decision on all that is likely to be seen, and for one while better evidence is coming. A pass has
several, which mostly agree. An early one would accuse as many strangers as a final one, and find fewer people."""
FREE_LOOKS = 16
"""A walk past takes no more. Someone who lingers gets ever more chances to be mistaken, and each a smaller share."""


@dataclass(frozen=True)
class Match:
    person: str
    """The nearest, whether or not they match; or in a near tie, the one whose list alerts."""
    score: float
    threshold: float
    runner_up: Scored | None
    """Only in a near tie."""

    @property
    def accepted(self) -> bool:
        return self.score >= self.threshold


def pair_rate(false_alerts_per_1000: float, listed: int, looks: int = 1, final: bool = True) -> float:
    """How often one decision may take one stranger for one listed person.

    A short watchlist is treated as a longer one: people enrolled from the camera that watches for them draw more
    look-alikes than any photos show, a short list does not even that out, and it matters most at a strict setting.
    """
    least = min(max(50 / false_alerts_per_1000, 10), 50)
    share = (FINAL_SHARE if final else EARLY_SHARE) / math.sqrt(max(looks / FREE_LOOKS, 1))
    return share * false_alerts_per_1000 / 1000 / max(listed, least)


class Matcher:
    """One thread may match and observe while another updates."""

    def __init__(
        self,
        model: EmbedderModel,
        false_alerts_per_1000: float,
        profile: Profile | None = None,
        traffic: Moments | None = None,
    ) -> None:
        self.model, self.false_alerts_per_1000 = model, false_alerts_per_1000
        self.profile, self.traffic = profile, traffic
        self.quiet: Collection[str] = ()
        """The people whose lists only log."""
        self.revision = 0
        """Counts updates, after each of which a track in view is matched again."""
        self._changing = threading.Lock()
        self._fit(Gallery(profile.equaliser if profile else Equaliser()))

    @property
    def gallery(self) -> Gallery:
        return self.known.gallery

    @property
    def state(self) -> State:
        return self.known.state

    def update(self, entries: Sequence[Listed], removed: Collection[str] = ()) -> None:
        with self._changing:
            self._fit(self.gallery.updated(entries, removed))
            self.revision += 1

    def aim_at(self, false_alerts_per_1000: float) -> None:
        with self._changing:
            self.false_alerts_per_1000 = false_alerts_per_1000
            self.revision += 1

    def match(self, feature: Array, looks: int = 1, final: bool = True) -> Match | None:
        """None if there is nobody to match."""
        known = self.known
        if not (nearest := known.gallery.nearest(feature, known.crowding)):
            return None
        best, *others = nearest
        rate = pair_rate(self.false_alerts_per_1000, len(known.gallery), looks, final)
        threshold = known.calibration.score_at(rate)
        ties = [one for one in others if best.score - one.score < NEAR_TIE * known.calibration.spread]
        rival = min(ties, key=lambda one: one.person in self.quiet, default=None)
        if rival and best.person in self.quiet and rival.person not in self.quiet:
            # It could be either, so it goes under the name that alerts, and is accepted if the other would be.
            best, rival, threshold = rival, best, threshold - (best.score - rival.score)
        return Match(best.person, best.score, threshold, rival)

    def shortfall(self, match: Match | None) -> float:
        """How far a score is below its threshold, in standard deviations of strangers' scores."""
        return (match.threshold - match.score) / self.known.calibration.spread if match else math.inf

    def surely_same(self, first: Array, second: Array, likely: bool = False) -> bool:
        """`likely` when there is other reason to think so."""
        return self.known.alike(first, second, LIKELY_RATE if likely else SAME_RATE)

    def surely_different(self, first: Array, second: Array) -> bool:
        return not self.known.alike(first, second, PART_RATE)

    def observe(self, feature: Array) -> None:
        """Learn from a pass that matched nobody."""
        if self.shortfall(self.match(feature)) < STRANGER_SHORTFALL:
            return
        before = self.traffic
        self.traffic = with_stranger(before, feature, self.model.threshold)
        self._unfitted += self.traffic is not before
        if self._unfitted >= max(REFIT_EVERY, self.traffic.count / 5) and self._changing.acquire(blocking=False):
            try:
                self._fit(self.gallery)
            finally:
                self._changing.release()

    def _fit(self, gallery: Gallery) -> None:
        self._unfitted = 0
        self.known = Knowledge.fitted(self.model, self.profile, gallery, self.traffic)
