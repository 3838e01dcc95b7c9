"""What shows a person's face without being filed under their name. Finding it needs no network, only stored data."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from sqlite_utils import Database

from device.base.folder import DataFolder
from device.store import hits, pass_features, profiles, revisions
from device.store.database import has, path_of
from device.store.following import follows
from models.errors import UserError

RATE = 1e-3
"""The share of strangers' passes that go too. It is far looser than a hit, since theirs raised none."""


def erase(db: Database, person_id: str) -> None:
    """Call it in the transaction that erases the person, while their photos and features are still there."""
    _erase_sources(db, person_id)
    _erase_unmatched(db, person_id)
    if not follows(db):  # else the leader's change follows
        _erase_exclusions(db, person_id)


def _erase_sources(db: Database, person_id: str) -> None:
    """A photo from a pass has the very bytes of its face. Someone else's hit stays if it is held or confirmed."""
    query = """
        SELECT DISTINCT pass_id FROM photos CROSS JOIN pass_faces AS face
        WHERE person_id = ? AND kind = 'pooled' AND length(face.picture) = length(photos.picture)
        AND face.picture = photos.picture AND NOT EXISTS (
            SELECT 1 FROM hits WHERE hits.id = pass_id AND (held OR verdict = 'confirmed')
        )
    """
    for (pass_id,) in db.execute(query, [person_id]).fetchall():
        was_hit = has(db, "hits", pass_id)
        hits.erase(db, pass_id)
        if was_hit:
            hits.add_tombstone(db, pass_id)


def _erase_unmatched(db: Database, person_id: str) -> None:
    """Strangers' passes lose their mention of the person. One that cannot be compared goes if they were its nearest."""
    alike: dict[str, bool] = {}
    with suppress(UserError, ValueError):  # a damaged profile or feature stops no erasure
        alike.update(_compared(db, person_id))
    db.conn.executemany("DELETE FROM passes WHERE id = ?", [(id,) for id, theirs in alike.items() if theirs])
    near = db.execute("SELECT id FROM passes WHERE nearest_id = ?", [person_id]).fetchall()
    unname = "UPDATE passes SET nearest_id = NULL, score = NULL, threshold = NULL WHERE id = ?"
    db.conn.executemany(unname, [(id,) for (id,) in near if id in alike])


def _compared(db: Database, person_id: str) -> Iterator[tuple[str, bool]]:
    """The id of each unmatched pass that has a feature, and whether it shows this person's face."""
    query = "SELECT fingerprint, vectors, count FROM features WHERE person_id = ?"
    if not (row := db.execute(query, [person_id]).fetchone()):
        return
    fingerprint, face = row[0].partition(" ")[0], np.frombuffer(row[1], "<f4").reshape(row[2], -1)[:1]
    for ids, table in pass_features.batches(db, fingerprint, face.size, unmatched=True):
        if known := profiles.knowledge(DataFolder(path_of(db).parent), fingerprint):
            equalised = known.gallery.equaliser.apply
            scores = known.crowding.scores(equalised(table), equalised(face))[:, 0]
            yield from zip(ids, scores >= known.calibration.score_at(RATE), strict=True)


def _erase_exclusions(db: Database, person_id: str) -> None:
    """Those made from the same pass as their photos, when they were taken for someone else."""
    query = "SELECT id, person_id FROM exclusions WHERE picture IN (SELECT picture FROM photos WHERE person_id = ?)"
    for exclusion_id, owner in db.execute(query, [person_id]).fetchall():
        db.execute("DELETE FROM exclusions WHERE id = ?", [exclusion_id])
        revisions.touch(db, owner, faces_changed=True)
