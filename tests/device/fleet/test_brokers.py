"""A leader that is replaced unawares, a broker that is set up anew, and the mqtt setting."""

from dataclasses import replace

import pytest

from device.alerts.access import require_access
from device.alerts.accounts import Accounts
from device.backup.making import back_up
from device.base.settings import LiveSettings, Settings
from device.fleet import membership, offers, rules, standing
from device.fleet.messages import Vitals
from device.fleet.sync import FleetSync
from device.store import erasure, users
from device.store.following import is_editable
from models.errors import UserError
from tests.device.alerts.parts import thread_of
from tests.device.fleet.parts import enrol, names
from tests.device.fleet.site import as_box, in_step, syncing
from tests.support.mosquitto import Mosquitto
from tests.support.processes import Box, wait_until


@pytest.fixture
def door(site):
    """A follower that has Ada."""
    box = site.follower("door")
    enrol(site.leader.db, "Ada")
    with syncing(site.leader), syncing(box):
        in_step(site.leader, box)
    return box


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other").mkdir()
    with Mosquitto(tmp_path / "other") as broker:
        yield broker


def with_mqtt(box, url):
    return replace(box, settings=Settings(mqtt=url))


def accounts(box):
    with as_box(box) as connection:
        return set(Accounts(connection, require_access(box.db, box.folder, box.settings)).roles())


def test_a_leader_that_was_replaced_while_off_refuses_edits_and_can_rejoin(site, door, folders):
    old, grace = Box(site.leader.folder.path, folders), enrol(site.leader.db, "Grace")
    door.promote(site.recovery)
    refusal = old.run("people", "remove", "Ada", "--yes", status=1)
    assert ("promoted" in refusal.stderr, refusal.stdout, names(site.leader)) == (True, "", ["Ada", "Grace"])
    assert [row["state"] for row in old.json("fleet", "status")] == ["refused"]
    old.run("fleet", "join", input=door.invite("back").text())
    with syncing(door), syncing(site.leader):
        wait_until(lambda: offers.everyone(door.db))
        offers.accept(door.db, [grace], "test")
        wait_until(lambda: names(door) == ["Ada", "Grace"])


def test_its_daemon_finds_that_out_too_and_leaving_makes_the_watchlist_its_own(site, door):
    old = site.leader
    door.promote(site.recovery)
    with syncing(old) as sync:
        assert "promoted" in wait_until(sync.troubles)[0].text
        for edit in (
            lambda: enrol(old.db, "Grace"),
            lambda: erasure.erase(old.db, old.folder, "anyone", "test"),
            lambda: users.add(old.db, "guard", "admin", "a long password", "test"),
            lambda: old.invite("gate"),
        ):
            with pytest.raises(UserError, match="would reach no other"):
                edit()
        old.leave()
        wait_until(lambda: not sync.troubles())
    assert enrol(old.db, "Grace")


def test_on_a_broker_with_no_accounts_the_roster_tells_it_who_leads(site, other):
    old, door, keys = with_mqtt(site.box("old"), other.url), site.box("door"), []
    old.init(keys.append)
    door.join(old.invite("door"))
    door.promote(keys[0], force=True)
    standing.confirm(old.db, old.folder, old.settings)
    with pytest.raises(UserError, match="Make changes on door"):
        enrol(old.db, "Ada")


def test_a_wrong_password_or_a_broker_that_is_down_stops_a_true_leader_for_no_longer(site, door, folders, monkeypatch):
    monkeypatch.setattr(rules, "QUIET_SECONDS", 0.2)
    leader = site.leader
    wrong = require_access(leader.db, leader.folder, leader.settings).account.with_login("leader", "mistyped")
    standing.confirm(leader.db, leader.folder, Settings(mqtt=wrong.url))
    assert not is_editable(leader.db)
    with syncing(leader):
        wait_until(lambda: is_editable(leader.db))
        standing.confirm(leader.db, leader.folder, Settings(mqtt=wrong.url))
        wait_until(lambda: is_editable(leader.db))
    site.broker.stop()
    erased = Box(leader.folder.path, folders).run("people", "remove", "Ada", "--yes")
    assert ("No change reaches" in erased.stderr, names(leader)) == (True, [])


def test_the_recovery_key_works_on_a_broker_that_was_set_up_anew_and_for_the_next_leader(site, door):
    site.rebuild_broker(site.leader)
    site.leader.remove("door")
    door.join(site.leader.invite("door"))
    gate, before = site.follower("gate"), accounts(site.leader)
    assert (names(door), door.promote(site.recovery, force=True)) == (["Ada"], "leader")
    assert accounts(door) & before == {"door", "gate"}  # nothing whose password the old leader knows
    assert gate.promote(site.recovery, force=True) == "door"


def test_the_leaders_daemon_puts_a_missing_recovery_account_back(site, door):
    leader = site.leader
    with as_box(leader) as connection:
        name = f"recovery-{membership.load(door.folder).identity.fleet}"
        Accounts(connection, require_access(leader.db, leader.folder, leader.settings)).remove(name)
    with pytest.raises(UserError, match="no account for this recovery key"):
        door.promote(site.recovery)
    with syncing(leader):
        wait_until(lambda: any(one.startswith(name) for one in accounts(leader)))
    assert door.promote(site.recovery) == "leader"


@pytest.mark.parametrize("where", ["leader", "follower", "both", "nowhere that answers"])
def test_the_mqtt_setting_does_not_split_the_fleet(site, door, other, where):
    leader = site.leader if where == "follower" else with_mqtt(site.leader, other.url)
    door = with_mqtt(door, other.url) if where in ("follower", "both") else door
    if where == "nowhere that answers":
        other.stop()
    gate = site.box("gate")
    gate.join(leader.invite("gate"))
    with syncing(leader) as sync, syncing(door), syncing(gate):
        enrol(leader.db, "Grace")
        in_step(leader, door, gate)
        leader.remove("gate")
        assert (sync.problem, sync.troubles(), "gate" in accounts(site.leader)) == (None, [], False)
    assert door.promote(site.recovery) == "leader"


def test_a_fleet_still_moves_to_another_broker_by_that_setting(site, door, other):
    leader, door = with_mqtt(site.leader, other.url), with_mqtt(door, other.url)
    with syncing(leader), syncing(door):
        enrol(leader.db, "Grace")
        in_step(leader, door)
        site.broker.stop()
        enrol(leader.db, "Edith")
        in_step(leader, door)
    assert str(leader.invite("gate").account.broker) == other.url


def test_it_also_moves_while_it_runs(site, door, other):
    live = LiveSettings(Settings())
    leading, following = (FleetSync(box.folder, live, Vitals, back_up) for box in (site.leader, door))
    with thread_of(site.leader.folder, leading), thread_of(door.folder, following):
        enrol(site.leader.db, "Grace")
        in_step(site.leader, door)
        live.current = Settings(mqtt=other.url)
        site.broker.stop()
        enrol(site.leader.db, "Edith")
        in_step(site.leader, door)


def test_the_fleets_own_broker_is_named_while_it_is_down_and_used_when_it_is_back(site, door, other, monkeypatch):
    monkeypatch.setattr(rules, "QUIET_SECONDS", 0.2)
    monkeypatch.setattr(rules, "LOST_SECONDS", 1)
    site.broker.stop()
    with syncing(with_mqtt(site.leader, other.url)) as sync, syncing(door):
        assert f":{site.broker.port} cannot be used" in wait_until(lambda: sync.problem)
        site.broker.start()
        enrol(site.leader.db, "Grace")
        in_step(site.leader, door)


def test_one_broker_under_two_names_is_heard_once(site, other):
    leader, door = with_mqtt(site.box("first"), other.url), site.box("door")
    leader.init(lambda _: None)
    door.join(leader.invite("door"))
    with syncing(with_mqtt(leader, other.url.replace("127.0.0.1", "localhost"))) as sync, syncing(door) as following:
        enrol(leader.db, "Ada")
        in_step(leader, door)
        before = following.ignored
        enrol(leader.db, "Grace")
        in_step(leader, door)
        assert (sync.problem, following.ignored) == (None, before)


def test_what_a_cut_off_leader_erased_is_erased_everywhere_once_it_rejoins(site, door):
    old = site.leader
    _, fired = (users.add(old.db, name, "admin", "a long password", "test") for name in ("boss", "fired"))
    grace = enrol(old.db, "Grace")
    with syncing(old), syncing(door):
        in_step(old, door)
    erasure.erase(old.db, old.folder, grace, "test")
    users.remove(old.db, fired, "test")
    door.promote(site.recovery)
    standing.confirm(old.db, old.folder, old.settings)
    old.join(door.invite("back"))
    with syncing(door), syncing(old):
        in_step(door, old)
    assert (names(door), [user.name for user in users.everyone(door.db)]) == (["Ada"], ["boss"])
