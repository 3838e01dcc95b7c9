import json
import time

import pytest

from device.alerts.events import message
from device.base.periods import ALWAYS
from device.review import verdicts
from device.review.period_report import period_report
from device.store import destinations, erasure, exclusions, hit_search, outbox, reviews
from tests.device.fleet.parts import SimulatedFleet, a_crop, bytes_in, enrol, judge, store_hit

FACE = b"the bytes of a face at the door"
LOOK_ALIKE = b"the bytes of an excluded face"


def raise_hit(fleet):
    person = enrol(fleet.leader.db, "Ada")
    fleet.settle()
    hit = store_hit(fleet.followers[0].db, person, FACE)
    fleet.settle(waits=[0])
    return hit


def test_a_hit_reaches_the_leader_alone_and_the_verdict_and_hold_flow_back(fleet):
    hit, leader, (door, other) = raise_hit(fleet), fleet.leader, fleet.followers
    assert (hit_search.get(leader.db, hit).camera, hit_search.picture(leader.db, hit, "face")) == ("door-0: Door", FACE)
    assert FACE not in bytes_in(other.folder.path)
    judge(leader, hit, "guard", "rejected", "too tall")
    verdicts.hold(leader.db, hit, True, "test")
    fleet.settle(waits=[0])
    there = hit_search.get(door.db, hit)
    assert (there.verdict, there.held, reviews.of(door.db, hit)[0].note) == ("rejected", True, "too tall")
    assert [box.db.table("outbox").count for box in (leader, door)] == [1, 0]
    assert [box.db.table("unsent_hits").count for box in (leader, door)] == [0, 0]


@pytest.mark.parametrize("where", [0, 1])
def test_a_hit_erased_at_either_end_goes_at_both_and_no_replay_brings_it_back(fleet, where):
    hit = raise_hit(fleet)
    verdicts.erase(fleet.boxes[where].db, hit, "test")
    fleet.settle(waits=[0])
    fleet.publish(list(fleet.heard))
    fleet.settle()
    assert [FACE in bytes_in(box.folder.path) for box in fleet.boxes] == [False] * 3


def test_a_restored_follower_learns_the_verdict_again_and_releases_no_hold(fleet):
    hit, door = raise_hit(fleet), fleet.followers[0]
    backup = door.back_up()
    judge(fleet.leader, hit, "guard", "confirmed")
    verdicts.hold(fleet.leader.db, hit, True, "test")
    fleet.settle()
    door.restore(backup)
    fleet.settle()
    for box in (fleet.leader, door):
        assert (hit_search.get(box.db, hit).verdict, hit_search.get(box.db, hit).held) == ("confirmed", True)


def test_a_followers_shorter_retention_leaves_the_leaders_copy(fleet):
    hit = raise_hit(fleet)
    fleet.followers[0].db.execute("DELETE FROM passes")
    fleet.settle()
    assert hit_search.get(fleet.leader.db, hit)


def test_a_stale_followers_hit_on_an_erased_person_is_not_kept(fleet):
    person, door = enrol(fleet.leader.db, "Ada"), fleet.followers[0]
    fleet.settle()
    door.cut_off = True
    erasure.erase(fleet.leader.db, fleet.leader.folder, person, "test")
    store_hit(door.db, person, FACE)
    door.cut_off = False
    fleet.settle()
    assert [FACE in bytes_in(box.folder.path) for box in fleet.boxes] == [False] * 3


def test_two_users_at_two_boxes_confirm_once(tmp_path):
    with SimulatedFleet(tmp_path, two_person_review=True) as fleet:
        hit = raise_hit(fleet)
        for box, user in zip(fleet.boxes, ("guard", "chief"), strict=False):
            judge(box, hit, user, "confirmed")
        fleet.settle()
        assert [hit_search.get(box.db, hit).verdict for box in fleet.boxes[:2]] == ["confirmed"] * 2
        assert sum(box.db.table("outbox").count for box in fleet.boxes) == 1


def test_a_hit_in_a_followers_backlog_reaches_the_leader_only_after_its_alert(fleet):
    person, door = enrol(fleet.leader.db, "Ada"), fleet.followers[0]
    fleet.settle()
    hit = store_hit(door.db, person)
    outbox.add(door.db, message("hit", hit, time.time() - 3600, {}, hit))
    fleet.settle()
    assert not hit_search.get(fleet.leader.db, hit)
    outbox.remove(door.db, outbox.numbers(door.db, 0, 1))
    fleet.settle(waits=[0])
    assert hit_search.get(fleet.leader.db, hit)


def test_a_review_that_overtakes_a_live_alert_is_delivered_again_after_it(fleet):
    hit, door = raise_hit(fleet), fleet.followers[0]
    outbox.add(door.db, message("hit", hit, time.time(), {}, hit))
    judge(fleet.leader, hit, "guard", "rejected")
    fleet.settle()
    (first,), (alert, again) = ([json.loads(row["event"]) for row in box.db["outbox"].rows] for box in fleet.boxes[:2])
    assert (alert["id"], again) == (hit, first)


@pytest.mark.parametrize("by_a_user", [False, True])
def test_a_hold_on_a_cut_off_follower_outlasts_the_leaders_retention_but_no_erasure(fleet, by_a_user):
    hit, door = raise_hit(fleet), fleet.followers[0]
    door.cut_off = True
    verdicts.hold(door.db, hit, True, "test")
    if by_a_user:
        verdicts.erase(fleet.leader.db, hit, "test")
    else:
        fleet.leader.db.execute("DELETE FROM passes")
    door.cut_off = False
    fleet.settle()
    assert [box.db["hits"].count_where("held") for box in (fleet.leader, door)] == [0 if by_a_user else 1] * 2
    assert [period_report(box.db, ALWAYS).total.hits for box in (fleet.leader, door)] == [1, 1]


@pytest.mark.parametrize("audit_expired", [False, True])
def test_a_restored_follower_brings_no_erased_hit_back(fleet, audit_expired):
    hit, door = raise_hit(fleet), fleet.followers[0]
    backup = door.back_up()
    verdicts.erase(fleet.leader.db, hit, "test")
    fleet.settle()
    if audit_expired:
        fleet.leader.db.execute("DELETE FROM audit")
    door.restore(backup)
    fleet.settle()
    assert [FACE in bytes_in(box.folder.path) for box in fleet.boxes] == [False] * 3


@pytest.mark.parametrize("held", [False, True])
def test_a_restored_follower_has_no_expired_hit_counted_twice(fleet, held):
    hit, door = raise_hit(fleet), fleet.followers[0]
    verdicts.hold(door.db, hit, held, "test")
    backup = door.back_up()
    fleet.settle()
    judge(fleet.leader, hit, "guard", "rejected")
    fleet.leader.db.execute("DELETE FROM passes")
    fleet.settle()
    door.restore(backup)
    fleet.settle()
    total = period_report(fleet.leader.db, ALWAYS).total
    assert (total.hits, total.rejected) == (1, 0 if held else 1)
    assert [box.db["hits"].count for box in (fleet.leader, door)] == [held] * 2


def reject_with_exclusion(fleet, hit):
    leader = fleet.leader
    judge(leader, hit, "guard", "rejected")
    made = exclusions.add(leader.db, hit_search.get(leader.db, hit).person_id, a_crop(LOOK_ALIKE), "test")
    leader.db.execute("UPDATE reviews SET exclusion_id = ?", [made])
    fleet.settle()


@pytest.mark.parametrize(("crossed", "stands"), [(False, "confirmed"), (True, None)])
def test_a_followers_verdict_overrules_only_one_that_it_had_and_withdraws_the_exclusion(fleet, crossed, stands):
    hit, door = raise_hit(fleet), fleet.followers[0]
    door.cut_off = crossed
    reject_with_exclusion(fleet, hit)
    judge(door, hit, "chief", "confirmed")
    door.cut_off = False
    fleet.settle()
    assert [hit_search.get(box.db, hit).verdict for box in fleet.boxes[:2]] == [stands] * 2
    assert [LOOK_ALIKE in bytes_in(box.folder.path) for box in fleet.boxes] == [False] * 3
    first = fleet.leader.db["hits"].get(hit)["review_seconds"]
    judge(door, hit, "chief", "rejected")
    fleet.settle()
    assert [hit_search.get(box.db, hit).verdict for box in fleet.boxes[:2]] == ["rejected"] * 2
    assert fleet.leader.db["hits"].get(hit)["review_seconds"] == first


def test_a_hit_erased_on_a_follower_leaves_its_exclusion(fleet):
    reject_with_exclusion(fleet, hit := raise_hit(fleet))
    assert verdicts.erase(fleet.followers[0].db, hit, "test")
    fleet.settle()
    assert [(box.db["hits"].count, box.db["exclusions"].count) for box in fleet.boxes] == [(0, 1)] * 3


def test_a_review_goes_to_the_destinations_of_the_box_that_raised_the_hit_and_of_no_other(fleet):
    door, choices = fleet.followers[0], destinations.Choices(reviews=True)
    made = [destinations.add(box.db, "Panel", "http://localhost", choices, "test") for box in fleet.boxes]
    hit = raise_hit(fleet)
    for box, verdict in ((fleet.leader, "rejected"), (door, "confirmed")):
        judge(box, hit, "guard", verdict)
        fleet.settle()
    assert [outbox.size(box.db, one.id) for box, one in zip(fleet.boxes[:2], made, strict=False)] == [0, 2]
    assert [outbox.size(box.db) for box in fleet.boxes[:2]] == [1, 1]
