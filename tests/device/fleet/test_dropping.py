import time

import pytest

from device.alerts.events import message
from device.backup import making, own_backups
from device.fleet import boxes, copying, ledger
from device.store import erasure, outbox, people
from device.store.database import connect_to
from tests.device.fleet.parts import bytes_in, enrol, store_hit


@pytest.fixture
def own(fleet):
    """Someone with a hit whose alert still waits, on a box that has just joined."""
    door = fleet.followers[0]
    ledger.lead(door.db, door.folder)
    person = enrol(door.db, "Ada Lovelace")
    hit = store_hit(door.db, person)
    outbox.add(door.db, message("hit", hit, time.time(), {"person": {"id": person, "name": "Ada Lovelace"}}, hit))
    ledger.follow(door.db, fleet.leader.settings.dashboard_url, replacing=True)
    return person


def told(fleet):
    return boxes.everyone(fleet.leader.db, fleet.leader.membership)[1].vitals.dropped


def test_a_follower_backs_up_first_tells_the_leader_and_still_sends_the_alert(fleet, own, caplog):
    door = fleet.followers[0]
    fleet.settle()
    (kept,) = own_backups.everything(door.folder)
    with connect_to(kept) as db:
        assert (people.get(db, own).name, db["hits"].count) == ("Ada Lovelace", 1)
    assert (people.get(door.db, own), outbox.size(door.db)) == (None, 1)
    assert "dropped 1 person" in told(fleet)
    assert str(kept) in told(fleet)
    assert "Box door-0 has taken a full copy" in caplog.text


def test_a_later_erasure_reaches_that_backup_and_that_alert(fleet, own):
    door = fleet.followers[0]
    fleet.settle()
    fleet.leader.db.execute("INSERT INTO erased VALUES (?, 1)", [own])
    fleet.settle()
    assert b"Ada Lovelace" not in bytes_in(door.folder.path) + bytes_in(door.folder.backups)


def test_with_no_room_for_a_backup_it_says_so_and_goes_on(fleet, own, monkeypatch):
    monkeypatch.setattr(making, "RESERVE_BYTES", 2**62)
    fleet.settle()
    assert not people.get(fleet.followers[0].db, own)
    assert "could not make a backup" in told(fleet)


def test_a_page_that_keeps_failing_costs_one_backup(fleet, own, monkeypatch):
    def fail(*_):
        raise OSError("no room")

    fleet.followers[1].cut_off = True
    monkeypatch.setattr(copying, "apply", fail)
    for _ in range(3):
        with pytest.raises(OSError, match="no room"):
            fleet.settle()
    assert len(own_backups.everything(fleet.followers[0].folder)) == 1


def test_an_erasure_or_a_full_copy_that_drops_nobody_makes_no_backup(fleet):
    ada = enrol(fleet.leader.db, "Ada")
    enrol(fleet.leader.db, "Grace")
    fleet.settle()
    erasure.erase(fleet.leader.db, fleet.leader.folder, ada, "test")
    fleet.leader.restore(fleet.leader.back_up())
    fleet.settle()
    assert (own_backups.everything(fleet.followers[0].folder), told(fleet)) == ([], "")


def test_a_box_that_erased_one_of_the_leaders_people_before_joining_says_so(fleet):
    door, leader = fleet.followers[0], fleet.leader
    ada = enrol(leader.db, "Ada")
    ledger.lead(door.db, door.folder)
    erasure.erase(door.db, door.folder, people.add(door.db, "Ada", "test", person_id=ada), "test")  # as from an export
    ledger.follow(door.db, leader.settings.dashboard_url)
    fleet.settle()
    assert not people.get(door.db, ada)
    assert fleet.troubles(door)["fleet", "erased"].endswith(f"https://leader.example/people/{ada}")
    assert fleet.troubles(fleet.followers[1]) == {}

    erasure.erase(leader.db, leader.folder, ada, "test")
    again = enrol(leader.db, "Ada")
    fleet.settle()
    assert (people.get(door.db, again).name, fleet.troubles(door)) == ("Ada", {})
