"""Search the passes that the box still holds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlite_utils import Database

from device.recognition.matching.matcher import Matcher
from device.recognition.templates.photo_feature import feature_of
from device.search import query as queries
from device.search.ranking import (
    COMPANION_SECONDS,
    MAX_CANDIDATES,
    MAX_COMPANIONS,
    Passer,
    RankedPass,
    Ranking,
    Scorer,
    is_match,
    listed,
)
from device.store import pass_features, passes
from device.store.database import lazily, writing
from device.store.passes import EVERYWHERE, Scope, StoredPass
from device.watchlist.pass_faces import ENROLLED_FACES, same_faces
from models.arrays import Array
from models.embedder import Embedder
from models.memo import remembering

SHORTLIST = 2 * MAX_CANDIDATES
"""Those of the highest cosines, who alone are given a score."""
MADE_AT_ONCE = 50


@dataclass(frozen=True)
class HeldScores:
    """Ids and numbers alone, so that whatever is erased after a search is gone from its result too."""

    scores: dict[str, float]
    """The best first."""
    searched: int
    unsearched: int
    threshold: float | None

    @property
    def matches(self) -> int:
        return sum(is_match(score, self.threshold) for score in self.scores.values())

    @property
    def news(self) -> str:
        """What to say after an enrolment, if anything could be searched."""
        if not self.searched:
            return ""
        count = self.matches or "none"
        return f"They match {count} of the passes that the box still holds ({self.searched:,} searched)."

    def ranking(self, db: Database) -> Ranking:
        candidates = []
        for pass_id, score in self.scores.items():
            if record := passes.get(db, pass_id):
                near = passes.around(db, record, COMPANION_SECONDS, 5 * MAX_COMPANIONS)
                passer = _passer(record)
                match = is_match(score, self.threshold)
                candidates.append(RankedPass(passer, score, match, passer.companions(map(_passer, near))))
        return Ranking(candidates, self.searched, self.unsearched, self.threshold)


def search_held(
    db: Database,
    embedder: Embedder,
    scorer: Scorer,
    scope: Scope = EVERYWHERE,
    progress: Callable[[int, int], None] | None = None,
) -> HeldScores:
    """With `progress`, passes that have no feature under this embedder get one, which can take long."""
    waiting, size = passes.ids(db, scope) - {scorer.query.pass_id}, len(scorer.query.feature)
    total = len(waiting)
    best, features, cosines = np.empty(0, object), np.empty((0, size), np.float32), np.empty(0, np.float32)

    def consider(ids: Sequence[str], table: Array) -> None:
        nonlocal best, features, cosines
        rows = np.flatnonzero([one in waiting for one in ids])
        waiting.difference_update(ids)
        cosines = np.concatenate([cosines, scorer.cosines(table[rows])])
        kept = np.argsort(-cosines, kind="stable")[:SHORTLIST]
        best = np.concatenate([best, np.array(ids, object)[rows]])[kept]
        features, cosines = np.concatenate([features, table[rows]])[kept], cosines[kept]

    for batch in pass_features.batches(db, embedder.fingerprint, size):
        consider(*batch)
    if progress:
        for batch in _made(db, embedder, sorted(waiting), progress):
            consider(*batch)
    scored = [(one, score) for one, score in zip(best, scorer.scores(features), strict=True) if score is not None]
    scored.sort(key=lambda pair: -pair[1])
    for _, score in scored:
        scorer.note(score)
    threshold = scorer.threshold(searched := total - len(waiting))
    count = listed([score for _, score in scored], threshold)
    return HeldScores(dict(scored[:count]), searched, len(waiting), threshold)


def among_held(db: Database, embedder: Embedder, matcher: Matcher, person_id: str) -> HeldScores:
    """For someone who has just been enrolled. It takes no longer than reading the stored features."""
    return search_held(db, embedder, Scorer(matcher, queries.of_person(db, embedder, matcher.gallery, person_id)))


def _made(
    db: Database, embedder: Embedder, ids: Sequence[str], progress: Callable[[int, int], None]
) -> Iterator[tuple[Sequence[str], Array]]:
    """From the stored crops: for passes from before a change of embedder, from release 0.1.0, or from another box."""
    for start in range(0, len(ids), MADE_AT_ONCE):
        made, (sparing, _) = {}, remembering(embedder)
        for done, pass_id in enumerate(ids[start : start + MADE_AT_ONCE], start):
            progress(done, len(ids))
            crops = passes.pooled(db, pass_id)[:ENROLLED_FACES]
            if crops and np.isfinite(feature := feature_of(sparing, same_faces(sparing, crops[0], crops))).all():
                made[pass_id] = feature
        if made:
            with lazily(db), writing(db):
                for pass_id, feature in made.items():
                    pass_features.put(db, pass_id, embedder.fingerprint, feature)
            yield list(made), np.array(list(made.values()))


def _passer(record: StoredPass) -> Passer:
    return Passer(record.id, record.camera, record.started, record.ended, record.width, record.name)
