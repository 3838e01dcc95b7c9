"""Hits made to order, and the daemon's threads that carry them, without cameras or networks."""

import json
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import av
import jsonschema
import numpy as np

from device.alerts.notify.dispatcher import Dispatcher
from device.alerts.notify.senders import Letterhead
from device.alerts.publisher import Publisher
from device.base.settings import LiveSettings, Settings
from device.capture.frame import Frame
from device.recognition.matching.matcher import Match
from device.recognition.outcomes import Hit, Pass
from device.recognition.templates.template import Template
from device.service.recorder import Recorder
from device.service.survey import Survey
from device.store.database import new_id
from models.catalogue import Layout
from tests.support.clips import orl
from tests.support.database import connect, open_database
from tests.support.processes import wait_until

ROOT = Path(__file__).parents[3]
BIRTH = "homeassistant/status", "online"


@cache
def validator():
    return jsonschema.Draft202012Validator(json.loads((ROOT / "docs/mqtt.schema.json").read_text()))


def check_payloads(subscriber):
    """Every message so far is as the schema says."""
    for topic in ("hit", "test", "review", "fault", "health"):
        for payload in subscriber.events(topic):
            validator().validate(payload)
            assert payload.get("type", "doorsight.health") == f"doorsight.{topic}"


def retained(broker):
    """The topics that a new subscriber is given."""
    with broker.subscriber() as newcomer:
        newcomer.publish("end", "")
        wait_until(lambda: newcomer.on("end"))
    return [one.topic for one in newcomer.messages if one.retained]


def a_hit(person, age=0.0, camera="door", walk_test=False):
    now, match = time.monotonic() - age, Match(person, 0.7, 0.5, None)
    template = Template(Layout(112, ((0.0, 0.0),) * 5))
    record = Pass(new_id(), camera, now - 1, now, template, match, person, 3, 1, 80.0, 5.0, [], walk_test)
    frame = Frame(camera, 3, now, av.VideoFrame.from_ndarray(np.full((120, 160, 3), 90, np.uint8), "bgr24"))
    return Hit(record, match, now, orl(1), frame, np.array([50.0, 30, 40, 40]), [])


def _spawn(folder, part):
    def work():
        with connect(folder) as db:
            part.run(db)

    part.spawn("test", work)


@contextmanager
def thread_of(folder, part):
    """Run any worker that has run(db)."""
    _spawn(folder, part)
    try:
        yield part
    finally:
        part.stop()
        part.join(60)


@contextmanager
def alerting(folder, cameras=(), publishing=True, **given):
    """A recorder, a publisher and the couriers. `raise_hit` returns the hit's id."""
    live = LiveSettings(Settings(**given))
    letterhead = Letterhead("door", live.current.dashboard_url)
    with open_database(folder) as db:
        publisher = Publisher(db, folder, live, lambda _: {"cameras": list(cameras)})
        dispatcher = Dispatcher(db, publisher, lambda: letterhead, lambda one: _spawn(folder, one))
    recorder = Recorder(live, dispatcher, Survey({}), str)

    def raise_hit(*args, **kwargs):
        recorder.report(hit := a_hit(*args, **kwargs))
        return hit.record.id

    with ExitStack() as stack:
        if publishing:
            stack.enter_context(thread_of(folder, publisher))
            stack.enter_context(thread_of(folder, dispatcher))
        stack.enter_context(thread_of(folder, recorder))
        yield SimpleNamespace(
            publisher=publisher, dispatcher=dispatcher, recorder=recorder, raise_hit=raise_hit, live=live
        )


def ids(events):
    return [event["id"] for event in events]
