import numpy as np

from dashboard import live
from dashboard.charts import placement
from device.service.walk_tests import Sample
from device.store import cameras, certificates, hit_search
from device.store.pictures import jpeg
from doorsight.demo.clip import camera
from tests.dashboard.site import LISTED
from tests.support.clips import approach, orl, pictures
from tests.support.mjpeg import MjpegServer
from tests.support.processes import wait_until
from tests.support.rtsp import new_certificate


def added(site, admin, address):
    camera_id = admin.do("/cameras", name="Side", address=address).json["location"].rpartition("/")[2]
    wait_until(lambda: camera_id in site.appliance.cameras.watched)
    return camera_id


def test_a_frame_is_encoded_only_when_asked_for_and_only_once(site, admin, guard, monkeypatch):
    encoded = []
    monkeypatch.setattr(live, "jpeg", lambda *given: encoded.append(1) or jpeg(*given))
    with camera([jpeg(picture) for picture in pictures([], 1)], 15) as address:
        camera_id = added(site, admin, address)
        wait_until(lambda: len(site.appliance.loop.frame_ages) > 3)
        assert encoded == []
        answers = [viewer.get(f"/live/{camera_id}.jpg") for viewer in (admin, guard) * 10]
        assert {answer.mimetype for answer in answers} == {"image/jpeg"}
        assert len(encoded) == len({answer.headers["X-Frame"] for answer in answers})
    wait_until(lambda: guard.get(f"/live/{camera_id}.jpg").data.startswith(b"Offline"))


def test_a_sideways_camera_alerts_and_is_shown_upright_once_that_is_set(site, admin):
    walk = pictures([approach(orl(LISTED, 2), 1)], 4)
    with camera([jpeg(np.ascontiguousarray(np.rot90(picture))) for picture in walk], 15) as address:
        camera_id, loop = added(site, admin, address), site.appliance.loop
        wait_until(lambda: hit_search.find(site.db, hit_search.HitFilter(camera_id=camera_id), 1))
        assert loop.views[camera_id].frame.size == (360, 640)
        admin.do(f"/cameras/{camera_id}/correction", rotation="90", pixel_aspect="2:1")
        wait_until(lambda: (view := loop.views.get(camera_id)) and view.frame.size == (640, 720))
    page = admin.read(f"/cameras/{camera_id}")
    assert ('value="90" selected' in page, 'value="2:1"' in page) == (True, True)


def test_a_cameras_password_shows_nowhere_and_survives_an_edit(site, admin, doorway):
    with MjpegServer(doorway, "user", "s3cr@t/word") as server:
        camera_id = added(site, admin, f"http://user:s3cr@t/word@127.0.0.1:{server.port}/stream")
        before = cameras.find(site.db, camera_id)
        tested = admin.do("/cameras/test", camera_id=camera_id, address=before.shown).json["result"]
        assert "It works: 640 × 360" in tested
        admin.do(f"/cameras/{camera_id}", name="Renamed", address=before.shown)
        assert cameras.find(site.db, "Renamed").address == before.address
        for path in ("/", "/cameras", f"/cameras/{camera_id}", "/system", "/system/audit"):
            assert "s3cr" not in admin.read(path)
        assert "corners" in admin.send(f"/cameras/{camera_id}/zone", corners="[[0, 0], [1, 1]]").json["error"]
        admin.do(f"/cameras/{camera_id}/remove")
        wait_until(lambda: not site.appliance.cameras.watched)


def test_the_placement_aid_counts_faces_and_says_what_to_change():
    assert placement([Sample(90, 5, None)]) is None
    assert placement([Sample(90, 5, None)] * 3).advice == []
    poor = placement([Sample(20, None, "too small"), Sample(30, 45, "dark"), Sample(130, 70, "dark")])
    assert [bar.value for bar in poor.widths] == [1, 1, 0, 0, 1]
    assert [(bar.value, bar.poor) for bar in poor.angles] == [(0, False), (0, False), (1, True), (1, True)]
    assert len(poor.advice) == 2
    assert poor.unjudged == [("dark", 0.6667), ("too small", 0.3333)]


def test_a_changed_certificate_is_a_fault_until_an_admin_accepts_it(site, admin, guard, doorway, tmp_path):
    first = new_certificate(pem := tmp_path / "camera.pem")
    with MjpegServer(doorway, "user", "secret", pem=pem) as server:
        camera_id = added(site, admin, server.url)
        wait_until(lambda: first in certificates.pinned(site.db).values())
        second = new_certificate(pem)
        server.restart()
        wait_until(lambda: any("certificate has changed" in fault.text for fault in site.appliance.faults.active))
        accept = f"/cameras/{camera_id}/certificate/{second}"
        assert accept in admin.read(f"/cameras/{camera_id}")
        assert guard.send(accept).status_code == 403
        admin.do(accept)
        wait_until(lambda: site.appliance.cameras.watched[camera_id].state.status == "online")
        admin.do(f"/cameras/{camera_id}/remove")
        wait_until(lambda: not site.appliance.cameras.watched)
