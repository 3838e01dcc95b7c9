import logging
import time

import pytest

from device.service import checks, health
from device.store import cameras, pauses
from models.errors import UserError
from tests.device.alerts.parts import check_payloads
from tests.support.database import open_database
from tests.support.mjpeg import MjpegServer
from tests.support.processes import free_port, wait_until


def test_a_pause_lets_go_of_the_camera_shows_everywhere_and_ends_on_time(open_site, broker, folder, doorway, caplog):
    def told():
        return [one["cameras"][0] for one in alarm.wait_for("health") if one["cameras"]]

    caplog.set_level(logging.INFO)
    with open_database(folder) as db, broker.subscriber() as alarm, MjpegServer(doorway) as server:
        door = cameras.add(db, "Porch", server.url, "test")
        pauses.pause(db, "porch", "test", "2999-01-31T14:30Z")
        site = open_site(mqtt=broker.url)
        box, api, guard = site.appliance, site.api(), site.visitor("guard")
        for shown in (wait_until(told)[0], api.get("/api/v1/cameras").json["cameras"][0]):
            assert (shown["status"], shown["paused_until"]) == ("paused", "2999-01-31T14:30:00Z")
        assert all("Camera Porch is paused until" in guard.read(path) for path in ("/", "/hits", "/system"))
        assert box.vitals().faults == [cameras.find(db, "Porch").pause_notice]
        finding = checks.attempt("cameras", lambda: checks.camera(cameras.find(db, "Porch"), None, None, None))
        assert (finding.state, "Porch is paused" in finding.text) == ("warning", True)
        assert "is paused" in site.visitor("admin").send(f"/cameras/{door.id}/walk-test", walker="five").json["error"]
        assert server.heard == []

        db.execute("UPDATE cameras SET paused_until = ?", [time.time()])
        wait_until(lambda: "Camera Porch (http://" in caplog.text and server.heard)
        wait_until(lambda: "resume camera" in site.actions())
        running = box.cameras.watched[door.id].camera
        assert api.put(f"/api/v1/cameras/{door.id}/pause", json={}).status_code == 204
        wait_until(lambda: running.state.status == "finished")
        assert not [one for one in health.troubles(box) if one.subject == door.id]
        assert api.delete(f"/api/v1/cameras/{door.id}/pause").status_code == 204
        assert site.actions()[-2:] == ["pause camera", "resume camera"]
        check_payloads(alarm)


def test_a_time_with_no_day_is_the_next_one_and_a_past_one_is_refused(db):
    cameras.add(db, "Porch", f"rtsp://127.0.0.1:{free_port()}/", "test")
    assert 0 < pauses.pause(db, "Porch", "test", "0:00").pause.until - time.time() <= 25 * 3600
    for bad, why in (("2020-01-01", "has passed"), ("soon", "Cannot use"), (" ", "Cannot use")):
        with pytest.raises(UserError, match=why):
            pauses.pause(db, "Porch", "test", bad)
    assert [pauses.resume(db, "Porch", "test") for _ in range(2)] == [True, False]
