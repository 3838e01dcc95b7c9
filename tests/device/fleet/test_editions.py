"""Boxes are upgraded one at a time, so each has to work with older and newer ones."""

import base64
import time
import zlib

import msgpack
import pytest

from device.fleet import boxes, copying, ledger, notes, offers
from device.fleet.messages import PAGE, REQUEST, pack, unpack
from device.store import exclusions, hit_search, people, users
from device.store.ages import DAY
from device.store.database import writing
from device.store.migrations import m13_exclusion_views
from tests.device.fleet.parts import a_crop, bytes_in, enrol, judge, names, store_hit_now, sweep
from tests.support.records import excluded_pictures

RELEASED = """
eNqNUr1uE0EQvot5EIuepECiSAMRBSUNHULW5HbsW7y3u9rZi12CHGQhGg5ewI7vxw6CClFbYKrAA+QdqKgpmPNdfpBScMXq5u/75puZd5vf00IbHeEm
1KWX0RD9JvRLa0h6afQkH0otLs0CrYniOS4dHkliR6c8kh4UTRepU59j7y3t7+0JY9wujiGxCpeYHKIQ6GalRcOOoIogQQcUfGp/ekYrqTEo+5AqT9n5
7YfbQPcReOxK6pp+v07Y73qZoOia1O9WwhlrUcyWNULqkF7kCUiVHZc6ZUYXnkgxj0sPh4pjBQxA6q+LgfFZ+H3n8ZsbRBcxghPfaiVfLpQoBG79QkvO
GWJywxCEHCD5xd079wqSjBsUqfZSdQoliQVNuJfVCHwU13auWd2VWYJC5ymsHEbGCXr/ajvzppQLZwV5Zg8vpVhnTH/dZqWE7lrWTpv1sglkx/UU0i1j
MUhZXu6MajrHEbqPFohGzNqLgeK8fv6B55U5MppBFiCgoei0FJN2n9nrNrxlWRwIqOrWe9clf8CxR6dBsXddOgQGnfEKPNKswrGVvL91FXHAozg7OH/y
50EQ8D0YJXCLXdrYeEPZtNZjV01bvYa3nf5cFMB3dlW+UqBFAm5IJ0+fnUZG96VAXs7Z/V8/6u9nZWXk+XQ2t55bHJziOFJpvU962w7hvy/qL7LEdtQ=
"""
"""A request and a page as release 0.1.0 packs them."""
RELEASED_REQUEST, RELEASED_PAGE = msgpack.unpackb(zlib.decompress(base64.b64decode(RELEASED)))


def as_released(value, sample):
    """Only the fields that the released sample has. It must have all of those, of the same types."""
    if isinstance(sample, list) and sample:
        return [as_released(one, sample[0]) for one in value]
    if isinstance(sample, dict) and sample:
        return {key: value[key] if key == "tables" else as_released(value[key], sample[key]) for key in sample}
    assert sample is None or type(value) is type(sample)
    return value


@pytest.fixture
def rewrite(monkeypatch):
    """Changes each request and each page on its way to or from every box."""

    def install(request=lambda fields: fields, page=lambda fields: fields):
        def changed(packed, form):
            return unpack(msgpack.packb((request if form is REQUEST else page)(msgpack.unpackb(packed))), form)

        monkeypatch.setattr("device.fleet.node.unpack", changed)

    return install


def old_request(fields):
    return as_released(fields, msgpack.unpackb(RELEASED_REQUEST))


def old_page(fields):
    return as_released(fields, msgpack.unpackb(RELEASED_PAGE))


def told(box):
    return " ".join(notes.for_page(box.db, box.folder, box.settings, boxes.everyone(box.db, box.membership)))


def test_released_messages_are_read_and_written_back_the_same(fleet):
    for packed, form, cut in ((RELEASED_REQUEST, REQUEST, old_request), (RELEASED_PAGE, PAGE, old_page)):
        assert cut(msgpack.unpackb(pack(unpack(packed, form)))) == msgpack.unpackb(packed)
    door = fleet.followers[0]
    with writing(door.db):
        copying.apply(door.db, door.folder, unpack(RELEASED_PAGE, PAGE))
    assert (names(door), [user.name for user in users.everyone(door.db)]) == (["Ada"], ["guard"])


@pytest.mark.parametrize("days", [-45, 45])
def test_a_released_followers_hits_and_faults_reach_a_leader_that_names_it(fleet, rewrite, days):
    leader, door = fleet.boxes[:2]
    rewrite(request=old_request)
    door.skew, person = days * DAY, enrol(leader.db, "Ada")
    door.vitals = door.vitals.model_copy(update={"faults": ["The disk is almost full: 9 MB are left."]})
    fleet.settle()
    hit = store_hit_now(door, person)
    fleet.settle()
    sweep(leader, days=29)
    assert hit_search.get(leader.db, hit)
    sweep(leader, days=31)
    assert not hit_search.get(leader.db, hit)
    assert list(fleet.troubles(leader)) == [("box_fault", "door-0:The disk is almost full")]
    assert "Upgrade Doorsight on door-0, door-1" in told(leader)


def test_a_released_leader_loses_no_slow_followers_hit_and_is_told_whom_it_lacks(fleet, rewrite):
    leader, door = fleet.boxes[:2]
    rewrite(old_request, old_page)
    fleet.now = time.time()
    fleet.add("new")  # which dates the roster
    backup, door.skew, person = leader.back_up(), -45 * DAY, enrol(leader.db, "Ada")
    fleet.settle()
    hit = store_hit_now(door, person)
    with door.clock():
        (update,) = door.node.role.request(fleet.now).updates
    fleet.settle()
    assert update.tables["passes"][0]["ended"] > time.time() + DAY  # which that release ages from its arrival
    assert "45 days behind" in fleet.troubles(door)["clock", "clock"]
    assert "Upgrade Doorsight on the leader" in told(door)
    leader.restore(backup)
    fleet.settle()
    assert (names(door), "Upgrade the leader" in told(leader)) == (["Ada"], True)
    rewrite()
    leader.node = None
    fleet.settle()
    offers.accept(leader.db, [person], "test")
    fleet.settle()
    assert (hit_search.get(leader.db, hit).name, told(leader), told(door)) == ("Ada", "", "")


def test_an_upgraded_follower_gets_the_views_of_an_exclusion_that_it_had_passed_over(fleet):
    leader, door, other = fleet.boxes
    views = [b"a look-alike from near", b"the look-alike from afar"]
    made = exclusions.add(leader.db, enrol(leader.db, "Ada"), a_crop(views[0]), "test", more=[a_crop(views[1])])
    fleet.settle()
    assert excluded_pictures(other.db) == [views]
    door.db.execute("ALTER TABLE exclusions DROP COLUMN views")
    door.db.executescript(m13_exclusion_views.SCHEMA)
    assert excluded_pictures(door.db) == [views[:1]]
    fleet.settle()
    assert excluded_pictures(door.db) == [views]
    exclusions.remove(leader.db, made, "test")
    fleet.settle()
    assert not [view for view in views for box in fleet.boxes if view in bytes_in(box.folder.path)]


def test_fields_columns_tables_and_records_of_a_later_edition_are_passed_over(fleet, rewrite):
    def later(value, key=""):
        if isinstance(value, list):
            return [later(one) for one in value]
        if not isinstance(value, dict) or key in ("erasures", "offers"):
            return 99 if key == "edition" else value
        extra = {"later": [] if key == "tables" else 1} if value else {}
        return {name: later(one, name) for name, one in value.items()} | extra

    leader, door = fleet.boxes[:2]
    rewrite(later, later)
    leader.db.execute("INSERT INTO ledger (kind, id) VALUES ('later', '')")
    person = enrol(leader.db, "Ada")
    fleet.settle()
    hit = store_hit_now(door, person)
    fleet.settle()
    judge(leader, hit, "guard", "confirmed")
    fleet.settle()
    assert (hit_search.get(door.db, hit).verdict, ledger.digest(door.db)) == ("confirmed", ledger.digest(leader.db))
    assert "Upgrade this box" in told(door)


def test_a_follower_makes_its_own_search_keys(fleet):
    with writing(fleet.leader.db):
        enrol(fleet.leader.db, "Søren O'Brien")
        fleet.leader.db.execute("UPDATE people SET folded = lower(name)")  # as release 0.1.0 has it
    fleet.settle()
    assert people.search(fleet.followers[0].db, "soren obrien").total == 1
