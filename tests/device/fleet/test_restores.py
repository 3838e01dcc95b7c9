"""A leader that goes back to an older backup."""

import pytest
from sqlite_utils import Database

from device.backup.making import back_up
from device.fleet import boxes, ledger, logins, offers, rules
from device.fleet.messages import Position, Record, Request
from device.store import audit, erasure, hit_search, lists, mentions, people, tokens, users
from device.store.following import review_url
from device.store.migrations import migrations
from models.errors import UserError
from tests.device.fleet.parts import bytes_in, enrol, judge, names, store_hit, watchlist
from tests.support.damage import tear
from tests.support.database import open_database
from tests.support.processes import Box

PASSWORD = "a long password"


@pytest.fixture
def ada(fleet):
    """She and her list are newer than the backup that the leader has just been restored from."""
    backup = fleet.leader.back_up()
    lists.add(fleet.leader.db, "barred", True, "test")
    person = enrol(fleet.leader.db, "Ada Lovelace", list="barred", external_id="7")
    fleet.settle()
    fleet.leader.restore(backup, blank=True)
    fleet.settle()
    return person


def say(fleet, box, **fields):
    """What a stolen follower might."""
    request = Request(nonce=b"1", ticket=box.node.role._ticket, position=Position(), **fields)
    topic = box.identity.topic(f"from/{box.name}")
    fleet.deliver(fleet.leader, topic, box.membership.seal(topic, request))
    fleet.settle()


def test_followers_keep_newer_people_until_an_admin_takes_them_back_with_their_hits(fleet, ada):
    leader, (door, away) = fleet.leader, fleet.followers
    hit = store_hit(door.db, ada)
    fleet.settle()
    assert [names(box) for box in fleet.boxes] == [[], ["Ada Lovelace"], ["Ada Lovelace"]]
    assert offers.everyone(leader.db) == [offers.Offer(ada, "Ada Lovelace", [door.name, away.name], False)]
    troubles = fleet.troubles(leader)
    assert "1 person" in troubles["fleet", "offers"]
    assert f"https://door-0.example/hits/{hit}" in troubles["box_fault", f"door-0:hit:{hit}"]
    assert review_url(door.db, ada) is None
    judge(door, hit, "guard", "confirmed")
    away.cut_off = True
    offers.accept(leader.db, [ada], "test")
    fleet.settle(waits=[0])
    assert (people.get(leader.db, ada).list, hit_search.get(leader.db, hit).verdict) == ("barred", "confirmed")
    away.cut_off = False
    fleet.settle()
    assert watchlist(door.db) == watchlist(away.db) == watchlist(leader.db)
    assert (fleet.troubles(leader), review_url(door.db, ada)) == ({}, "https://leader.example")


def test_an_offer_that_is_turned_down_erases_them_everywhere(fleet, ada):
    offers.decline(fleet.leader.db, fleet.leader.folder, [ada], "test")
    fleet.settle()
    assert [b"Ada Lovelace" in bytes_in(box.folder.path) for box in fleet.boxes] == [False] * 3
    with pytest.raises(UserError, match="no longer on offer"):
        offers.accept(fleet.leader.db, [ada], "test")


def test_offers_outlast_another_restore_and_come_a_few_at_a_time(fleet, monkeypatch):
    monkeypatch.setattr(rules, "PAGE_RECORDS", 2)
    backup = fleet.leader.back_up()
    ids = [enrol(fleet.leader.db, f"Person {number}") for number in range(7)]
    for _ in range(3):
        fleet.settle()
        fleet.leader.restore(backup)
    fleet.settle(waits=[0])
    offers.accept(fleet.leader.db, ids, "test")
    fleet.settle(waits=[0])
    assert len(names(fleet.leader)) == 7


def test_whoever_has_their_list_or_external_id_now_keeps_it(fleet, ada):
    lists.add(fleet.leader.db, "barred", False, "test")
    grace = enrol(fleet.leader.db, "Grace", external_id="7")
    offers.accept(fleet.leader.db, [ada], "test")
    fleet.settle()
    assert (people.get(fleet.leader.db, ada).alerts, people.with_external_id(fleet.leader.db, "7").id) == (True, grace)
    assert watchlist(fleet.followers[0].db) == watchlist(fleet.leader.db)


def test_a_followers_word_alone_enrols_nobody_and_changes_no_user(fleet, ada):
    leader, rogue = fleet.leader, fleet.followers[0]
    guard = users.add(leader.db, "guard", "reviewer", PASSWORD, "test")
    fleet.settle()
    say(fleet, rogue, returned=offers.returned(rogue.db, [ada]), offers={guard.id: "Mallory"})
    forged = next(leader.db["users"].rows) | {"role": "admin", "changed": 2**40}
    say(fleet, rogue, users=[logins.signed(forged, rogue.membership)])
    assert (names(leader), users.everyone(leader.db)) == ([], [guard])
    assert [one.id for one in offers.everyone(leader.db)] == [ada]
    offers.accept(leader.db, [ada], "test")
    say(fleet, rogue, returned=[Record(kind="person", id=ada, stamp=0, tables={"people": []})])
    assert names(leader) == ["Ada Lovelace"]  # from the other follower


def test_the_command_lists_offers_and_decides(fleet, ada, folders):
    leader = Box(fleet.leader.folder.path, folders)
    assert [(row["name"], row["accepted"]) for row in leader.json("fleet", "offers")] == [("Ada Lovelace", False)]
    assert "fleet offers" in leader.run("fleet", "status").stderr
    leader.run("fleet", "offers", "--accept", status=2)
    assert "Nobody on offer" in leader.run("fleet", "offers", "--erase", "Grace", status=1).stderr
    leader.run("fleet", "offers", "--accept", "ada lovelace")
    fleet.settle()
    assert names(fleet.leader) == ["Ada Lovelace"]


@pytest.mark.parametrize("how", ["same box", "blank box", "stale follower"])
def test_no_removed_user_old_password_or_old_role_returns(fleet, how):
    db, (stale, _) = fleet.leader.db, fleet.followers
    boss, deputy, fired = (users.add(db, name, "admin", PASSWORD, "test") for name in ("boss", "deputy", "fired"))
    secret = tokens.add(db, fired, "script", "admin")
    fleet.settle()
    backup, stale.cut_off = fleet.leader.back_up(), True
    users.remove(db, fired, "test")
    users.set_role(db, deputy, "reviewer", "test")
    users.set_password(db, boss, "another long password", "test")
    fleet.settle()
    expected, stale.cut_off = users.everyone(db), False
    if how == "stale follower":
        fleet.promote(stale)
    else:
        fleet.leader.restore(backup, blank=how == "blank box")
    assert how != "same box" or not users.named(db, "fired")
    fleet.settle()
    assert [users.everyone(box.db) for box in fleet.boxes] == [expected] * 3
    assert not tokens.holder(db, secret)
    assert fleet.leader.db["audit"].count_where("action = 'erase person'") == 0
    users.set_password(fleet.leader.db, boss, PASSWORD, "test")
    fleet.settle()
    assert users.password_matches(users.named(fleet.boxes[2].db, "boss"), PASSWORD)


def test_a_removed_users_login_is_left_in_no_boxs_backups(fleet):
    _, fired = (users.add(fleet.leader.db, name, "admin", PASSWORD, "test") for name in ("boss", "dismissed"))
    fleet.settle()
    backups = [back_up(box.db, box.folder) for box in fleet.boxes]
    hashed = fired.password_hash[-40:].encode()
    assert [hashed in path.read_bytes() for path in backups] == [True] * 3
    users.remove(fleet.leader.db, fired, "test")
    fleet.settle()
    erasure.finish(fleet.leader.db)
    assert [hashed in path.read_bytes() for path in backups] == [False] * 3
    assert [mentions.of(box.db, fired.id).name for box in fleet.boxes] == ["dismissed"] * 3


def test_a_leader_with_a_torn_index_takes_nobody_from_a_follower(fleet):
    leader, door = fleet.leader, fleet.followers[0]
    ada = enrol(leader.db, "Ada")
    fleet.settle()
    hit = store_hit(door.db, ada)
    tear(leader.folder.database, "sqlite_autoindex_people_1")
    leader.db, leader.node = fleet.stack.enter_context(open_database(leader.folder)), None
    ledger.new_epoch(door.db, door.folder)
    fleet.settle()
    assert (ledger.person(leader.db, ada), names(door), hit_search.get(door.db, hit).id) == ({}, ["Ada"], hit)


def test_users_who_were_removed_before_the_upgrade_get_their_tombstones():
    with Database(memory=True) as db:
        migrations.apply(db, stop_before="m11_fleet_restores")
        db.execute("INSERT INTO users VALUES ('restored', 'boss', 'admin', 'hash')")
        for user_id in ("restored", "fired"):
            audit.record(db, "test", "remove user", user_id)
        migrations.apply(db)
        assert [row["id"] for row in db["ledger"].rows_where("kind = 'erased'")] == ["fired"]
        assert [user.id for user in users.everyone(db)] == ["restored"]


@pytest.mark.parametrize("how", ["promotion", "older backup", "backup on a new broker"])
def test_a_follower_that_a_new_leader_never_hears_is_lost_and_an_unused_token_is_not(fleet, how, caplog):
    heir, silent, removed = *fleet.followers, fleet.add("removed")
    silent.vitals = silent.vitals.with_fault("camera_dead:door", "Long since mended.")
    fleet.settle()
    backup = fleet.leader.back_up()
    fleet.add("unused").cut_off = True
    fleet.remove(removed)
    fleet.settle()
    silent.cut_off = removed.cut_off = True
    caplog.clear()
    if how == "promotion":
        fleet.leader.cut_off = True
        fleet.promote(heir)
    else:
        fleet.leader.restore(backup)
        ledger.lead(fleet.leader.db, fleet.leader.folder)
        if how == "older backup":
            fleet.leader.db.execute("DELETE FROM boxes")
        else:
            fleet.retained.clear()
    fleet.settle(waits=[0])
    assert fleet.troubles(fleet.leader) == {}
    assert "not in the fleet" not in caplog.text
    fleet.settle(waits=[rules.LOST_SECONDS + 1])
    found = {one.id: (one.state, one.vitals) for one in boxes.everyone(fleet.leader.db, fleet.leader.membership)}
    assert list(fleet.troubles(fleet.leader)) == [("box_lost", silent.name)]
    assert (found[silent.name], found["unused"]) == (("lost", None), ("invited", None))
