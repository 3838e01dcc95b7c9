"""The running daemon when things around it go wrong."""

import gc
import os
import shlex
import shutil
import signal
import socket
import subprocess
import threading
import time
import tracemalloc
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import av
import pytest
from prometheus_client.parser import text_string_to_metric_families

from device.base.folder import DataFolder
from device.base.settings import LiveSettings, Settings
from device.capture.frame import Frame
from device.recognition.pipeline import Pipeline
from device.service import appliance as appliance_module
from device.service.sweeper import Sweeper
from device.store import cameras, tokens, users
from device.store.database import check_pages
from device.store.profiles import load_matcher
from device.watchlist import enrol
from doorsight import supervision
from evaluation.self_test import walk
from tests.dashboard.site import PASSWORD, Site
from tests.device.alerts.parts import alerting
from tests.support.clips import Walker, approach, orl, orl_path, pictures, write_clip
from tests.support.database import connect, open_database
from tests.support.mjpeg import MjpegServer
from tests.support.processes import free_port, wait_until

CAMERA_PASSWORD = "p@ss/w#rd:%7"


@pytest.fixture
def site(folder, models):
    with Site(folder, models) as running:
        yield running


@contextmanager
def frozen(loop):
    """The inference loop hangs inside the block."""
    entered, release = threading.Event(), threading.Event()
    thread = threading.Thread(target=loop.call, args=[lambda: entered.set() or release.wait()])
    thread.start()
    entered.wait()
    try:
        yield
    finally:
        release.set()
        thread.join()


def values(text):
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return {(one.name.removeprefix("doorsight_"), one.labels.get("name")): one.value for one in samples}


def test_a_dead_camera_stops_nothing_else_and_open_tracks_are_decided_on_disconnect_and_on_sigterm(
    box, db, folder, models, broker, tmp_path
):
    enrol.add_person(db, models, load_matcher(db, folder, models.embedder, 1), "Ada", [orl_path(1)], "test")
    token = tokens.add(db, users.add(db, "admin", "admin", PASSWORD, "test"), "metrics", "reviewer")
    lingering = Walker(orl(1), [(0, 140, 100, 100), (3, 160, 120, 130), (90, 170, 120, 130)])
    clip = write_clip(tmp_path / "door.mp4", [lingering], 90, rate=5, size=(320, 240))

    def decided():
        return db.execute("SELECT total(passes) FROM activity").fetchone()[0]

    def metrics():
        request = urllib.request.Request(f"{daemon.url}/metrics", headers={"Authorization": f"Bearer {token}"})
        with urllib.request.urlopen(request) as answer:
            return values(answer.read().decode())

    front, side, dead = (MjpegServer(clip, "user", CAMERA_PASSWORD) for _ in range(3))
    with front, side, dead, broker.subscriber() as alarm:
        dead.stall()
        for name, camera in {"front": front, "side": side, "dead": dead}.items():
            cameras.add(db, name, camera.url, "test")
        with box.daemon("--mqtt", broker.url) as daemon:
            assert {hit["data"]["camera"] for hit in alarm.wait_for("hit", 2, 60)} == {"front", "side"}
            assert [metrics()["camera_online", name] for name in ("front", "side", "dead")] == [1, 1, 0]
            assert "already running" in box.run("run", "--listen", f"127.0.0.1:{free_port()}", status=1).stderr
            assert decided() == 0
            side.stop()
            wait_until(lambda: decided() == 1, what="the unplugged camera's pass")
            daemon.terminate()
            assert daemon.wait(30) == 0
        assert decided() == 2
        wait_until(lambda: alarm.on("status")[-1].payload == b"offline")
    shown = daemon.log.read_text() + str([one.payload for one in alarm.messages])
    assert "offline" in daemon.log.read_text()
    assert not [form for form in (CAMERA_PASSWORD, quote(CAMERA_PASSWORD, safe="")) if form in shown]


def test_the_daemon_starts_on_a_full_disk_sends_hits_and_says_why_it_keeps_none(box, folder, models, broker, tmp_path):
    alone = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*alone, "mount", "-t", "tmpfs", "tmpfs", tmp_path], capture_output=True).returncode:
        pytest.skip("This user cannot make a small disk to fill")
    with open_database(folder) as db:
        enrol.add_person(db, models, load_matcher(db, folder, models.embedder, 1), "Ada", [orl_path(1)], "test")
        Sweeper(LiveSettings(Settings())).sweep(db)
    clip = write_clip(tmp_path / "door.mp4", [approach(orl(1), start=3)], 6, size=(480, 300))
    script = """
        mkdir small; mount -t tmpfs -o size=4m tmpfs small; cp -a --sparse=never data small/
        cat /dev/zero > small/other 2>/dev/null; exec "$@" --data small/data
    """
    command = box.command
    box.command = lambda *args: [
        *alone,
        "sh",
        "-c",
        f"cd {shlex.quote(str(tmp_path))}; {script}",
        "sh",
        *command(*args),
    ]
    with broker.subscriber() as alarm, box.daemon("--mqtt", broker.url, "--camera", clip) as daemon:
        small = Path(f"/proc/{daemon.pid}/cwd/small")
        with suppress(OSError), (small / "other").open("ab", buffering=0) as other:
            while True:  # whatever filled the disk carries on
                other.write(bytes(4096))
        (hit,) = alarm.wait_for("hit", seconds=60)
        wait_until(lambda: any("cannot be kept" in str(one["faults"]) for one in alarm.events("health")), 60)
        (small / "other").unlink()
        wait_until(lambda: hit["id"].encode() in b"".join(path.read_bytes() for path in small.glob("data/*.db*")))
        disk = os.open(small, os.O_RDONLY)  # it would go with the daemon
    shutil.copytree(f"/proc/self/fd/{disk}/data", tmp_path / "copy", symlinks=True)
    os.close(disk)
    with connect(DataFolder(tmp_path / "copy")) as db:
        check_pages(db)
        assert [row["id"] for row in db.table("hits").rows] == [hit["id"]]


def test_health_and_the_watchdog_follow_the_inference_loop(site, tmp_path, monkeypatch):
    monkeypatch.setattr(appliance_module, "STALLED_SECONDS", 1.5)
    monkeypatch.setattr(supervision, "NOTIFY_EVERY", 1)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@doorsight-test-{os.getpid()}")
    client = site.app.test_client()

    def as_systemd(manager):
        try:
            assert manager.recv(999) == b"READY=1"
            assert b"sface on cpu" in wait_until(lambda: b"WATCHDOG=1" in (said := manager.recv(999)) and said)
            with frozen(site.appliance.loop):
                wait_until(lambda: all(b"WATCHDOG" not in manager.recv(999) for _ in range(3)))
                wait_until(lambda: b"stalled" in manager.recv(999))
                answer = client.get("/healthz")
                assert (answer.status_code, answer.text) == (503, "failing\n")
                with connect(site.folder) as db:
                    assert site.appliance.health(db)["inference"] == "stalled"
            wait_until(lambda: b"WATCHDOG=1" in manager.recv(999))
            wait_until(lambda: client.get("/healthz").text == "ok\n")
        finally:
            os.kill(os.getpid(), signal.SIGTERM)
            while b"STOPPING=1" not in manager.recv(999):
                pass

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, ThreadPoolExecutor() as pool:
        manager.bind(f"\0doorsight-test-{os.getpid()}")
        manager.settimeout(30)
        with supervision.wait_for_signal() as wait:
            managing = pool.submit(as_systemd, manager)
            wait(site.appliance)
        managing.result()


def test_metrics_need_a_token_and_name_no_person(site):
    users.add(site.db, "admin", "admin", PASSWORD, "test")
    enrol.add_person(site.db, site.models, site.appliance.matcher, "Ada Lovelace", [orl_path(1)], "test")
    cameras.add(site.db, 'The "side" \\ door', "/dev/video99", "test")
    assert site.app.test_client().get("/metrics").status_code == 401
    client = site.api("admin", "reviewer")
    wait_until(lambda: len(site.appliance.matcher.gallery) and site.appliance.cameras.watched)
    text = client.get("/metrics").text
    assert (values(text)["watchlist_people", None], values(text)["camera_online", 'The "side" \\ door']) == (1, 0)
    assert "Lovelace" not in text
    assert "Set-Cookie" not in site.app.test_client().get("/healthz").headers


def test_slow_inference_gets_the_newest_frame_and_counts_the_rest(site):
    loop, first = site.appliance.loop, next(walk(0))
    with frozen(loop):
        for index in range(50):
            loop.offer(replace(first, index=index, time=first.time + index, arrived=time.monotonic()))
    wait_until(lambda: loop.frame_ages)
    assert (loop.views[first.camera].frame.index, len(loop.frame_ages), loop.dropped[first.camera]) == (49, 1, 49)


def test_a_track_that_never_ends_holds_no_more_memory_for_it(db, folder, models):
    pipeline = Pipeline(models, load_matcher(db, folder, models.embedder, 1))
    swaying = Walker(orl(1), [(0, 140, 110, 110), (2, 180, 120, 130), (4, 140, 110, 110)])
    loop, held = list(pictures([swaying], 4, rate=5, size=(320, 240))), []
    tracemalloc.start()
    try:
        for index in range(1600):
            picture = av.VideoFrame.from_ndarray(loop[index % len(loop)], "bgr24")
            assert pipeline.step([Frame("door", index, index / 5, picture)]) == []
            if index in (999, 1599):  # by the first, its template has filled up
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert len(pipeline.close("door")) == 1
    assert held[1] < held[0] + 400_000  # a face is 50 kB, and the template swaps a few; 600 more were seen


def test_status_subscriptions_and_discovery_come_back_after_a_broker_forgets_everything(db, folder, broker, ada):
    def announcements():
        return [one for one in list(home.messages) if one.topic.endswith("/config")]

    with alerting(folder, [{"id": "door", "name": "Door"}], mqtt=broker.url, home_assistant=True) as box:
        wait_until(lambda: box.publisher.problem is None)
        broker.kill()
        (broker.folder / "mosquitto.db").unlink(missing_ok=True)
        broker.start()
        with broker.subscriber() as home:
            wait_until(lambda: [one.payload for one in home.on("status")] == [b"online"] and announcements())
            seen = len(announcements())
            home.publish("homeassistant/status", "online")
            wait_until(lambda: len(announcements()) > seen, what="discovery, asked for over the subscription")
            raised = box.raise_hit(ada)
            assert home.wait_for("hit")[0]["id"] == raised
