"""Passes' features, which go when their passes do. No backup or other box gets them, since the crops make them anew."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np
from sqlite_utils import Database

from device.store.database import PAGE_BYTES
from models.arrays import Array

BATCH = 4096


def put(db: Database, pass_id: str, fingerprint: str, feature: Array) -> None:
    """Unless the pass has gone. Call it inside a transaction."""
    # With a page to itself, a row leaves no stale copy among its neighbours when SQLite moves it.
    blob = feature.astype("<f4").tobytes().ljust(PAGE_BYTES // 2, b"\0")
    statement = "INSERT OR REPLACE INTO pass_features SELECT id, ?, ? FROM passes WHERE id = ?"
    db.execute(statement, [fingerprint, blob, pass_id])


def batches(
    db: Database, fingerprint: str, size: int, unmatched: bool = False
) -> Iterator[tuple[Sequence[str], Array]]:
    """All of one embedder's, as ids and a (passes, size) table."""
    only = "AND pass_id IN (SELECT id FROM passes WHERE person_id IS NULL)" if unmatched else ""
    query = f"SELECT pass_id, feature FROM pass_features WHERE fingerprint = ? {only}"
    with closing(db.execute(query, [fingerprint])) as rows:
        while batch := rows.fetchmany(BATCH):
            ids, blobs = zip(*batch, strict=True)
            yield ids, np.frombuffer(b"".join(blobs), "<f4").reshape(len(ids), -1)[:, :size]
