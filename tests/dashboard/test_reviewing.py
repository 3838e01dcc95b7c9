"""Alarms and verdicts in real Chromium, as guards who share the work meet them."""

import time

import pytest
from playwright.sync_api import expect

from device.service.faults import Fault
from device.store import exclusions, hit_search, passes, people, reviews, ringing
from device.store.people import Details
from tests.dashboard.site import NAME, PASSWORD
from tests.support.browser import log_in, new_page, press

PHONE = {"width": 390, "height": 800}


@pytest.fixture
def page(browser, port):
    with new_page(browser, f"http://127.0.0.1:{port}") as page:
        log_in(page, "admin", PASSWORD)
        yield page


def test_every_ringing_name_shows_and_a_double_click_or_key_silences_one(site, page):
    page.goto("/account")
    for age, name in enumerate(("Second", "Third", "Fourth"), 1):
        details = Details(reason=f"Do not approach <{name}>", external_id=f"case-{age}")
        site.copy_hit(age, person_id=people.add(site.db, name, "test", details))
    banner, top = page.locator("#banner"), page.get_by_role("button", name="Acknowledge", exact=True).first
    expect(banner).to_contain_text(f"4 possible matches: {NAME} · Second · Third · Fourth")
    expect(banner).to_contain_text("Do not approach <Second> Possible match: Second (ID case-1)")
    # Each second press comes the moment that the next alarm has taken the place of the first.
    page.evaluate("""new MutationObserver(() => document.body.dispatchEvent(
        new KeyboardEvent("keydown", {key: "a", bubbles: true}))).observe(banner, {childList: true})""")
    top.click()
    expect(banner).to_contain_text("3 possible matches")
    expect(top).to_be_enabled()
    top.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    assert [one.name for one in ringing.people(site.db)] == ["Second", "Third", "Fourth"]
    press(page, "Acknowledge all")
    expect(banner).to_be_empty()


def test_faults_take_little_of_a_phone_and_a_cleared_one_is_silent(site, page):
    ringing.acknowledge(site.db, [site.hit.id], "test")
    site.appliance.faults.stop()
    site.appliance.faults.join(60)
    text = "Camera {} is offline: it refused the connection, so check its address, its cable and its power."
    faults = [Fault(name, "camera_dead", name, text.format(name), time.time()) for name in "ABCD"]
    site.appliance.faults.active = faults
    page.set_viewport_size(PHONE)
    banner = page.locator("#banner")
    expect(banner.get_by_role("button", name="Acknowledge")).to_have_count(4)
    assert banner.bounding_box()["height"] < PHONE["height"] / 4
    for name in "ABC":
        site.visitor("guard").do(f"/alarms/faults/{name}")
    site.appliance.faults.active = faults[:3]
    expect(banner.locator(".good")).to_contain_text("Cleared: Camera D")
    expect(page).to_have_title("Live · Doorsight")
    page.get_by_text("3 faults are still there").click()
    expect(page.get_by_text(faults[2].text)).to_be_visible()


def test_an_old_page_shows_a_colleagues_verdict_and_no_key_overrules_it(site, guard, page):
    hit = site.hit
    page.goto(f"/hits/{hit.id}")
    page.get_by_label("Note").fill("Too tall")
    page.keyboard.press("Escape")
    guard.do(f"/hits/{hit.id}/review", verdict="confirmed", note="I <b>know</b> him")
    for _ in range(2):
        with page.expect_response("**/review?seen=0"):
            page.keyboard.press("r")
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        expect(page.locator("#overruling")).to_contain_text("Confirmed by guard")
    expect(page.locator("#overruling")).to_contain_text("I <b>know</b> him")
    assert site.hit.verdict == "confirmed"
    press(page, "Reject anyway")
    expect(page.get_by_text("Hit rejected.")).to_be_visible()
    assert [one.note for one in reviews.of(site.db, hit.id)] == ["I <b>know</b> him", "Too tall"]


def test_the_hit_page_leads_with_the_reason_and_the_best_view_and_erases_no_exclusion_unasked(site, admin, page):
    hit = site.hit
    people.edit(site.db, hit.person_id, "test", reason="Do not approach", external_id="case-7")
    admin.do(f"/hits/{hit.id}/review", verdict="rejected", exclude_days=90)
    admin.do(f"/hits/{hit.id}/hold", held="")
    page.set_viewport_size(PHONE)
    page.goto(f"/hits/{hit.id}")
    for words in ("Do not approach", "ID case-7"):
        expect(page.locator("main").get_by_text(words)).to_be_in_viewport()
    best, first = (page.request.get(one.get_attribute("src")).body() for one in page.locator("figure img").all()[:2])
    assert passes.faces(site.db, hit.id)[0].picture == best != first == hit_search.picture(site.db, hit.id, "face")
    expect(page.get_by_text("On hold, until an admin releases it")).to_be_visible()

    press(page, "Release")
    page.get_by_text("Erase…").click()
    expect(page.get_by_label("Keep the exclusion")).to_be_checked()
    press(page, "Erase")
    expect(page.get_by_text("Hit erased. Its exclusion keeps the look-alike's face until")).to_be_visible()
    assert (hit_search.get(site.db, hit.id), len(exclusions.of(site.db, hit.person_id))) == (None, 1)
