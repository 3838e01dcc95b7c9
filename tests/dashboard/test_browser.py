"""The dashboard in real Chromium."""

import re
import shutil
import signal

import pytest
from playwright.sync_api import expect

from device.capture.onvif import discovery
from device.store import cameras, people
from device.store.pictures import jpeg
from doorsight.demo.clip import camera
from tests.dashboard.site import LISTED, PASSWORD, STRANGER, png
from tests.device.capture.onvif.camera import MockCamera
from tests.support.browser import follow, log_in, new_page, press
from tests.support.clips import approach, orl, pictures
from tests.support.processes import free_port, wait_until

NAME = "Zoë <b>O'Neil</b>"
COUNT_TONES = """
    window.tones = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (time) { window.tones += 1; start.call(this, time); };
"""


@pytest.fixture
def door():
    """A camera at which the same person keeps arriving."""
    with camera([jpeg(picture) for picture in pictures([approach(orl(LISTED, 2))], 4)], 15) as address:
        yield address


@pytest.fixture
def used_box(box, used_folder):
    shutil.copy(used_folder.database, box.data)
    return box


def test_from_first_run_to_a_reviewed_hit_and_an_erased_person(browser, box, door, db):
    with box.daemon() as daemon, new_page(browser, daemon.url) as page:
        page.add_init_script(COUNT_TONES)
        code = box.run("users", "setup-code").stdout.strip()
        assert code in daemon.log.read_text()
        page.goto("/")
        for text in (code, "manager", PASSWORD, PASSWORD):
            page.locator("input:focus").fill(text)
            page.keyboard.press("Tab")
        page.keyboard.press("Enter")

        follow(page, "Add a camera")
        page.get_by_label("Name", exact=True).fill("Front door")
        page.get_by_label("Address").fill(door)
        press(page, "Test")
        expect(page.get_by_text("It works: 640 × 360")).to_be_visible()
        press(page, "Add camera")
        expect(page.locator(".feed p")).to_be_hidden()
        expect(page.get_by_role("heading", name="Zone")).to_be_visible()
        for x, y in ((30, 30), (600, 30), (600, 340), (30, 340)):
            page.locator("#zone").click(position={"x": x, "y": y})
        press(page, "Save zone")
        expect(page.get_by_text("Zone saved.")).to_be_visible()
        assert len(cameras.everyone(db)[0].zone) == 4

        watching = page.context.new_page()
        watching.add_init_script(COUNT_TONES)
        watching.goto("/")
        watching.get_by_text("No hits yet").click()

        follow(page, "Live")
        follow(page, "Add a person")
        page.locator("[type=file]").set_input_files(
            {"name": "two.png", "mimeType": "image/png", "buffer": png(STRANGER, LISTED)}
        )
        page.get_by_label("Name").fill(NAME)
        press(page, "Enrol")
        page.get_by_alt_text("Face 2 from the left").click()
        press(page, "Use this face")
        expect(page.get_by_role("heading", name=NAME)).to_be_visible()

        expect(watching.locator("#latest")).to_contain_text(NAME)
        expect(watching.locator("#banner")).to_contain_text(f"Possible match: {NAME} at Front door")
        wait_until(lambda: watching.evaluate("window.tones"), what="the alarm's sound")

        follow(page, "Review")
        expect(page.get_by_role("heading", name=f"Is this {NAME}?")).to_be_visible()
        wait_until(lambda: page.evaluate("[...document.querySelectorAll('main img')].every(one => one.naturalWidth)"))
        page.get_by_label("Note").press_sequentially("race car")
        page.keyboard.press("Escape")
        page.keyboard.press("c")
        expect(page.get_by_text("Confirmed by manager")).to_have_count(1)
        expect(page.locator("p", has_text="race car")).to_be_visible()
        expect(watching.locator("#banner")).to_be_empty()
        with page.expect_download() as download:
            press(page, "Export")
        assert download.value.suggested_filename.startswith("hit-")

        follow(page, NAME)
        press(page, "Erase")
        expect(page.get_by_text("Nobody is on the watchlist")).to_be_visible()
        expect(watching.get_by_text("No hits yet")).to_be_visible()
        assert not any(b"O'Neil" in path.read_bytes() for path in box.data.iterdir() if path.is_file())
        assert "O'Neil" not in daemon.log.read_text()


def test_every_page_fits_a_phone_and_a_refusal_keeps_what_was_typed(browser, site, port, db):
    hit_id, person_id = db.execute("SELECT id, person_id FROM hits").fetchone()
    db.execute("UPDATE people SET name = ?", ["W" * 200])
    db.execute("UPDATE users SET name = ? WHERE name = 'guard'", ["W" * 64])
    site.visitor("W" * 64)
    with camera([]) as gone:
        cameras.add(db, "W" * 60, gone, "test")
    wait_until(lambda: site.appliance.cameras.watched)
    paths = "/ /hits /passes /people /people/new /lists /import /cameras /cameras/new /system /system/users"
    paths += (
        f" /search /report /system/tokens /system/audit /account /hits/{hit_id} /passes/{hit_id} /people/{person_id}"
    )
    with new_page(browser, f"http://127.0.0.1:{port}", viewport={"width": 340, "height": 700}) as page:
        log_in(page, "admin", PASSWORD)
        for path in paths.split():
            assert page.goto(path).ok
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, path
            assert page.evaluate("[...document.querySelectorAll('.scroll')].every(one => one.scrollWidth <= 340)"), path
        for threshold in (0.02, 0.5, 0.94):
            db.execute("UPDATE hits SET threshold = ?", [threshold])
            page.goto(f"/hits/{hit_id}")
            *ends, mark = (label.bounding_box() for label in page.locator(".gauge text").all())
            assert all(mark["y"] + mark["height"] < end["y"] for end in ends)
            assert ends[0]["x"] <= mark["x"] <= ends[1]["x"] + ends[1]["width"] - mark["width"]
        page.goto("/hits/erased")
        expect(page.locator("#banner")).to_contain_text("Possible match")
        assert "404" in page.errors.pop()
        page.goto("/cameras/new")
        page.get_by_label("Name", exact=True).fill("Side door")
        page.get_by_label("Address").fill("/no/such/file.mp4")
        press(page, "Add camera")
        expect(page.locator(".refusal")).to_contain_text("no such file")
        expect(page.get_by_label("Name", exact=True)).to_have_value("Side door")
        assert "400" in page.errors.pop()


def expect_alarm(page, mark):
    expect(page).to_have_title(re.compile(f"^⚠ {mark}"))
    wait_until(lambda: page.evaluate("window.tones"), what="the alarm's sound")


def test_a_screen_rings_when_its_box_hangs_or_its_login_ends(browser, used_box, db):
    db.execute("UPDATE hits SET acknowledged = 1")
    with (
        camera([jpeg(picture) for picture in pictures([approach(orl(STRANGER), 0, 1)], 1)], 15) as door,
        used_box.daemon("--camera", door) as daemon,
        new_page(browser, daemon.url) as page,
    ):
        page.add_init_script(COUNT_TONES)
        log_in(page, "guard", PASSWORD)
        page.get_by_role("heading", name="Live", exact=True).click()
        expect(page.locator(".feed p")).to_be_hidden()
        daemon.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator(".feed p")).to_contain_text("Not live")  # so before the request has timed out
            expect_alarm(page, "No connection")
            press(page, "Silence")
        finally:
            daemon.send_signal(signal.SIGCONT)
        expect(page.locator(".feed p")).to_be_hidden()
        expect(page).to_have_title("Live · Doorsight")

        page.evaluate("window.tones = 0")
        used_box.run("users", "password", "guard", input=PASSWORD)
        expect_alarm(page, "Logged out")
        assert "Person Five" not in page.content()
        follow(page, "Log in")
        expect(page.get_by_role("heading", name="Log in")).to_be_visible()
        page.errors[:] = [error for error in page.errors if "401" not in error]


def test_a_guards_screen_tells_of_an_outage_and_comes_back_by_itself(browser, used_box, db):
    port = free_port()
    with new_page(browser, f"http://127.0.0.1:{port}") as page:
        page.add_init_script(COUNT_TONES)
        with used_box.daemon(port=port):
            log_in(page, "guard", PASSWORD)
            expect(page.locator("#banner")).to_contain_text("Possible match")
            expect(page.get_by_role("button", name="Acknowledge")).to_be_enabled()
            page.keyboard.press("a")
            expect(page.locator("#banner")).to_be_empty()
            page.evaluate("window.tones = 0")
        expect(page.locator("#lost")).to_be_visible()
        expect_alarm(page, "No connection")
        with camera([]) as gone:
            cameras.add(db, "Gone", gone, "test")
        with used_box.daemon(port=port):
            expect(page.locator("#lost")).to_be_hidden()
            expect(page.locator("#banner")).to_contain_text("Gone is offline")
            expect(page.get_by_role("button", name="Acknowledge")).to_be_enabled()
            page.keyboard.press("a")
            expect(page.get_by_role("button", name="Acknowledge")).to_be_hidden()
            expect(page.locator("#banner")).to_contain_text("Gone is offline")
            page.goto("about:blank")
        page.errors[:] = [error for error in page.errors if "net::ERR" not in error]


def test_a_chosen_folder_is_imported_with_a_report(browser, site, port, tmp_path):
    for name, data in (("One/1.png", png(20)), ("Two/1.png", png(30)), ("Two/2.png", b"broken")):
        (path := tmp_path / "faces" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    with new_page(browser, f"http://127.0.0.1:{port}") as page:
        log_in(page, "admin", PASSWORD)
        page.goto("/import")
        page.get_by_label("Or a folder").set_input_files(tmp_path / "faces")
        press(page, "Preview")
        press(page, "Import")
        expect(page.locator("#job")).to_contain_text("Import finished")
        expect(page.locator("#job")).to_contain_text("New people2")
        expect(page.locator("#job .bad")).to_contain_text("Two/2.png")
    assert {"One", "Two"} < {person.name for person in people.everyone(site.db)}


def drop(page, target, *paths):
    """As from a file manager, through the browser's own drag and drop."""
    target.scroll_into_view_if_needed()
    box, session = target.bounding_box(), page.context.new_cdp_session(page)
    place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "data": data} | place)


def test_photos_and_folders_can_be_dropped(browser, site, port, tmp_path):
    (photo := tmp_path / "Dropped" / "large.png").parent.mkdir()
    photo.write_bytes(png(20) + bytes(1_000_000))
    with new_page(browser, f"http://127.0.0.1:{port}") as page:
        log_in(page, "admin", PASSWORD)
        page.goto("/people/new")
        page.get_by_label("Name").fill("Dropped")
        drop(page, page.locator(".drop"), photo.parent)
        expect(page.locator(".refusal")).to_contain_text("That is a folder")
        drop(page, page.locator("h1"), photo)
        drop(page, page.locator(".drop"), photo)
        expect(page.locator(".drop output")).to_have_text("large.png")
        press(page, "Enrol")
        expect(page.get_by_role("heading", name="Dropped")).to_be_visible()
        assert len(page.context.pages) == 1

        page.goto("/import")
        drop(page, page.locator(".drop").last, photo.parent)
        expect(page.locator(".drop output").last).to_have_text("large.png")
        press(page, "Preview")
        expect(page.locator("#job")).to_contain_text("Already enrolled1")


def test_a_camera_is_discovered_and_added_by_onvif(browser, site, port, monkeypatch):
    site.appliance.__exit__(None)  # the mock names a stream that nobody serves, so nothing may connect to it
    with MockCamera("p@ssword") as mock, new_page(browser, f"http://127.0.0.1:{port}") as page:
        monkeypatch.setattr(discovery, "MULTICAST", mock.target)
        log_in(page, "admin", PASSWORD)
        page.goto("/cameras/new")
        press(page, "Search the network")
        press(page, "Choose")
        page.get_by_label("Camera's user").fill("admin")
        page.get_by_label("Camera's password").fill("p@ssword")
        press(page, "List its streams")
        page.get_by_label("Name for this camera").fill("Lobby")
        assert "ssword" not in page.locator("#streams").inner_html()
        page.get_by_role("button", name="Add this stream").last.click()
        expect(page.get_by_role("heading", name="Lobby")).to_be_visible()
    assert cameras.find(site.db, "Lobby").address == "rtsp://admin:p%40ssword@127.0.0.1:8554/sub"
