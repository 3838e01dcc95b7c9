import threading
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dashboard import search_job, search_request
from device.store import erasure
from tests.dashboard.site import LISTED, NAME, PASSWORD, STRANGER, png, upload
from tests.support.browser import follow, log_in, new_page, press
from tests.support.processes import wait_until
from tests.support.records import all_bytes


def started(admin, **fields):
    """The path of its page."""
    return admin.do("/search", reason="Case 7", **fields).json["location"]


def is_open(content):
    """Whether this process holds a file with these bytes, with or without a name."""
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if link.stat().st_size == len(content) and link.read_bytes() == content:
                return True
    return False


def test_from_a_photo_of_two_to_the_companion_and_to_enrolling_from_a_clip(browser, site, port, doorway):
    photo = {"name": "two.png", "mimeType": "image/png", "buffer": png(30, STRANGER)}
    with new_page(browser, f"http://127.0.0.1:{port}", viewport={"width": 340, "height": 700}) as page:
        log_in(page, "admin", PASSWORD)
        follow(page, "Search")
        expect(page.get_by_text("Kept for 15 minutes")).to_be_visible()
        page.get_by_label("Drop a photo").set_input_files(photo)
        page.get_by_label("Reason").fill("Case <b>7</b>")
        press(page, "Search")
        page.get_by_alt_text("Face 2 from the left").click()
        press(page, "Use this face")
        expect(page.get_by_text("Passes searched: 2. Matches: 1.")).to_be_visible()
        expect(page.get_by_text("Case <b>7</b>")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        page.get_by_alt_text(NAME).click()
        expect(page.get_by_role("heading", name=f"Pass: {NAME}")).to_be_visible()

        follow(page, "Search for this face")
        page.get_by_text("In a clip instead").click()
        page.get_by_label("Drop a video").set_input_files(doorway)
        page.get_by_label("Reason").fill("Case 8")
        press(page, "Search")
        expect(page.get_by_role("heading", name="Matches")).to_be_in_viewport()
        page.get_by_alt_text("Companion 1").first.click()
        page.get_by_label("Name", exact=True).fill("Accomplice")
        press(page, "Enrol")
        expect(page.get_by_text("They match 1 of the passes that the box still holds")).to_be_visible()
        press(page, "Erase")
        expect(page.get_by_text("Erased")).to_be_visible()
        page.goto("/system/audit?q=Case+8")
        expect(page.get_by_role("cell", name="Search clip")).to_be_visible()
    assert site.app.extensions["searches"].everyone(site.db) == []
    entries = site.db.execute("SELECT action, subject FROM audit WHERE action GLOB 'search*'").fetchall()
    assert entries == [("search passes", "Case <b>7</b>"), ("search clip", "Case 8"), ("search from pass", site.hit.id)]


def test_what_is_refused_starts_nothing(site, admin, doorway, monkeypatch):
    monkeypatch.setattr(search_request, "MAX_HOURS", 1 / 3600)
    person, before, clip = {"person_id": site.hit.person_id}, site.actions(), doorway.read_bytes()
    for fields, text in [
        (person | {"reason": " "}, "reason for the search is empty"),
        ({}, "Say whom"),
        (person | {"photo": upload(png(LISTED))}, "Say whom"),
        ({"photo": upload(b"text")}, "not a readable photo"),
        ({"pass_id": "erased"}, "no such pass"),
        (person | {"since": "2030-01-02", "until": "2020-01-01"}, "ends before"),
        (person | {"clip": upload(b"text")}, "Cannot read the clip: it is not a video"),
        (person | {"clip": upload(clip)}, "is longer than"),
        (person | {"clip": upload(clip), "camera_id": "file"}, "searched whole"),
        (person | {"video": upload(clip)}, "'video'"),
    ]:
        assert text in admin.send("/search", **{"reason": "why"} | fields).json["error"]
    assert (site.actions(), site.app.extensions["searches"].everyone(site.db), is_open(clip)) == (before, [], False)


def test_a_clip_waits_for_the_loop_has_no_name_on_disk_and_goes_when_cancelled(site, admin, doorway, monkeypatch):
    clip, person_id, busy = doorway.read_bytes(), site.hit.person_id, threading.Event()
    threading.Thread(target=site.appliance.loop.call, args=[lambda: busy.wait(60)]).start()
    try:
        path = started(admin, person_id=person_id, clip=upload(clip))
        assert "Searching the clip" in admin.read(path)
        assert admin.send("/search", reason="why", person_id=person_id, clip=upload(clip)).status_code == 429
        assert is_open(clip)
        assert clip[1000:1100] not in all_bytes(site.folder)
        (search,) = site.app.extensions["searches"].everyone(site.db)
        monkeypatch.setattr(search_job, "SLICE_SECONDS", 0)
        admin.do(f"{path}/forget")
    finally:
        busy.set()
    wait_until(search.finished.is_set)
    assert (search.result, is_open(clip), admin.get(path).status_code) == (None, False, 404)


@pytest.mark.parametrize("cause", ["erasure", "age"])
def test_a_result_leaves_the_memory_unasked(site, admin, monkeypatch, cause):
    monkeypatch.setattr(search_job, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(search_job, "KEPT_MINUTES", 0.01 if cause == "age" else 30)
    path = started(admin, photo=upload(png(LISTED)))
    kept = site.app.extensions["searches"].everyone(site.db)
    if cause == "erasure":
        erasure.erase(site.db, site.folder, site.hit.person_id, "test")
    assert all(search.forgotten.wait(30) for search in kept)
    assert admin.get(path).status_code == 404
