"""A camera's page and the live picture in real Chromium, as an installer uses them."""

import pytest
from playwright.sync_api import expect

from device.store import cameras, hit_search, people
from device.store.pictures import jpeg
from doorsight.demo.clip import camera
from tests.dashboard.site import LISTED, NAME, PASSWORD
from tests.device.alerts.parts import a_hit
from tests.support.browser import follow, log_in, new_page, press
from tests.support.clips import approach, orl, pictures
from tests.support.mjpeg import MjpegServer
from tests.support.processes import free_port, wait_until


@pytest.fixture
def page(browser, site, port):
    site.db.execute("UPDATE hits SET acknowledged = 1")
    with new_page(browser, f"http://127.0.0.1:{port}", viewport={"width": 1280, "height": 800}) as opened:
        log_in(opened, "admin", PASSWORD)
        yield opened
        opened.errors[:] = [
            error for error in opened.errors if not any(code in error for code in ("400", "404", "409"))
        ]


def showing(*walkers, seconds=0.3, **options):
    return camera([jpeg(picture) for picture in pictures(walkers, seconds, **options)], 15)


def watched(site, name, address):
    record = cameras.add(site.db, name, address, "test")
    wait_until(lambda: record.id in site.appliance.cameras.watched)
    return record


def test_a_walk_test_tells_the_walker_from_strangers_and_ends_with_a_verdict(page, site, doorway):
    stored, learnt = site.db["passes"].count, site.appliance.matcher.traffic
    with showing() as empty, MjpegServer(doorway) as busy:
        door = watched(site, "Door", empty)
        page.goto(f"/cameras/{door.id}")
        page.get_by_label("Who is walking").fill("five")
        press(page, "Start a walk test")
        expect(page.locator("#walks")).to_contain_text(f"Have {NAME} walk past")
        assert "A walk test is on at Door" in page.request.get("/live/latest").text()
        cameras.edit(site.db, door.id, "test", address=busy.url)
        stranger = page.locator(".walk", has_text="Someone else").last
        expect(page.locator(".walk .good").last).to_have_text("Found")
        stranger.scroll_into_view_if_needed()
        wait_until(lambda: stranger.locator("img").evaluate("one => one.naturalWidth"))
        expect(page.locator("#walks")).to_contain_text("A bad miss looks like a stranger")
        assert "Missed" not in page.locator("#walks").inner_text()
        assert site.db["passes"].count == stored
        assert site.appliance.matcher.traffic is learnt
        assert hit_search.find(site.db, hit_search.HitFilter(camera_id=door.id), 1) == []

        face = stranger.locator("img").get_attribute("src")
        stranger.get_by_role("button", name="The walker").click()
        expect(page.locator(".walk .bad")).to_have_text("Missed")
        press(page, "End the test")
        expect(page.locator("#verdict.warn")).to_contain_text("too unlike their photos")
        expect(page.locator("#verdict")).to_contain_text("The margin over the threshold was 0.")
        expect(page.get_by_label("Who is walking")).to_have_value(NAME)
        assert (page.locator(".walk img").count(), page.request.get(face).status) == (0, 404)


def test_the_placement_aid_starts_afresh_with_each_stream_and_zone(page, site):
    def pass_well():
        for _ in range(3):
            site.appliance.survey.note(a_hit(None, camera=door.id).record)
        page.reload()
        expect(page.locator("#placement .good")).to_be_visible()

    with showing() as large, showing(size=(240, 180)) as small:
        door = watched(site, "Door", large)
        page.goto(f"/cameras/{door.id}")
        pass_well()
        cameras.set_zone(site.db, door.id, [[0, 0], [1, 0], [1, 1]], "test")
        wait_until(lambda: not site.appliance.survey.samples(door.id))
        pass_well()
        page.get_by_label("Address").fill(small)
        press(page, "Save")
        expect(page.locator("#placement")).to_contain_text("At 240 × 180 pixels, faces may be too small")
        expect(page.locator("#placement .good")).to_have_count(0)


def test_a_test_blames_no_stored_password_and_its_outcome_goes_with_the_address(page, site, doorway):
    with MjpegServer(doorway, "user", "s3cret") as server, MjpegServer(doorway, "user", "s3cret") as moved:
        door = cameras.add(site.db, "Door", server.url, "test")
        page.goto(f"/cameras/{door.id}")
        press(page, "Test")
        expect(page.get_by_text("It works")).to_be_visible()
        page.get_by_label("Address").fill(door.shown.replace(str(server.port), str(moved.port)))
        expect(page.get_by_text("It works")).to_have_count(0)
        press(page, "Test")
        expect(page.locator(".refusal")).to_contain_text(f"is sent only to http://127.0.0.1:{server.port}.")
        assert moved.heard == []

        page.get_by_label("Address").fill(moved.url)
        press(page, "Test")
        expect(page.get_by_text("It works")).to_be_visible()
        moved.stop()
        press(page, "Test")
        expect(page.locator(".refusal")).to_contain_text("the connection was refused")
        expect(page.get_by_text("It works")).to_have_count(0)


def test_an_older_tab_shows_the_conflict_and_no_draft_holds_a_secret(page, site):
    page.add_init_script("window.carried = sessionStorage.getItem('carried')")
    place = f"127.0.0.1:{free_port()}"
    door = cameras.add(site.db, "Door", f"rtsp://{place}/t0ken", "test")
    page.goto(f"/cameras/{door.id}")
    page.get_by_label("Address").fill(f"rtsp://admin:s3cret@{place}/")
    page.get_by_label("Pixel aspect").fill("2:1")
    cameras.edit(site.db, door.id, "test", name="Gate")
    press(page, "Save")
    expect(page.locator(".refusal")).to_contain_text("Name is now “Gate”")
    expect(page.locator(".refusal")).to_contain_text("Type “Address” again")
    assert [word in page.evaluate("carried") for word in ("2:1", "s3cret", "t0ken")] == [True, False, False]
    assert cameras.find(site.db, "Gate").address == door.address

    cameras.correct(site.db, door.id, "test", "90", None)
    press(page, "Save picture")
    expect(page.locator("form:has([name=rotation]) .refusal")).to_contain_text("Rotation is now “90° clockwise”")
    cameras.set_zone(site.db, door.id, [[0, 0], [1, 0], [1, 1]], "test")
    press(page, "Save zone")
    expect(page.locator("form:has(#corners) .refusal")).to_contain_text("The saved zone has been changed")
    assert cameras.find(site.db, "Gate").zone

    page.goto("/system/tokens")
    page.get_by_label("What will use it").fill("Till")
    press(page, "Make token")
    press(page, "Revoke")
    expect(page.get_by_text("Token revoked.")).to_be_visible()
    expect(page.locator(".unsaved")).to_have_count(0)


def test_the_live_page_shows_two_cameras_names_in_any_script_and_a_pause(page, site):
    name = "José Łukasz 王伟 محمد <b>"
    people.edit(site.db, site.hit.person_id, "test", name=name)
    with showing(approach(orl(LISTED, 2)), seconds=3) as busy, showing() as empty:
        watched(site, "Door", busy)
        yard = watched(site, "Yard", empty)
        page.goto("/")
        expect(page.locator(".names bdi")).to_have_text(name)
        expect(page.get_by_role("heading", name="Yard")).to_be_in_viewport(ratio=1)

        page.goto(f"/cameras/{yard.id}")
        page.get_by_label("Pause until").fill("2999-01-31T14:30")
        press(page, "Pause")
        expect(page.locator("#paused summary")).to_have_text("Paused: Yard until 31 Jan 2999, 14:30")
        expect(page.get_by_role("button", name="Pause", exact=True)).to_be_hidden()
        follow(page, "Live")
        expect(page.locator(".feed p").last).to_have_text("Paused until 31 Jan 2999, 14:30.")
        follow(page, "Open")
        press(page, "Resume")
        expect(page.locator(".feed p")).to_be_hidden()
        expect(page.locator("#paused")).to_have_count(0)
