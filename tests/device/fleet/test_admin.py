import textwrap
from dataclasses import replace

import pytest

from device.alerts import certificates
from device.base.folder import DataFolder
from device.base.settings import Settings
from device.fleet import ledger, membership
from device.fleet.credentials import JoinToken, parse
from device.store import people
from device.store.database import meta
from models.errors import UserError
from tests.device.alerts.parts import alerting
from tests.device.fleet.parts import enrol
from tests.device.fleet.site import alarm_system, as_box, in_step, syncing
from tests.support.database import open_database
from tests.support.mosquitto import Mosquitto
from tests.support.processes import Box, wait_until


def test_a_token_works_once_however_it_was_pasted(site):
    token = site.leader.invite("gate")
    text = token.text()
    for pasted in (f'"{text}"\r\n', f"Here it is: {textwrap.fill(text, 60)}\nRegards"):
        assert parse(pasted, JoinToken) == token
    for wrong, words in [
        (text[:-20], "cut short"),
        (site.recovery.text(), "not a join token"),
        (text.replace("join-1", "join-2"), "another version"),
    ]:
        with pytest.raises(UserError, match=words):
            parse(wrong, JoinToken)
    first, second = site.box("first"), site.box("second")
    first.join(token)
    assert first.has_joined(token)
    with pytest.raises(UserError, match="has been used"):
        second.join(token)
    assert (membership.load(second.folder), meta(second.db, "leader_url")) == (None, None)
    assert {path.stat().st_mode & 0o777 for path in first.folder.path.glob("*.json")} == {0o600}


def test_topic_rules_keep_each_box_to_its_own(site):
    door, gate = site.follower("door"), site.follower("gate")
    topic = membership.load(door.folder).identity.topic
    for forbidden in ("doorsight/gate/hit", topic("roster"), topic("head"), topic("to/gate"), topic("from/gate")):
        with pytest.raises(UserError, match="not authorized"), as_box(door) as connection:
            connection.deliver(forbidden, "forged")
    with as_box(door) as listener, as_box(gate) as speaker, as_box(site.leader) as leader:
        listener.retained("#")
        speaker.deliver("doorsight/gate/hit", "private")
        speaker.deliver(topic("from/gate"), "private")
        leader.deliver(topic("to/gate"), "private")
        leader.deliver(topic("to/door"), "yours")
        assert listener.received(wait=True) == [(topic("to/door"), b"yours")]


def test_remove_and_promote_shut_boxes_out_of_the_broker_and_lose_nothing(site):
    leader, (door, stale, stolen) = site.leader, map(site.follower, ("door", "stale", "stolen"))
    with syncing(door), syncing(stolen) as thief:
        with syncing(leader):
            with syncing(stale):
                enrol(leader.db, "Ada")
                in_step(leader, door, stale, stolen)
            leader.remove("stolen")
            enrol(leader.db, "Grace")
            in_step(leader, door)
            wait_until(lambda: thief.problem)
            wait_until(lambda: leader.db.table("boxes").count_where("revision = ?", [ledger.latest(leader.db)]))
        with pytest.raises(UserError, match="lacks changes that these have: door"):
            stale.promote(site.recovery)
        assert door.promote(site.recovery) == "leader"
        with syncing(stale):
            enrol(door.db, "Edith")
            newcomer = site.box("newcomer")
            newcomer.join(door.invite("newcomer"))
            with syncing(newcomer):
                in_step(door, stale, newcomer)
    assert [one.name for one in people.everyone(stale.db)] == ["Ada", "Edith", "Grace"]
    assert [one.name for one in people.everyone(stolen.db)] == ["Ada"]
    for box in (leader, stolen):
        with pytest.raises(UserError, match="refused the login"), as_box(box):
            pass


def test_the_commands_on_a_broker_of_ones_own_and_a_box_that_has_people(box, db, tmp_path, folders):
    other = Box(tmp_path / "other", folders)
    with Mosquitto(tmp_path) as broker, open_database(DataFolder(other.data)) as theirs:
        made = box.run("fleet", "init", "gate", "--mqtt", broker.url, "--recovery-file", tmp_path / "recovery")
        (tmp_path / "token").write_text(made.stdout, "utf-16")
        enrol(theirs, "Local")
        refusal = other.run("fleet", "join", tmp_path / "token", status=1).stderr
        assert ("people (1)" in refusal, "--replace" in refusal, meta(theirs, "leader_url")) == (True, True, None)
        other.run("fleet", "join", "--replace", input=made.stdout)
        assert theirs.table("people").count == 1
        assert "Only the leader" in other.run("fleet", "invite", status=1).stderr
        assert [row["state"] for row in box.json("fleet", "status")] == ["leader", "invited"]
        assert "no box named" in box.run("fleet", "remove", "nobody", status=1).stderr
        assert "not finished copying" in other.run("fleet", "promote", tmp_path / "recovery", status=1).stderr
        other.run("fleet", "promote", tmp_path / "recovery", "--force")
        assert [(row["id"], row["state"]) for row in other.json("fleet", "status")] == [("gate", "leader")]
        other.run("fleet", "leave", "--yes")
        assert other.json("fleet", "status") == []
        assert "in no fleet" in other.run("fleet", "leave", "--yes", status=1).stderr
    assert b"doorsight-recovery" not in made.stdout.encode() + made.stderr.encode()


def test_init_says_which_box_leads_and_which_the_token_is_for(box, broker):
    def init(*args, status=0):
        return box.run("fleet", "init", *args, "--mqtt", broker.url, status=status, DOORSIGHT_DEVICE_ID="office")

    assert "office is this box, the leader" in init("office", status=1).stderr
    assert "Name one follower" in init("gate", "--follower", "yard", status=2).stderr
    made = init("--follower", "gate")
    assert parse(made.stdout, JoinToken).identity.box == "gate"
    assert "This box, office, is the fleet's leader.\nThis token is for the follower gate." in made.stderr


def test_a_removed_box_shows_as_offline_and_cannot_lock_the_leader_out(site):
    door = site.follower("door")
    with alarm_system(site) as alarm, alerting(door.folder):
        wait_until(lambda: alarm.on("door/status"))
        site.leader.remove("door")
        wait_until(lambda: alarm.on("door/status")[-1].payload == b"offline")
    with pytest.raises(UserError, match="has been removed"):
        door.promote(site.recovery, force=True)
    assert site.leader.invite("door").identity.box == "door"


def test_a_renamed_leader_keeps_its_account_and_its_name(site):
    with alarm_system(site) as alarm, alerting(site.leader.folder, device_id="lobby"):
        assert alarm.wait_for("lobby/health")
    with pytest.raises(UserError, match="no box named"):
        site.leader.remove("lobby")
    with pytest.raises(UserError, match="already knows a box named lobby"):
        site.leader.invite("lobby")


def test_settings_left_from_an_earlier_broker_do_not_cut_a_new_follower_off(site, tmp_path):
    (tmp_path / "old.crt").write_text(certificates.authority().certificate)
    token, door = site.leader.invite("door"), replace(site.box("door"), settings=Settings(mqtt_ca=tmp_path / "old.crt"))
    with pytest.raises(UserError, match="Remove the mqtt setting"):
        replace(door, settings=Settings(mqtt=token.account.with_login("old", "secret").url)).has_joined(token)
    door.join(token)
    with as_box(door) as connection:
        connection.deliver("doorsight/door/test", "{}")


def test_joining_and_leaving_say_where_hits_go(site, box, tmp_path):
    box.run("mqtt", "setup", tmp_path / "first")
    joined = box.run("fleet", "join", input=site.leader.invite("door").text())
    assert f"They go to doorsight/door/hit at mqtts://127.0.0.1:{site.broker.port}" in joined.stderr
    assert "none is sent" in box.run("fleet", "leave", "--yes").stderr


def test_a_leader_that_still_runs_learns_that_it_is_replaced(site):
    door = site.follower("door")
    with syncing(site.leader) as old, syncing(door):
        enrol(site.leader.db, "Ada")
        in_step(site.leader, door)
        door.promote(site.recovery)
        wait_until(lambda: "removed from the fleet" in (old.problem or ""))
