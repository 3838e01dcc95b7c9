from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from device.capture.camera import CameraState
from device.capture.frame import Frame
from device.recognition.outcomes import View
from device.service import faults
from device.service.faults import Faults, FaultTracker, Trouble
from device.service.troubles import camera_troubles, disk_troubles, loop_troubles
from device.store.database import writing
from tests.device.alerts.parts import alerting, ids, thread_of
from tests.support.clips import orl

BLIND = Trouble("camera_blinded", "door", "Covered.")


def test_a_trouble_is_a_fault_once_it_lasts_and_a_flicker_does_not_clear_it():
    tracker = FaultTracker([], 0)
    assert [tracker.update(now, at, at) for at, now in [(0, [BLIND]), (9, []), (10, [BLIND]), (19, [BLIND])]] == [
        ([], [])
    ] * 4
    (fault,), _ = tracker.update([BLIND], 20, 1020)
    assert (fault.kind, fault.subject, fault.since) == ("camera_blinded", "door", 1010)
    assert tracker.update([], 21, 0) == tracker.update([BLIND], 21.5, 0) == ([], [])
    assert tracker.update([], 24, 0) == ([], [fault])


def troubles_of(status, picture):
    frame = Frame("door", 0, 0, av.VideoFrame.from_ndarray(picture, "bgr24"))
    watched = SimpleNamespace(record=SimpleNamespace(name="Door"), state=CameraState(status, "it is off"))
    return [one.kind for one in camera_troubles({"door": watched}, {"door": View(frame, [])})]


@pytest.mark.parametrize("level", [3, 120, 252])
def test_a_covered_camera_is_blind_despite_noise_and_its_caption(level):
    picture = np.random.default_rng(0).normal(level, 2, (360, 640, 3)).clip(0, 255).astype(np.uint8)
    cv2.putText(picture, "2026-01-01 12:00:00", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255 - level,) * 3, 2)
    assert troubles_of("online", picture) == ["camera_blinded"]
    assert troubles_of("finished", picture) == []


def test_a_dim_picture_is_not_blind_and_an_offline_camera_is_dead():
    assert troubles_of("online", orl(1) // 5) == []
    assert troubles_of("offline", orl(1)) == ["camera_dead"]


def test_a_camera_that_dies_is_worse_than_one_that_limps_and_one_that_lags_overloads_the_box():
    def door(**state):
        return {"door": SimpleNamespace(record=SimpleNamespace(name="Door"), state=CameraState(**state))}

    limping, dead = (next(camera_troubles(door(status="offline", limping=limps), {})) for limps in (True, False))
    assert limping.severity < dead.severity
    assert list(loop_troubles(True, [], door(status="online"))) == []
    assert [one.kind for one in loop_troubles(True, [], door(status="online", lagging=True))] == ["overloaded"]


def test_the_disk_is_a_trouble_when_nearly_full_or_refusing():
    assert [len(list(disk_troubles(*case))) for case in [(10**9, None), (10**6, None), (10**9, "full")]] == [0, 1, 1]


def test_a_fault_is_told_again_when_it_gets_worse_and_not_for_each_wobble():
    tracker = FaultTracker([], 0)
    free_mb = {0: 90, 1: 80, 2: 1, 6: 1, 12: 5, 18: 1, 19: 50, 50: 50, 51: 0}
    told = [now for now, left in free_mb.items() if tracker.update(disk_troubles(left * 10**6, None), now, 0)[0]]
    assert told == [0, 6, 51]


def test_a_disk_that_fills_is_published_again_as_the_same_fault_and_not_after_a_restart(folder, broker, monkeypatch):
    monkeypatch.setattr(faults, "RETELL_SECONDS", 0)
    disk = [50_000_000, None]
    with broker.subscriber() as alarm, alerting(folder, mqtt=broker.url) as box:
        with thread_of(folder, Faults(box.dispatcher, lambda: disk_troubles(*disk))):
            alarm.wait_for("fault")
            disk[:] = 0, "database or disk is full"
            alarm.wait_for("fault", 2)
        with thread_of(folder, Faults(box.dispatcher, lambda: [*disk_troubles(*disk), Trouble("outbox", "", "")])):
            events = alarm.wait_for("fault", 3)
    first, worse, other = (event["data"] for event in events)
    assert len(set(ids(events))) == 3
    assert (worse["fault_id"], worse["state"], other["kind"]) == (first["fault_id"], "raised", "outbox")
    assert "cannot be kept" in worse["text"]


def test_a_fault_goes_out_without_the_disk_and_one_from_before_a_restart_is_cleared(db, folder, broker, monkeypatch):
    monkeypatch.setattr(faults, "STARTUP_SECONDS", 0)
    present = [Trouble("disk_full", "disk", "Full.")]
    with broker.subscriber() as alarm, alerting(folder, mqtt=broker.url) as box:
        with thread_of(folder, Faults(box.dispatcher, lambda: list(present))):
            with writing(db):
                alarm.wait_for("fault")
            present.append(Trouble("box_lost", "gate", "Lost."))
            alarm.wait_for("fault", 2)
        with thread_of(folder, Faults(box.dispatcher, lambda: present[1:])) as restarted:
            first, _, cleared = (event["data"] for event in alarm.wait_for("fault", 3))
    assert (first["state"], cleared["state"], cleared["fault_id"]) == ("raised", "cleared", first["fault_id"])
    assert [fault.subject for fault in restarted.active] == ["gate"]
