import json
import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from device.backup.making import back_up
from device.base import wall_clock
from device.base.settings import Settings
from device.service import checks
from device.store import cameras, destinations
from evaluation.self_test import self_test
from models.errors import UserError
from tests.support.clips import write_clip
from tests.support.damage import spoil
from tests.support.mjpeg import MjpegServer
from tests.support.records import add_pass


def findings(box, status, **env):
    found = [json.loads(line) for line in box.run("doctor", "--json", status=status, **env).stdout.splitlines()]
    return {one["check"]: (one["state"], one["text"]) for one in found}


def test_a_sound_box_passes_and_each_broken_part_is_named_with_its_fix(box, db, folder, ada, broker, tmp_path):
    with MjpegServer(write_clip(tmp_path / "door.mp4", [], 1), "user", "right") as camera:
        cameras.add(db, "Door", camera.url, "test")
        found = findings(box, 0, DOORSIGHT_MQTT=broker.url)
        assert {state for check, (state, _) in found.items() if check != "clock"} == {"ok"}
        assert " ".join(found) == "settings models runtime recognition database cameras broker backups disk clock"
        cameras.edit(db, "Door", "test", address=camera.url.replace("right", "s3cret"))
        broker.stop()
        found = findings(box, 1, DOORSIGHT_MQTT=broker.url, DOORSIGHT_RUNTIME="cuda")
    assert [check for check, (state, _) in found.items() if state == "failed"] == ["runtime", "cameras", "broker"]
    assert "Check the login" in found["cameras"][1]
    assert "s3cret" not in str(found)


def test_a_destination_stands_in_for_a_broker_and_its_last_attempt_is_told(db, folder):
    made = destinations.add(db, "Panel", "http://127.0.0.1:1/hunter2", destinations.Choices(), "test")
    assert "go to the destinations" in checks.broker(db, folder, Settings())

    def finding():
        return checks.attempt("", lambda: checks.destination(db, destinations.find(db, "Panel")))

    assert finding().state == "warning"
    for problem, state in [(None, "ok"), ("it answered 401", "failed")]:
        destinations.note_attempt(db, made, time.time(), problem)
        assert finding().state == state
    assert finding().text.startswith("Panel failed its last attempt: it answered 401.")


def test_a_wrong_model_and_a_damaged_page_are_found(box, db, folder, folders, ada, tmp_path):
    own = shutil.copytree(folders.own, tmp_path / "own")
    next(own.glob("*yunet*")).write_bytes(b"half a download")
    add_pass(db, "hit", ada, hit=True)
    sound, rotten = back_up(db, folder), back_up(db, folder)
    rotten.write_bytes(rotten.read_bytes().replace(b"<hit>", b"<hat>", 1))
    spoil(folder.database, "hit_pictures")
    found = findings(box, 1, DOORSIGHT_MODELS=str(own))
    assert "Replace the file" in found["models"][1]
    assert "doorsight restore" in found["database"][1]
    assert f"{rotten} is damaged" in found["backups"][1]
    assert f"newest sound one is {sound}" in found["backups"][1]


def test_a_crash_with_cores_offline_is_named_and_the_other_checks_still_run(box, tmp_path):
    (tmp_path / "online").write_text("0-3\n")
    (tmp_path / "present").write_text("0-5\n")
    patch = f"import models.cores, pathlib; models.cores.CORES = pathlib.Path({str(tmp_path)!r})"
    (tmp_path / "sitecustomize.py").write_text(patch)
    path = f"{tmp_path}:{Path(__file__).parents[2]}"
    assert findings(box, 0, PYTHONPATH=path)["recognition"][0] == "ok"
    (tmp_path / "onnxruntime.py").write_text("import os; os.abort()")
    found = findings(box, 1, PYTHONPATH=path)
    assert "only cores 0-3 of 0-5 are online" in found["models"][1]
    assert "clock" in found
    assert "nvpmodel" in box.run("models", "build", status=1, PYTHONPATH=path).stderr


def test_the_self_test_fails_an_embedder_that_cannot_tell_faces_apart(models):
    class Blind:
        def run(self, images):
            return np.ones((len(images), 128), np.float32)

    with pytest.raises(UserError, match="not recognised"):
        self_test(replace(models, embedder=replace(models.embedder, network=Blind())), 1)


@pytest.mark.parametrize(
    ("now", "synced", "state"), [(20, False, "failed"), (2e9, False, "warning"), (2e9, True, "ok")]
)
def test_the_clock(monkeypatch, now, synced, state):
    monkeypatch.setattr(time, "time", lambda: now)
    monkeypatch.setattr(wall_clock, "clock_synced", lambda: synced)
    assert checks.attempt("clock", checks.clock).state == state


@pytest.mark.parametrize(("free", "state"), [(1e8, "failed"), (5e8, "warning"), (2e9, "ok")])
def test_the_disk(monkeypatch, folder, tmp_path, free, state):
    usage = shutil.disk_usage(tmp_path)._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert checks.attempt("disk", lambda: checks.disk(folder)).state == state
