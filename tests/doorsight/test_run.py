"""Real faces, from a real RTSP server, through `doorsight run` to a subscriber."""

import subprocess
import sys
import textwrap

from tests.device.alerts.parts import check_payloads, ids
from tests.support.clips import approach, orl, orl_path, write_clip
from tests.support.processes import wait_until
from tests.support.rtsp import RtspServer


def test_one_hit_a_visit_also_across_a_restart(box, db, broker, tmp_path):
    box.run("people", "add", "Zoë / #1", orl_path(1, 1), orl_path(1, 3))
    walkers = [approach(orl(1, 1), 0.7, 2.2, x=180), approach(orl(30), 0.7, 2.2, x=460)]
    clip = write_clip(tmp_path / "door.mp4", walkers, 3.2)

    def passes():
        return db.table("passes").count_where("person_id IS NOT NULL")

    with RtspServer(clip) as camera, broker.subscriber() as alarm:
        with box.daemon("--camera", camera.url, "--mqtt", broker.url) as daemon:
            (hit,) = alarm.wait_for("hit", seconds=90)
            wait_until(lambda: passes() >= 2, 90, "the clip's second showing")
            daemon.kill()
        wait_until(lambda: alarm.on("status")[-1].payload == b"offline", what="the last will")
        before = passes()
        with box.daemon("--camera", camera.url, "--mqtt", broker.url):
            wait_until(lambda: passes() > before, 90, "a pass after the restart")
            camera.stop()
            wait_until(lambda: any(one["data"]["kind"] == "camera_dead" for one in alarm.events("fault")))
    assert set(ids(alarm.events("hit"))) == {hit["id"]}
    assert (db.table("hits").count, db.table("outbox").count) == (1, 0)
    assert (hit["data"]["person"]["name"], hit["data"]["url"]) == ("Zoë / #1", f"{daemon.url}/hits/{hit['id']}")
    assert all(one.topic.isascii() and "Zo" not in one.topic for one in alarm.messages)
    check_payloads(alarm)


def test_the_interpreter_is_not_taken_apart_under_a_thread_that_hangs():
    script = """
        import os, threading, doorsight.cli
        class Canary:
            def __del__(self, write=os.write): write(1, b"taken apart")
        doorsight.cli.canary = Canary()
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        print("said", end="")
        doorsight.cli.main()
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(script), "nonsense"], capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"said")
