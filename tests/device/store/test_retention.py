"""Retention, the quota and erasure take the bytes, from every file in the data folder."""

import random
import re

import pytest

from device.backup import own_backups
from device.backup.making import back_up, write
from device.base.folder import DataFolder
from device.base.settings import LiveSettings, Settings
from device.service import sweeper
from device.store import erasure, hits, outbox, people, photos, quota
from device.store.database import connect_to, lazily, reading
from device.store.outbox import Message
from models.files import DRAFT
from tests.device.watchlist.pictures import crop
from tests.support.database import connect
from tests.support.records import DAY, Clock, add_pass, all_bytes, in_format, pass_ids

PLENTY = 10**12


def traces(folder):
    return {found.decode() for found in re.findall(rb"<([\w ]{3,20})><\1>", all_bytes(folder))}


def test_no_scrap_of_an_expired_pass_is_left_among_those_that_stay(db, folder, ada, monkeypatch):
    clock, draw, running = (
        Clock(monkeypatch),
        random.Random(1),
        sweeper.Sweeper(LiveSettings(Settings(keep_unmatched_minutes=5))),
    )
    with lazily(db):
        for number in range(600):
            hit = draw.random() < 0.1
            add_pass(db, f"pass {number}", ada if hit else None, hit=hit, size=draw.randrange(2000, 12_000))
            clock.wait(3)
            running.sweep(db)
            db.execute("PRAGMA synchronous = OFF")
    clock.wait(301)
    running.sweep(db)
    assert 40 < len(pass_ids(db)) < 80
    assert traces(folder) == pass_ids(db)


def test_backups_follow_retention_and_single_erasures_and_never_hold_strangers(db, folder, ada, monkeypatch):
    clock, running = Clock(monkeypatch), sweeper.Sweeper(LiveSettings(Settings()))
    add_pass(db, "stranger")
    add_pass(db, "erased", ada, hit=True, age=DAY)
    add_pass(db, "expiring", ada, hit=True, age=29 * DAY)
    add_pass(db, "held", ada, hit=True, age=29 * DAY + 500, held=True)
    add_pass(db, "recent", ada, hit=True)
    backup = back_up(db, folder)
    assert b"<stranger>" not in backup.read_bytes()
    hits.erase(db, "erased")
    running.sweep(db)
    assert traces(folder) == {"stranger", "expiring", "held", "recent"}
    clock.wait(2 * DAY)
    running.sweep(db)
    assert traces(folder) == {"held", "recent"}
    with connect_to(backup) as copy:
        assert pass_ids(copy) == {"held", "recent"}


def test_a_hit_that_only_a_backup_holds_stays_until_its_time(db, folder, ada, monkeypatch):
    clock, running = Clock(monkeypatch), sweeper.Sweeper(LiveSettings(Settings()))
    add_pass(db, "lost", ada, hit=True)
    back_up(db, folder)
    db.execute("DELETE FROM passes")
    db.execute("DELETE FROM deleted")  # as a restore of an older backup leaves it
    for days, left in ((29, {"lost"}), (2, set())):
        clock.wait(days * DAY)
        running.sweep(db)
        assert traces(folder) == left


def test_erasure_reaches_backups_of_any_format_and_a_removed_photo_does_too(db, folder, models, ada, tmp_path):
    bob = people.add(db, "Bob Stays", "test")
    first, _ = (photos.add(db, bob, crop(models, 2, number), str(number)) for number in (1, 2))
    removed = photos.picture(db, first)[-40:]
    add_pass(db, "hers", ada, hit=True)
    backup = back_up(db, folder)
    with in_format(DataFolder(tmp_path / "old"), "m03_users") as old:
        old.execute("INSERT INTO people VALUES (?, 'Ada Lovelace', 'watchlist', NULL, '', '', NULL, 0, 1)", [ada])
        write(old, own_backups.next_path(folder.backups), {})
    (folder.backups / f"{DRAFT}killed").mkdir()
    (folder.backups / f"{DRAFT}killed/draft").write_text("Ada Lovelace")
    assert erasure.erase(db, folder, ada, "test")
    assert not re.search(rb"(?i)lovelace|<hers>", all_bytes(folder))
    assert removed in backup.read_bytes()
    photos.remove(db, first, "test")
    assert removed not in all_bytes(folder)
    assert (len(own_backups.everything(folder)), b"Bob Stays" in backup.read_bytes()) == (2, True)


@pytest.mark.parametrize("obstacle", ["reader", "backup"])
def test_an_erasure_that_was_held_up_is_finished_within_seconds(db, folder, ada, monkeypatch, obstacle):
    back_up(db, folder)
    db.execute("PRAGMA busy_timeout = 10")
    monkeypatch.setattr(erasure, "WAIT_SECONDS", 0)
    monkeypatch.setattr(sweeper, "RETRY_SECONDS", 0)
    running = sweeper.Sweeper(LiveSettings(Settings()))
    with connect(folder) as other, reading(other) if obstacle == "reader" else own_backups.locked(folder):
        other.execute("SELECT * FROM people").fetchall()
        assert not erasure.erase(db, folder, ada, "test")
        running.sweep(db)
        assert b"Lovelace" in all_bytes(folder)
    running.sweep(db)
    assert b"Lovelace" not in all_bytes(folder)


def test_the_quota_takes_strangers_first_and_never_a_held_or_undelivered_hit_or_the_watchlist(db, models, ada):
    photos.add(db, ada, crop(models, 1), "digest")
    add_pass(db, "held", ada, hit=True, age=90, held=True)
    add_pass(db, "undelivered", ada, hit=True, age=80)
    outbox.add(db, Message("hit", 0, {}, "undelivered"))
    add_pass(db, "unreviewed", ada, hit=True, age=70)
    add_pass(db, "reviewed", ada, hit=True, age=60, verdict="confirmed")
    add_pass(db, "repeat", ada, age=50)
    add_pass(db, "newer stranger", age=10)
    add_pass(db, "older stranger", age=20)
    order = []
    for _ in range(7):
        before = pass_ids(db)
        quota.enforce(db, quota.stored_bytes(db), PLENTY)
        assert pass_ids(db) == before
        quota.enforce(db, quota.stored_bytes(db) - 1, PLENTY)
        order += before - pass_ids(db)
    assert order == ["older stranger", "newer stranger", "repeat", "reviewed", "unreviewed"]
    assert people.get(db, ada).photos == 1
    assert db.table("audit").count_where("actor = 'disk quota'") == 3


def test_a_disk_that_something_else_fills_costs_only_strangers(db, ada):
    add_pass(db, "hit", ada, hit=True)
    add_pass(db, "stranger")
    quota.enforce(db, PLENTY, free_bytes=1000)
    assert pass_ids(db) == {"hit"}


def test_a_connection_that_does_not_reach_the_backups_cannot_finish_an_erasure(db, folder, ada):
    backup = back_up(db, folder)
    with connect_to(folder.database) as plain, pytest.raises(TypeError, match="backups"):
        erasure.erase(plain, folder, ada, "test")
    assert erasure.finish(db)
    assert b"Ada Lovelace" not in backup.read_bytes()
