"""Search recordings. Only the best passes and the latest few are kept, so memory does not grow with their length."""

import bisect
from collections import defaultdict, deque
from dataclasses import dataclass

from device.capture.orientation import UNCORRECTED, Correction
from device.recognition.matching.gallery import Listed
from device.recognition.matching.matcher import Matcher
from device.search.query import Query
from device.search.ranking import Passer, RankedPass, Ranking, Scorer, is_match, listed
from device.search.recordings import FilmedPass, Reader, Recording
from device.search.workers import Crew, Finished
from device.store.pictures import crop_columns
from device.watchlist.pass_faces import ENROLLED_FACES
from models.load import Models

RECENT = 200
"""Passes of a recording that are kept in case a candidate who is still in view came with them."""

Sighted = tuple[Passer, float | None]
"""A pass with no usable face has no score, and nor has an excluded look-alike's."""


@dataclass
class _Kept:
    passer: Passer
    score: float
    companions: list[Passer]

    @property
    def order(self) -> tuple[float, str]:
        """It does not depend on which recording was read first."""
        return -self.score, self.passer.place


class FilmedSearch:
    """Hand all that its crew reads to `add`."""

    def __init__(
        self,
        models: Models,
        matcher: Matcher,
        query: Query,
        correction: Correction = UNCORRECTED,
        skip_still: bool = True,
        threads: int = 1,
    ) -> None:
        """Of the matcher, only the profile and the false-alert rate count."""
        # With the query as its gallery, the pipeline spends its looks on the faces that may be the one.
        alone = Matcher(matcher.model, matcher.false_alerts_per_1000, matcher.profile)
        alone.update([Listed("query", query.feature, query.exclusions)])
        self.crew = Crew(Reader(models, alone, correction, skip_still=skip_still, threads=threads), self._scored)
        self._scorer, self._searched, self._unsearched = Scorer(alone, query), 0, 0
        self._best: list[_Kept] = []
        self._recent: dict[Recording, deque[Passer]] = defaultdict(lambda: deque(maxlen=RECENT))

    def _scored(self, recording: Recording, filmed: FilmedPass) -> Sighted:
        record, look = filmed.record, filmed.record.look
        where = record.id, str(recording.path), record.started, record.ended, record.width
        if look is None or record.feature is None:
            return Passer(*where), None
        others = [one for one in record.template.representatives() if one.kind == "pooled" and one.bin != look.bin]
        others.sort(key=lambda one: (2 * one.bin.yaw - one.bin.quality, one.bin.yaw))  # as a stored pass's are
        faces = [crop_columns(one.crop) for one in [look, *others][:ENROLLED_FACES]]
        return Passer(*where, whereabouts=filmed.whereabouts, faces=faces), self._scorer.scores(record.feature[None])[0]

    def add(self, recording: Recording, found: Sighted | Finished) -> None:
        if isinstance(found, Finished):
            self._recent.pop(recording, None)
            return
        passer, score = found
        if not passer.faces:
            self._unsearched += 1
            return
        self._searched += 1
        for kept in self._best:
            if _same_camera(kept.passer, passer):
                kept.companions = kept.passer.companions([*kept.companions, passer])
        recent = self._recent[recording]
        if score is not None:
            self._scorer.note(score)
            companions = passer.companions(one for one in recent if _same_camera(one, passer))
            bisect.insort(self._best, _Kept(passer, score, companions), key=lambda one: one.order)
            del self._best[self._listed() :]
        recent.append(passer)

    def _listed(self) -> int:
        """The lowest threshold only rises as more are searched, so what falls outside this now would at the end."""
        return listed([one.score for one in self._best], self._scorer.lowest_threshold(self._searched))

    def ranking(self) -> Ranking:
        threshold = self._scorer.threshold(self._searched)
        candidates = [
            RankedPass(one.passer, one.score, is_match(one.score, threshold), one.companions)
            for one in self._best[: listed([one.score for one in self._best], threshold)]
        ]
        return Ranking(candidates, self._searched, self._unsearched, threshold)


def _same_camera(one: Passer, other: Passer) -> bool:
    return one.place == other.place and one.whereabouts.get("video_track") == other.whereabouts.get("video_track")
