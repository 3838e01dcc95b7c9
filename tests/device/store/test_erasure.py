"""Erasing: all that is held on a person, and nothing of anyone else's."""

import errno
import os
import random
import re
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from device.base import private_files
from device.base.settings import LiveSettings, Settings
from device.review import verdicts
from device.service.sweeper import Sweeper
from device.store import erasure, features, hits, people, photos
from device.store.database import writing
from device.store.people import Details
from device.store.pictures import jpeg
from tests.device.watchlist.parts import with_everything
from tests.support.database import connect, open_database
from tests.support.records import add_pass, all_bytes, excluded_pictures


@pytest.fixture
def ada(watchlist):
    return with_everything(watchlist)


def test_no_byte_is_left(db, folder, models, ada):
    pictures = [*photos.pictures(db, ada), *excluded_pictures(db)[0]]
    feature = features.of(db, models.embedder.fingerprint, ada).tobytes()
    traces = [b"Lovelace", b"lovelace", b"badge-4711", feature[:32], *(picture[-40:] for picture in pictures)]
    assert all(trace in all_bytes(folder) for trace in traces)
    assert erasure.erase(db, folder, ada, "tester")
    assert not [trace for trace in traces if trace in all_bytes(folder)]
    assert db.execute("SELECT id, runner_up_id, runner_up_score FROM hits").fetchall() == [("his", None, None)]
    assert [row["hit_id"] for row in db["outbox"].rows] == ["his"]


def dump(db):
    """Schema and rows, without the notes that an erasure is still to be finished."""
    return sorted(
        line for line in db.conn.iterdump() if not re.search("'unscrubbed'|INTO .(deleted|sqlite_)\\w*. V", line)
    )


@pytest.mark.parametrize("vacuum_bytes", [erasure.VACUUM_BYTES, 0], ids=["small database", "large database"])
def test_no_stale_copy_is_left_where_sqlite_moved_a_row(db, folder, monkeypatch, vacuum_bytes):
    monkeypatch.setattr(erasure, "VACUUM_BYTES", vacuum_bytes)
    draw, rng = random.Random(1), np.random.default_rng(1)
    names = [f"{draw.getrandbits(64):x}-{'x' * draw.randrange(60)}" for _ in range(1500)]
    with writing(db):
        ids = [people.add(db, name, "tester", Details(external_id=name)) for name in names]
        faces = {person_id: jpeg(rng.integers(0, 255, (draw.randrange(16, 90), 48, 3), "u1")) for person_id in ids}
        for person_id, face in faces.items():
            db.execute("INSERT INTO photos VALUES (?, ?, '', 0, '', 1, ?)", [person_id, person_id, face])
            db.execute("INSERT INTO features VALUES (?, '', ?, 1)", [person_id, face[-draw.randrange(40, 512) :]])
    gone = draw.sample(range(len(ids)), 1000)
    with writing(db):
        for number in gone:
            erasure._delete(db, ids[number], "tester")
    before = dump(db)
    assert erasure.finish(db)
    assert dump(db) == before
    assert db.execute("PRAGMA foreign_keys").fetchone() == (1,)
    left = all_bytes(folder)
    traces = [(names[n][:16].encode(), faces[ids[n]][1000:1016], faces[ids[n]][-20:]) for n in gone]
    assert not [trace for group in traces for trace in group if trace in left]


def test_erasing_hits_leaves_no_stale_copy_and_writes_no_page_of_the_watchlist(db, folder, ada):
    draw = random.Random(1)
    ids = [f"{draw.getrandbits(64):016x}" for _ in range(600)]
    with writing(db):
        for hit_id in ids:
            add_pass(db, hit_id, ada, hit=True, size=draw.randrange(40, 900))
            note = f"<{hit_id}>" * draw.randrange(1, 9)
            db.execute("INSERT INTO reviews VALUES (?, ?, '', '', 'rejected', ?, 0, NULL)", [hit_id, hit_id, note])
        for hit_id in (gone := draw.sample(ids, 400))[1:]:
            hits.erase(db, hit_id)
    statements = []
    db.conn.set_trace_callback(statements.append)
    verdicts.erase(db, gone[0], "tester")
    assert not [one for one in statements if re.search(r"VACUUM|(DELETE FROM|INTO) (people|features)", one)]
    left = all_bytes(folder)
    assert {hit_id for hit_id in ids if f"<{hit_id}>".encode() in left} == set(ids) - set(gone)


def test_a_disk_that_refuses_an_erasure_gives_503_and_a_sweep_finishes_it(site, monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    person, api = site.hit.person_id, site.api()
    with monkeypatch.context() as full:
        full.setattr(private_files, "sync", refuse)
        answer = api.delete(f"/api/v1/people/{person}")
    assert (answer.status_code, "no space left" in answer.json["error"]) == (503, True)
    Sweeper(LiveSettings(Settings())).sweep(site.db)
    assert not people.get(site.db, person)


def test_an_open_reader_is_reported_and_the_erasure_finished_later(db, folder, ada, monkeypatch):
    monkeypatch.setattr(erasure, "WAIT_SECONDS", 0)
    with connect(folder) as reader:
        reader.conn.execute("BEGIN")
        reader.conn.execute("SELECT * FROM people").fetchall()
        assert not erasure.erase(db, folder, ada, "tester")
    assert not people.get(db, ada)
    with open_database(folder):
        assert b"Lovelace" not in all_bytes(folder)


def test_an_old_copy_of_the_database_brings_nobody_back(db, folder, ada):
    with closing(sqlite3.connect(":memory:")) as copy:
        db.conn.backup(copy)
        erasure.erase(db, folder, ada, "tester")
        copy.backup(db.conn)
    assert people.get(db, ada)
    with open_database(folder) as again:
        assert [person.name for person in people.everyone(again)] == ["Bob Stays"]
        assert b"Lovelace" not in all_bytes(folder)
