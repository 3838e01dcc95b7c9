"""Whatever should no longer be on the broker, or in Home Assistant, is taken back."""

import lzma
from contextlib import contextmanager

import pytest

from device.alerts import announcer
from device.alerts.connection import MAX_HANG_UPS
from device.backup.making import back_up
from device.backup.restoring import restore
from device.base.settings import Settings
from device.store import cameras
from device.store.announced import Announced, Announcements
from device.store.database import meta
from tests.device.alerts.parts import BIRTH, alerting, retained
from tests.device.store.make_format import FORMATS
from tests.support.database import open_database
from tests.support.mosquitto import Mosquitto
from tests.support.processes import wait_until
from tests.support.records import add_pass, picture

DOOR, YARD = {"id": "door", "name": "Door"}, {"id": "yard", "name": "Yard"}
CONFIG = "homeassistant/device/doorsight-{}/config"


@pytest.fixture
def running(folder, broker):
    """A box called "front" with all switched on, but for these changes."""

    def settings(**changes):
        return {"mqtt": broker.url, "device_id": "front", "home_assistant": True, "mqtt_pictures": True} | changes

    @contextmanager
    def run(watched=(DOOR, YARD), **changes):
        with broker.subscriber() as heard, alerting(folder, watched, **settings(**changes)) as box:
            wait_until(lambda: not box.publisher.problem)
            heard.change = lambda **more: setattr(box.live, "current", Settings(**settings(**changes | more)))
            yield heard

    return run


def configs(heard, box="front"):
    """Those said to this listener, each as the keys that it has and those that it removes. An empty one is None."""
    said = [one.payload and one.json["components"] for one in heard.on(CONFIG.format(box)) if not one.retained]
    return [
        ({key for key in one if one[key].keys() - {"platform"}}, {key for key in one if len(one[key]) == 1})
        if one
        else None
        for one in said
    ]


def recorded(db):
    return Announcements(db).topics


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("setting", ["mqtt_pictures", "home_assistant"])
def test_switching_off_blanks_the_face_and_removes_its_entity(db, broker, running, ada, setting, restart):
    def check(heard):
        wait_until(lambda: any(not one or one[1] for one in configs(heard)))
        assert heard.on("face/door")[-1].payload == blank
        if setting == "home_assistant":
            assert set(retained(broker)) == {"doorsight/front/status", "doorsight/front/health"}
        else:
            assert configs(heard)[-1][1] == {"door-face", "yard-face"}

    add_pass(db, "hit", ada, hit=True)
    with running() as heard:
        wait_until(lambda: configs(heard))
        assert heard.on("face/door")[0].payload == picture("hit")
        blank = heard.on("face/yard")[0].payload
        if not restart:
            heard.change(**{setting: False})
            check(heard)
    if restart:
        with running(**{setting: False}) as heard:
            check(heard)


@pytest.mark.parametrize("how", ["removed", "restored"])
def test_a_camera_that_went_while_the_box_was_stopped_is_removed_until_a_birth(db, folder, running, how):
    backup = back_up(db, folder)
    with running() as heard:
        (everything, _), yard = wait_until(lambda: configs(heard))[0], {"yard-online", "yard-hit", "yard-face"}
    if how == "restored":
        restore(folder, backup, lambda _: None)
    with running([DOOR]) as heard:
        assert wait_until(lambda: configs(heard)) == [(everything - yard, yard)]
        heard.publish(*BIRTH)
        wait_until(lambda: len(configs(heard)) == 4)
    assert configs(heard)[1:] == [(everything, set()), (everything - yard, yard), (everything - yard, set())]


def test_a_device_that_is_switched_off_is_removed_again_at_a_birth_and_then_forgotten(db, running):
    with running() as heard:
        wait_until(lambda: configs(heard))
    with running(home_assistant=False) as heard:
        wait_until(lambda: recorded(db)[CONFIG.format("front")].withdrawn)
        heard.publish(*BIRTH)
        wait_until(lambda: CONFIG.format("front") not in recorded(db))
    assert configs(heard) == [None, None]


@pytest.mark.parametrize("restart", [False, True])
def test_a_former_id_leaves_nothing_and_is_soon_free_for_another_box(db, broker, running, monkeypatch, restart):
    with running() as heard:
        wait_until(lambda: configs(heard))
        if not restart:
            heard.change(device_id="back")
            wait_until(lambda: None in configs(heard))
    with running(device_id="back") as heard:
        wait_until(lambda: None in configs(heard) and recorded(db)[CONFIG.format("front")].withdrawn)
        assert set(retained(broker)) == {"doorsight/back/status", "doorsight/back/health", CONFIG.format("back")}
        monkeypatch.setattr(announcer, "FORMER_SECONDS", 0)
        heard.publish(*BIRTH)
        wait_until(lambda: len(recorded(db)) == 3)
    assert configs(heard) == [None]


@pytest.mark.parametrize("home_assistant", [False, True])
def test_what_the_first_release_may_have_announced_is_withdrawn(folder, running, tmp_path, home_assistant):
    (backup := tmp_path / "old.backup").write_bytes(lzma.decompress((FORMATS / "m08_upkeep.backup.xz").read_bytes()))
    restore(folder, backup, lambda _: None)
    with open_database(folder) as db:
        drawn, camera = meta(db, "device_id"), cameras.find(db, "Door").id
    with running([], home_assistant=home_assistant) as heard:
        assert wait_until(lambda: configs(heard, drawn)) == [None]
    gone = {f"{id}-{kind}" for id in (camera, "self-test") for kind in ("online", "hit", "face")}
    assert configs(heard) == [({"online"}, gone) if home_assistant else None]
    assert [one.topic for one in heard.messages if drawn in one.topic or "/face/" in one.topic] == [
        CONFIG.format(drawn)
    ]


def test_a_withdrawal_that_is_refused_or_keeps_ending_the_connection_is_given_up(db, folder, tmp_path, caplog):
    record, fatal = Announcements(db), Announced(device_id="fatal", tries=MAX_HANG_UPS)
    record.topics |= {"doorsight/old/status": Announced(device_id="old"), "doorsight/fatal/status": fatal}
    record.save(db)
    (tmp_path / "rules").write_text("topic readwrite doorsight/front/#\n")
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/rules") as broker,
        alerting(folder, mqtt=broker.url, device_id="front"),
    ):
        wait_until(lambda: set(recorded(db)) == {"doorsight/front/status", "doorsight/front/health"})
    assert "old/status (not authorized)" in caplog.text
    assert "fatal/status (it hung up)" in caplog.text


def test_the_late_will_of_a_replaced_connection_is_put_right(folder, broker):
    with broker.subscriber() as heard, alerting(folder, mqtt=broker.url, device_id="front"):
        heard.wait_for("health")
        with broker.subscriber(session="doorsight-front-alerts"):  # which throws the box out
            pass
        heard.wait_for("health", 2)
        heard.publish("doorsight/front/status", "offline", retain=True)
        heard.publish("end", "")
        wait_until(lambda: heard.on("end") and heard.on("status")[-1].payload == b"online")
