"""What Home Assistant is told, on Mosquitto. The real one is in test_real_home_assistant.py."""

import json
import time
from types import SimpleNamespace

import pytest
from jinja2 import Undefined
from jinja2.sandbox import SandboxedEnvironment

from device.base.settings import Settings
from device.review import verdicts
from device.store import erasure, people, retention
from device.store.ages import DAY
from device.store.users import User
from tests.device.alerts.parts import BIRTH, alerting, ids, retained, validator
from tests.support.mosquitto import Mosquitto
from tests.support.processes import wait_until
from tests.support.records import add_pass, picture

CAMERAS = [{"id": "door", "name": "Front {{ door }}", "status": "online"}, {"id": "yard", "name": "Yard"}]
NAME = 'O\'Neil "{{ 1 }}" <b>'


def render(component, payload, attributes=()):
    template = SandboxedEnvironment().from_string(component["value_template"])
    return template.render(value_json=payload, this=SimpleNamespace(attributes=dict(attributes))).strip()


def test_discovery_is_off_unless_asked_for(folder, broker, ada):
    with broker.subscriber() as listener, alerting(folder, CAMERAS, mqtt=broker.url) as box:
        listener.wait_for("health")
        box.raise_hit(ada)
        listener.wait_for("hit")
    assert {one.topic.rpartition("/")[2] for one in listener.messages} == {"status", "health", "hit"}


def test_each_camera_has_an_event_and_a_sensor_whose_templates_read_real_messages(db, folder, broker):
    person = people.add(db, NAME, "test", people.Details(external_id="A-7", reason="Do not approach"))
    with broker.subscriber() as assistant, alerting(folder, CAMERAS, mqtt=broker.url, home_assistant=True) as box:
        parts = assistant.wait_for("config")[0]["components"]
        box.raise_hit(person, age=100)
        hit, health = assistant.wait_for("hit")[0], assistant.wait_for("health")[0]
        assistant.publish(*BIRTH)
        assistant.wait_for("config", 2)
    assert sorted(parts) == ["door-hit", "door-online", "online", "yard-hit", "yard-online"]
    assert len({one["unique_id"] for one in parts.values()}) == 5
    assert parts["door-hit"]["state_topic"] == assistant.on("hit")[0].topic + "/#"
    event = json.loads(render(parts["door-hit"], hit))
    told = [event[key] for key in ("event_type", "name", "external_id", "reason")]
    assert told == ["late_hit", NAME, "A-7", "Do not approach"]
    assert render(parts["yard-hit"], hit) == "{}"
    assert [render(parts[f"{camera}-online"], health) for camera in ("door", "yard")] == ["ON", "OFF"]
    assert render(parts["door-online"], Undefined()) == "OFF"  # when the topic is cleared
    paused, sensor = {"status": "paused", "paused_until": "2999-01-31T14:30:00Z"}, parts["door-online"]
    health["cameras"][0] |= paused
    assert render(sensor, health) == "OFF"
    why = {"value_template": sensor["json_attributes_template"]}
    assert [json.loads(render(why, one)) for one in (health, Undefined())] == [paused, dict.fromkeys(paused)]


def test_a_repeat_fires_the_event_only_for_a_hit_that_was_missed(folder, broker, ada):
    with broker.subscriber() as assistant, alerting(folder, CAMERAS, mqtt=broker.url, home_assistant=True) as box:
        event = assistant.wait_for("config")[0]["components"]["door-hit"]
        raised = [box.raise_hit(ada, age=age) for age in (100, 3, 2, 1)]
        had = sorted(assistant.wait_for("hit", 4), key=lambda hit: hit["time"])[:3]
        assistant.publish(*BIRTH)
        repeats = assistant.wait_for("hit/again", 3)
    attributes, fired = {}, []
    for hit in had + repeats + repeats:
        if new := json.loads(render(event, hit, attributes)):
            attributes = new
            fired.append(new["id"])
    assert (fired, len(attributes["seen"])) == (raised, 3)
    assert repeats[0] == had[1] | {"type": "doorsight.hit.again"}
    assert len(assistant.on("hit")) == 4
    validator().validate(repeats[0])


def test_hits_that_still_stand_are_repeated_after_a_restart_and_on_each_birth(db, folder, broker, ada):
    grace = people.add(db, "Grace", "test")
    for name, columns in {"rejected": {"verdict": "rejected"}, "logged": {"alerts": 0}, "confirmed": {}}.items():
        add_pass(db, name, ada, hit=True, age=5, **columns)
    add_pass(db, "a follower's", ada, hit=True, camera_id="gate:door")
    add_pass(db, "expired", ada, hit=True, age=61)
    add_pass(db, "grace's", grace, hit=True)
    with broker.subscriber() as assistant, alerting(folder, CAMERAS, mqtt=broker.url, home_assistant=True):
        assistant.wait_for("config")
        erasure.erase(db, folder, grace, "test")
        assistant.publish(*BIRTH)
        assistant.wait_for("config", 2)
    assert (ids(assistant.events("hit/again")), assistant.on("hit")) == (["confirmed", "grace's", "confirmed"], [])


ENDS = {
    "person erased": lambda db, folder, person: erasure.erase(db, folder, person, "test"),
    "hit erased": lambda db, *_: verdicts.erase(db, "last", "test"),
    "rejected": lambda db, *_: verdicts.review(
        db, "last", User("guard", "guard", "reviewer", ""), "rejected", two_person=False, publish=False
    ),
    "aged out": lambda db, *_: retention.sweep(db, Settings(), time.time() + 31 * DAY),
}


@pytest.mark.parametrize("end", ENDS)
def test_a_blank_replaces_the_last_face_and_no_restart_shows_an_earlier_one(db, folder, broker, ada, end):
    settings = {"mqtt": broker.url, "home_assistant": True, "mqtt_pictures": True}
    add_pass(db, "earlier", people.add(db, "Grace", "test"), hit=True, age=5, held=1)
    add_pass(db, "last", ada, hit=True)
    with broker.subscriber() as assistant:
        with alerting(folder, CAMERAS, **settings):
            (blank,) = wait_until(lambda: assistant.on("face/yard"))
            assert not [topic for topic in retained(broker) if "/face/" in topic]
            ENDS[end](db, folder, ada)
            wait_until(lambda: len(assistant.on("face/door")) == 2)
        with alerting(folder, CAMERAS, **settings):
            wait_until(lambda: len(assistant.on("face/door")) == 3)
    assert [one.payload for one in assistant.on("face/door")] == [picture("last"), blank.payload, blank.payload]


def test_topic_rules_that_refuse_discovery_are_named_in_the_log(folder, tmp_path, caplog):
    (tmp_path / "rules").write_text("topic readwrite doorsight/#\n")
    with (
        Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/rules") as broker,
        alerting(folder, CAMERAS, mqtt=broker.url, home_assistant=True),
    ):
        wait_until(lambda: "/config (not authorized)" in caplog.text)
