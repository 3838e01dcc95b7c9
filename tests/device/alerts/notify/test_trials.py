"""The real daemon, and real receivers in processes of their own."""

import json
import random
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from device.recognition.outcomes import Hit
from device.recognition.pipeline import Pipeline
from device.store import cameras, hit_search, people
from device.watchlist import enrol
from tests.dashboard.site import Site
from tests.device.alerts.notify.test_webhooks import add
from tests.device.alerts.parts import ROOT, alerting, ids, validator
from tests.device.alerts.test_kills import daemon
from tests.support.clips import approach, orl, orl_path, write_clip
from tests.support.processes import free_port, is_listening, wait_until
from tests.support.receivers import HANG, Receiver

pytestmark = pytest.mark.slow


@pytest.fixture
def brisk():
    """Here the pauses are the real ones."""


@contextmanager
def serving(command, port, **options):
    """It ends with a SIGKILL."""
    with subprocess.Popen(list(map(str, command)), cwd=ROOT, stdin=subprocess.PIPE, **options) as process:
        try:
            wait_until(lambda: is_listening(port), what="the receiver")
            yield
        finally:
            process.kill()


@pytest.mark.parametrize(("total", "kills"), [(60, 2), (1000, 20)])
def test_every_raised_hit_reaches_a_webhook_through_kills(box, db, tmp_path, ada, total, kills):
    draw, port, log = random.Random(6), free_port(), tmp_path / "received"

    def raise_up_to(count, process):
        while db.table("hits").count < count:
            print(ada, file=process.stdin, flush=True)
            time.sleep(draw.uniform(0, 0.12))

    with Receiver(HANG) as hung, log.open("ab") as file, ExitStack() as alive:
        command = [sys.executable, "-m", "tests.support.receivers", port]
        add(db, hung.url, "Hung")
        panel = add(db, f"http://127.0.0.1:{port}")
        alive.enter_context(serving(command, port, stdout=file))
        for round in range(kills):
            with daemon(box) as process:
                share = total / kills
                raise_up_to(share * (round + draw.uniform(0.2, 0.5)), process)
                print(ada, file=process.stdin, flush=True)
                alive.close()
                raise_up_to(db.table("hits").count + draw.randrange(5), process)
                alive.enter_context(serving(command, port, stdout=file))
                raise_up_to(share * (round + 1), process)
        with daemon(box):
            wait_until(lambda: not db["outbox"].count_where("recipient = ?", [panel.id]), 120, "an empty outbox")
    raised, events = {row["id"] for row in db["hits"].rows}, list(map(json.loads, log.read_text().splitlines()))
    assert len(raised) >= total
    assert set(ids(events)) == raised
    assert len({(event["id"], event["time"]) for event in events}) == len(raised)
    assert db["outbox"].count == len(raised)  # the hung one's
    validator().validate(events[0])
    print(f"\n{len(raised)} hits, {kills} kills of each: {len(events)} deliveries")


def test_frame_to_webhook_with_another_destination_hung(folder, models, tmp_path, monkeypatch):
    """Forty people walk up to one camera in turn. It prints the figure, and holds the machine to none."""
    walkers, arrived, received, step = range(1, 41), {}, {}, Pipeline.step

    def timed_step(pipeline, frames):
        outcomes = step(pipeline, frames)
        arrived.update({one.record.id: frames[0].arrived for one in outcomes if isinstance(one, Hit)})
        return outcomes

    def take(post):
        received.setdefault(post.json["id"], time.monotonic())
        return 200

    monkeypatch.setattr(Pipeline, "step", timed_step)
    walks = [approach(orl(one, 2), start=3.5 * one, x=(190, 450)[one % 2]) for one in walkers]
    clip = write_clip(tmp_path / "door.mp4", walks, 3.5 * (len(walks) + 1))
    with Receiver(HANG) as hung, Receiver(take) as receiver, Site(folder, models) as site:
        box = site.appliance
        for one in walkers:
            enrol.add_person(site.db, box.models, box.matcher, f"Person {one}", [orl_path(one)], "test")
        add(site.db, hung.url, "Hung")
        add(site.db, receiver.url)
        camera = cameras.add(site.db, "Door", str(clip), "test")
        watched = wait_until(lambda: box.cameras.watched.get(camera.id))
        wait_until(lambda: watched.state.status == "finished", 300, "the clip's end")
        wait_until(lambda: received.keys() == arrived.keys())
    assert len(hung.posts) > 1
    assert len(received) > 30
    median, high = 1000 * np.percentile([received[id] - arrived[id] for id in received], [50, 95])
    print(f"\nFrame to webhook, {len(received)} hits: median {median:.0f} ms, 95th percentile {high:.0f} ms")


def test_a_real_ntfy_gets_the_words_and_the_face(db, folder, tmp_path):
    prefix, port = tmp_path / "ntfy", free_port()
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "ntfy"], check=True)
    (settings := tmp_path / "server.yml").write_text(
        f"listen-http: 127.0.0.1:{port}\nbase-url: http://127.0.0.1:{port}\nattachment-cache-dir: {tmp_path / 'faces'}"
    )
    name = "Zoë <b>*O'Neil*</b> :smile:"
    zoe = people.add(db, name, "test", people.Details(reason="Do not approach"))
    add(db, f"ntfy://127.0.0.1:{port}/plain", "Plain")
    add(db, f"ntfy://127.0.0.1:{port}/full", "Full", names=True, faces=True)

    def get(url):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return answer.read()

    def messages(topic):
        return list(map(json.loads, get(f"http://127.0.0.1:{port}/{topic}/json?poll=1").splitlines()))

    with alerting(folder) as box:
        hit = box.raise_hit(zoe)  # before the server is up
        with serving([prefix / "bin/ntfy", "serve", "--config", settings], port):
            (plain,), (full,) = wait_until(lambda: messages("plain")), wait_until(lambda: messages("full"))
            face = get(full["attachment"]["url"])
    assert plain["title"] == full["title"] == "Possible match"
    assert plain["message"].startswith("Possible match at door, ")
    assert plain["message"].endswith(f"/hits/{hit}")
    assert "Neil" not in plain["message"]
    assert not plain.keys() & {"attachment", "icon", "content_type"}
    assert full["message"].splitlines()[1:3] == [name, "Do not approach"]
    assert face == hit_search.picture(db, hit, "face")
