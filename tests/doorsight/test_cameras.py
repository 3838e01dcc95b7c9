from tests.device.capture.onvif.camera import MockCamera
from tests.support.clips import approach, orl, write_clip
from tests.support.mjpeg import MjpegServer
from tests.support.processes import free_port
from tests.support.rtsp import new_certificate


def test_cameras(run, tmp_path):
    assert "No camera has that name" in run("cameras", "test", "Frnt door", status=1)
    run("cameras", "add", "Clip", write_clip(tmp_path / "door.mp4", [approach(orl(1))], 0.5))
    assert "640×360" in run("cameras", "test", "clip", "--save", tmp_path / "seen.jpg")
    assert (tmp_path / "seen.jpg").read_bytes().startswith(b"\xff\xd8")
    run("cameras", "zone", "Clip", "0,0", "0.5,0", "0.5,1")
    assert [row["zone"] for row in run("cameras", "list", "--json")] == [[[0, 0], [0.5, 0], [0.5, 1]]]
    run("cameras", "correct", "Clip", "--rotation", "90", "--pixel-aspect", "2:1")
    assert "360×1280" in run("cameras", "test", "clip")
    for bad in ("0", "1:0", "9:1", "nan", "-2", "wide"):
        assert "pixel aspect must" in run("cameras", "correct", "Clip", "--pixel-aspect", bad, status=1)
    [row] = run("cameras", "list", "--json")
    assert (row["rotation"], row["pixel_aspect"], row["zone"]) == (90, 2, [[1, 0], [1, 0.5], [0, 0.5]])
    run("cameras", "correct", "Clip", "--rotation", "auto")
    [row] = run("cameras", "list", "--json")
    assert (row["rotation"], row["pixel_aspect"], row["zone"]) == (None, 2, [[0, 0], [0.5, 0], [0.5, 1]])
    assert "paused until 31 Jan 2999, 14:30" in run("cameras", "pause", "Clip", "--until", "2999-01-31T14:30")
    assert "until 31 Jan 2999" in run("cameras", "list")
    assert "Resumed" in run("cameras", "resume", "Clip")
    assert [row["paused"] for row in run("cameras", "list", "--json")] == [False]
    run("cameras", "remove", "Clip")

    said = run("cameras", "add", "Door", "-", input=f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/main\n")
    said += run("cameras", "edit", "Door", "--name", "Front") + run("cameras", "list")
    said += run("cameras", "test", "Front", status=1)
    assert "admin:***@" in said
    assert "hunter2" not in said


def test_a_discovered_camera_is_added(run):
    with MockCamera("hunter2") as camera:
        [found] = run("cameras", "discover", "--at", "{}:{}".format(*camera.target), "--seconds", 1, "--json")
        said = run("cameras", "add", "Door", found["service"], "--onvif", "--user", "admin", input="hunter2\n")
    assert "rtsp://admin:***@127.0.0.1:8554/main" in said
    assert "hunter2" not in said


def test_a_certificate_is_pinned_until_another_is_accepted(run, tmp_path):
    new_certificate(pem := tmp_path / "camera.pem")
    with MjpegServer(write_clip(tmp_path / "door.mp4", [], 0.5), "admin", "secret", pem=pem) as server:

        def replace_camera():
            fingerprint = new_certificate(pem)
            server.restart()
            assert "certificate has changed" in run("cameras", "test", "Door", status=1)
            return fingerprint

        run("cameras", "test", server.url)
        run("cameras", "add", "Door", server.url)
        assert replace_camera() in run("cameras", "accept", "Door", input="n\n", status=1)
        run("cameras", "edit", "Door", "--address", f"{server.url}?channel=2")
        run("cameras", "test", "Door", status=1)
        run("cameras", "accept", "Door", input="y\n")
        run("cameras", "test", "Door")
        fingerprint = replace_camera()
        assert "64 hex" in run("cameras", "accept", "Door", "--fingerprint", "AB:CD", status=1)
        run("cameras", "accept", "Door", "--fingerprint", fingerprint.replace(":", "").lower())
        run("cameras", "test", "Door")
        replace_camera()
        run("cameras", "remove", "Door")
        run("cameras", "test", server.url)
