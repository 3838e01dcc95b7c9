import random
import sqlite3
from contextlib import closing

import pytest

from device.backup import checksum, own_backups, restoring
from device.backup.backup_file import UNREADABLE, opened
from device.backup.making import back_up
from device.base.folder import DataFolder
from device.store import erasure, hits, people, photos
from models.errors import UserError
from tests.device.watchlist.parts import with_everything


def is_accepted(path):
    try:
        with opened(path) as backup:
            restoring.check(backup, path)
    except (UserError, *UNREADABLE):
        return False
    return True


def dump(path):
    """Without the counters that are at 0, which mean the same as none."""
    with closing(sqlite3.connect(path)) as db:
        return [line for line in db.iterdump() if not ("sqlite_sequence" in line and line.endswith(",0);"))]


@pytest.fixture
def backup(watchlist, db, folder):
    with_everything(watchlist)
    folder.settings.write_text("keep_hits_days = 90")
    return back_up(db, folder)


def test_a_flipped_bit_is_refused_unless_it_is_in_unused_space(backup):
    whole, expected, draw, refused = backup.read_bytes(), dump(backup), random.Random(1), 0
    for place in [*range(100), *draw.sample([place for place, byte in enumerate(whole) if byte], 300)]:
        backup.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << draw.randrange(8)]) + whole[place + 1 :])
        if is_accepted(backup):
            assert dump(backup) == expected, place
        else:
            refused += 1
    assert refused > 250


@pytest.mark.parametrize("change", [(b"days = 90", b"days = 10"), (b"checksum", b"checksun")])
def test_the_command_refuses_it_but_for_a_last_resort(box, backup, tmp_path, change):
    backup.write_bytes(backup.read_bytes().replace(*change))
    blank = DataFolder(tmp_path / "blank")
    assert "does not match its checksum" in box.run("restore", backup, "--data", blank.path, status=1).stderr
    assert not blank.database.exists()
    box.run("restore", backup, "--data", blank.path, "--ignore-checksum")
    assert blank.database.exists()


@pytest.mark.parametrize("vacuum_bytes", [erasure.VACUUM_BYTES, 0], ids=["small backup", "large backup"])
def test_it_follows_erasure_and_retention_and_hides_no_earlier_damage(db, folder, backup, monkeypatch, vacuum_bytes):
    monkeypatch.setattr(erasure, "VACUUM_BYTES", vacuum_bytes)
    rotten, ada = back_up(db, folder), people.find(db, "Ada Lovelace").id
    rotten.write_bytes(rotten.read_bytes().replace(b"days = 90", b"days = 10"))
    steps = [
        lambda: photos.remove(db, photos.of(db, ada)[0].id, "test"),
        lambda: erasure.erase(db, folder, ada, "test"),
        lambda: (hits.erase(db, "his"), own_backups.forget(db)),
        lambda: (db.execute("DELETE FROM audit"), own_backups.expire(db, 2e9, 2e9)),
    ]
    for step in steps:
        before = dump(backup)
        step()
        assert (dump(backup) != before, is_accepted(backup), is_accepted(rotten)) == (True, True, False)


def test_it_survives_a_sweep_and_a_rewrite_that_find_nothing(db, folder, ada, monkeypatch):
    monkeypatch.setattr(erasure, "VACUUM_BYTES", 0)
    backup = back_up(db, folder)
    with opened(backup) as copy:
        erasure.rebuild(copy)
    own_backups.expire(db, 0, 0)
    assert is_accepted(backup)


def test_a_change_that_fails_leaves_it_right(backup):
    with opened(backup) as db, pytest.raises(sqlite3.OperationalError), checksum.changing(db):
        db.execute("DELETE FROM hits")
        db.execute("DELETE FROM nowhere")
    assert is_accepted(backup)
