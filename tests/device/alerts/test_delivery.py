import base64
import time

import pytest

from device.alerts import delivery, unsaved
from device.alerts.access import Access, Account
from device.alerts.connection import briefly
from device.alerts.events import message, review_message
from device.base import wall_clock
from device.base.settings import LiveSettings, Settings
from device.service import recorder, sweeper
from device.store import erasure, hit_search, lists, outbox, people
from device.store.database import writing
from tests.device.alerts.parts import alerting, ids, thread_of
from tests.support.database import connect
from tests.support.mosquitto import Mosquitto
from tests.support.processes import wait_until


def stored(db, count=1):
    wait_until(lambda: db.table("hits").count == count, what=f"{count} stored hits")


def test_live_hits_go_ahead_of_a_backlog_and_a_review_follows_its_hit(db, folder, broker, ada):
    with alerting(folder, publishing=False, mqtt=broker.url) as box:
        old = [box.raise_hit(ada, age=3600 - number) for number in range(40)]
        stored(db, 40)
        outbox.add(db, review_message(old[30], "confirmed", "guard", time.time()))
        live = box.raise_hit(ada)
        stored(db, 41)
        outbox.add(db, review_message(live, "rejected", "guard", time.time()))
    with broker.subscriber() as alarm, alerting(folder, mqtt=broker.url):
        alarm.wait_for("review", 2)
    events = [one for one in alarm.messages if one.topic.endswith(("/hit", "/review"))]
    assert [one.json["data"].get("hit_id") or one.json["id"] for one in events] == [live, *old, old[30], live]
    assert all(one.json["data"]["late"] for one in events[1:41])
    assert {(one.qos, one.retained) for one in events} == {(1, False)}
    assert outbox.size(db) == 0


def test_a_hit_that_a_killed_broker_had_only_acknowledged_is_sent_again(db, folder, broker, ada, monkeypatch):
    monkeypatch.setattr(delivery, "SETTLE_SECONDS", 1000)
    with broker.subscriber(session="alarm") as alarm, alerting(folder, mqtt=broker.url) as box:
        box.raise_hit(ada)
        alarm.wait_for("hit")
        wait_until(lambda: box.publisher.waiting(db) == 0)
        broker.restart()
        first, *_, again = alarm.wait_for("hit", 2)
    assert (again["id"], again["time"]) == (first["id"], first["time"])


def test_delivered_messages_leave_the_outbox_and_status_follows_the_box(db, folder, broker, ada):
    with broker.subscriber() as alarm:
        with alerting(folder, mqtt=broker.url) as box:
            box.raise_hit(ada)
            alarm.wait_for("hit")
            wait_until(lambda: outbox.size(db) == 0)
        wait_until(lambda: [one.payload for one in alarm.on("status")] == [b"online", b"offline"])
    assert len(alarm.on("hit")) == 1


def test_a_hit_goes_out_while_the_write_lock_is_held_and_is_stored_afterwards(db, folder, broker, ada):
    with broker.subscriber() as alarm, alerting(folder, mqtt=broker.url) as box:
        with writing(db):
            raised = [box.raise_hit(ada) for _ in range(3)]
            assert ids(alarm.wait_for("hit", 3))[:3] == raised
        stored(db, 3)
    assert hit_search.picture(db, raised[0], "face")


def test_a_hit_goes_out_when_the_disk_is_full(db, folder, broker, ada, monkeypatch):
    store, pages = recorder.Recorder._store, [1]

    def with_a_limit(self, connection, *args, **kwargs):
        connection.execute(f"PRAGMA max_page_count = {pages[0]}")  # SQLite's own way to run out of room
        store(self, connection, *args, **kwargs)

    monkeypatch.setattr(recorder.Recorder, "_store", with_a_limit)
    db.vacuum()
    with broker.subscriber() as alarm, alerting(folder, mqtt=broker.url) as box:
        raised = [box.raise_hit(ada) for _ in range(5)]
        assert set(ids(alarm.wait_for("hit", 5))) == set(raised)
        wait_until(lambda: "full" in (box.recorder.problem or ""))
        pages[0] = 1_000_000
        stored(db, 5)
        wait_until(lambda: box.recorder.problem is None)
    assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_erasure_overrides_delivery_from_the_outbox_and_from_memory(db, folder, broker, ada):
    grace = people.add(db, "Grace Hopper", "test")
    broker.kill()
    with alerting(folder, mqtt=broker.url) as box:
        saved = box.raise_hit(ada)
        stored(db)
        outbox.add(db, review_message(saved, "confirmed", "guard", time.time()))
        box.raise_hit(ada, walk_test=True)
        with writing(db):
            box.raise_hit(ada)
            wait_until(lambda: len(box.publisher.unsaved.waiting()) == 2)
            erasure.erase(db, folder, ada, "test")
        wait_until(lambda: not box.publisher.unsaved.waiting())
        broker.start()
        with broker.subscriber() as alarm:
            box.raise_hit(grace)
            alarm.wait_for("hit")
    assert [one.topic for one in alarm.messages if b"Ada" in one.payload or saved.encode() in one.payload] == []
    assert db.table("hits").count == 1


def test_lists_that_only_log_and_walk_tests_never_reach_the_hit_topic(db, folder, broker, ada):
    lists.add(db, "staff", False, "test")
    staff = people.add(db, "Grace Hopper", "test", people.Details(list="staff"))
    with broker.subscriber() as alarm, alerting(folder, mqtt=broker.url) as box:
        box.raise_hit(staff)
        walk, real = box.raise_hit(ada, walk_test=True), box.raise_hit(ada)
        assert (ids(alarm.wait_for("test")), ids(alarm.wait_for("hit"))) == ([walk], [real])
    assert db.table("hits").count == 2


@pytest.mark.parametrize("pictures", [False, True])
def test_pictures_are_sent_only_when_switched_on(db, folder, broker, ada, pictures):
    with broker.subscriber() as alarm, alerting(folder, mqtt=broker.url, mqtt_pictures=pictures) as box:
        hit = box.raise_hit(ada)
        data = alarm.wait_for("hit")[0]["data"]
    assert base64.b64decode(data.get("picture", "")) == (hit_search.picture(db, hit, "face") if pictures else b"")


def test_a_full_outbox_gives_up_faults_first_then_old_hits_with_their_reviews(db, folder, broker, ada, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 4)
    with alerting(folder, publishing=False, mqtt=broker.url) as box:
        raised = [box.raise_hit(ada)]
        stored(db)
        outbox.add(db, review_message(raised[0], "confirmed", "guard", time.time()))
        outbox.add(db, message("fault", "one", time.time(), {}))
        raised += [box.raise_hit(ada) for _ in range(3)]
        stored(db, 4)
    assert [row["hit_id"] for row in db.table("outbox").rows] == raised[1:]
    assert box.publisher.given_up(db) == 3
    with thread_of(folder, box.publisher):
        wait_until(lambda: box.publisher.lately_given_up == 3)


def test_memory_is_bounded_too():
    queue = unsaved.Unsaved()
    for number in range(unsaved.MAX_UNSAVED + 5):
        queue.add(message("fault", str(number), 0, {}))
    assert (len(queue.waiting()), queue.given_up) == (unsaved.MAX_UNSAVED, 5)
    assert next(iter(queue.waiting().values())).event["id"] == "5"


def test_retention_counts_what_it_takes_but_a_step_of_the_clock_takes_nothing(db, folder, broker, ada, monkeypatch):
    with alerting(folder, publishing=False, mqtt=broker.url) as box:
        box.raise_hit(ada)
    running, now = sweeper.Sweeper(LiveSettings(Settings())), time.time
    monkeypatch.setattr(wall_clock, "clock_synced", lambda: False)
    running.sweep(db)
    monkeypatch.setattr(time, "time", lambda: now() + 50 * 365 * 86_400)
    sweeper.Sweeper(LiveSettings(Settings())).sweep(db)
    assert (db.table("hits").count, outbox.size(db)) == (1, 1)
    monkeypatch.setattr(time, "time", lambda: now() + (50 * 365 + 31) * 86_400)
    sweeper.Sweeper(LiveSettings(Settings())).sweep(db)
    assert (db.table("hits").count, outbox.size(db), outbox.given_up(db)) == (0, 0, 1)


def test_a_hit_that_topic_rules_refuse_is_named_and_kept(db, folder, tmp_path, ada):
    rules = tmp_path / "rules"
    rules.write_text("topic readwrite doorsight/+/status\n")
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {rules}") as broker,
        broker.subscriber() as alarm,
        alerting(folder, mqtt=broker.url, device_id="door") as box,
        connect(folder) as other,
    ):
        hit = box.raise_hit(ada)
        wait_until(lambda: "doorsight/door/hit (not authorized)" in (box.publisher.problem or ""))
        assert box.publisher.waiting(other) == 1
        rules.write_text("topic readwrite #\n")
        broker.reload()
        assert ids(alarm.wait_for("hit")) == [hit]
        wait_until(lambda: box.publisher.problem is None)


def test_a_message_at_qos_0_is_no_sign_that_the_broker_is_still_there(broker):
    with briefly(Access(Account(url=broker.url), "box")) as connection:
        connection.publish("face", "", qos=0)
        connection.deliver("health", "")
        assert connection.answers() == {}
