"""Forms in real Chromium: they save what was meant, lose nothing that was typed, and undo nobody's change."""

import io
from datetime import date

import pytest
from PIL import Image
from playwright.sync_api import expect

from device.store import cameras, lists, people
from doorsight.demo.clip import camera
from tests.dashboard.site import LISTED, NAME, PASSWORD, STRANGER, png
from tests.device.watchlist.pictures import encoded
from tests.support.browser import log_in, new_page, press


@pytest.fixture
def page(browser, site, port):
    with new_page(browser, f"http://127.0.0.1:{port}") as opened:
        log_in(opened, "admin", PASSWORD)
        yield opened
        opened.errors[:] = [error for error in opened.errors if "409" not in error]


def choose_files(page, **files):
    given = [{"name": f"{name}.png", "mimeType": "image/png", "buffer": data} for name, data in files.items()]
    page.locator("[type=file]").set_input_files(given)


def behind(small, large):
    """One face that dominates, to the right of another."""
    picture = Image.new("RGB", (520, 320))
    picture.paste(Image.open(io.BytesIO(png(small))), (0, 80))
    picture.paste(Image.open(io.BytesIO(png(large))).resize((264, 304)), (170, 8))
    return encoded(picture, "PNG")


def test_enrolling_asks_which_face_and_then_leaves_the_form(page, site):
    page.goto("/people/new")
    page.get_by_label("Name").fill("Misspelt")
    choose_files(page, alone=png(20), group=behind(20, STRANGER), pair=png(21, 20), broken=b"text")
    press(page, "Enrol")
    for photo, face in (("group.png", 1), ("pair.png", 2)):  # the one that is like the photo of them alone
        question = page.get_by_role("group").filter(has_text=photo)
        expect(question.get_by_role("radio", name=f"Face {face} from the left")).to_be_checked()
    assert site.db["people"].count == 1

    page.get_by_label("Name").fill("Spelt")
    question.get_by_alt_text("Face 1 from the left").click()
    press(page, "Use these faces")
    expect(page.get_by_role("heading", name="Spelt")).to_be_visible()
    expect(page.locator("main .note.bad").first).to_contain_text("broken.png was not used")
    expect(page.locator("main .note.bad").last).to_contain_text("pair.png was not used: the face is unlike")
    assert [(one.name, one.photos) for one in people.everyone(site.db)] == [(NAME, 1), ("Spelt", 2)]

    page.goto(f"/people/{site.hit.person_id}")
    page.get_by_label("Notes").fill("Typed first")
    choose_files(page, group=behind(LISTED, STRANGER))
    expect(page.get_by_role("radio", name="Face 1 from the left")).to_be_checked()
    press(page, "Use this face")
    expect(page.get_by_text("1 photo added.")).to_be_visible()
    expect(page.get_by_label("Notes")).to_have_value("Typed first")
    expect(page.locator(".unsaved")).to_have_text("Your changes here are not saved yet.")
    assert page.evaluate("sessionStorage.length") == 0


def test_an_older_tab_shows_the_conflict_and_no_list_captures_anothers_people(page, site):
    db, person_id = site.db, site.hit.person_id
    lists.edit(db, lists.FIRST, "test", name="Barred")
    other = lists.add(db, "Watchlist", False, "test")
    people.edit(db, person_id, "test", reason="Two\nlines")
    page.goto(f"/people/{person_id}")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert people.get(db, person_id).details == people.Details(lists.FIRST, reason="Two\nlines")

    page.get_by_label("Notes").fill("Mine")
    theirs = people.edit(db, person_id, "test", list=other, expires=date(2020, 1, 31))
    press(page, "Save")
    expect(page.locator(".refusal")).to_contain_text(
        "List is now “Watchlist”. Last day of matching is now “2020-01-31”"
    )
    expect(page.locator(".refusal")).to_be_in_viewport()
    assert people.get(db, person_id) == theirs
    expect(page.locator(".heading .soft")).to_contain_text("Expired Not matched after 31 Jan 2020 ·")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert people.get(db, person_id).details == people.Details(other, None, "Two\nlines", "Mine", date(2020, 1, 31))

    page.goto("/lists")
    page.get_by_label("Name").nth(1).fill("Staff")
    lists.edit(db, other, "test", alerts=True)
    page.keyboard.press("Enter")
    expect(page.locator(".refusal")).to_contain_text("On a hit is now “Alert”")
    page.get_by_label("Name").nth(1).press("Enter")
    expect(page.get_by_text("List saved.")).to_be_visible()
    assert [(one.name, one.alerts) for one in lists.everyone(db)] == [("Barred", True), ("Staff", True)]


def test_saving_a_cameras_name_keeps_its_unsaved_zone_and_the_other_way_round(page, site):
    with camera([]) as gone:
        door = cameras.add(site.db, "Door", gone, "test")
    page.goto(f"/cameras/{door.id}")
    for x, y in ((30, 30), (500, 30), (500, 250)):
        page.locator("#zone").click(position={"x": x, "y": y})
    page.get_by_label("Name", exact=True).fill("Gate")
    press(page, "Save")
    expect(page.locator("form:has(#corners) .unsaved")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("Side gate")
    press(page, "Save zone")
    expect(page.get_by_text("Zone saved.")).to_be_visible()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Side gate")
    assert len(cameras.find(site.db, "Gate").zone) == 3

    press(page, "Save")
    expect(page.get_by_role("heading", name="Side gate")).to_be_visible()
    expect(page.locator(".unsaved")).to_have_count(0)
