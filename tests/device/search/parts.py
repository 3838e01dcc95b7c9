"""Stored passes with made-up features."""

import time

from device.store.database import new_id, writing
from device.store.pass_features import put


def add_passes(db, fingerprint, features, ended=None, apart=60.0, camera="door"):
    """The last one ends at `ended`. They have no pictures. Returns their ids."""
    ids, first = [new_id() for _ in features], (ended or time.time()) - apart * (len(features) - 1)
    insert = (
        "INSERT INTO passes (id, camera_id, camera, started, ended, embeddings, width) VALUES (?, ?, ?, ?, ?, 1, 80)"
    )
    with writing(db):
        for number, (pass_id, feature) in enumerate(zip(ids, features, strict=True)):
            db.execute(insert, [pass_id, camera, camera.title(), first + number * apart - 2, first + number * apart])
            put(db, pass_id, fingerprint, feature)
    return ids
