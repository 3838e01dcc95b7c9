"""The Hits list, the System page, tokens and the report, in real Chromium."""

import json

import pytest
from playwright.sync_api import expect

from dashboard.wording import local
from device.store import tokens, users
from device.store.database import set_meta, writing
from tests.dashboard.site import NAME, PASSWORD
from tests.support.browser import follow, log_in, new_page, press
from tests.support.processes import wait_until

SELECTED = "getSelection().toString()"


@pytest.fixture
def page(browser, site, port):
    with new_page(browser, f"http://127.0.0.1:{port}") as opened:
        log_in(opened, "admin", PASSWORD)
        yield opened


def test_a_filter_by_time_outlasts_a_verdict_and_an_erasure(site, page):
    moment = local(site.hit.time - 3 * 86_400).replace(hour=14, minute=10)
    for minutes in (0, 5, 30, -30):
        site.copy_hit(site.hit.time - moment.timestamp() - minutes * 60)
    page.goto("/hits")
    page.get_by_text("Camera, list and times").click()
    for end, clock in (("From", "14:00"), ("To", "14:30")):
        page.get_by_label(end, exact=True).fill(str(moment.date()))
        page.get_by_label(f"{end}: Time").fill(clock)
    press(page, "Filter")
    expect(page.locator("#hits .items a")).to_have_count(2)
    page.locator("#hits .items a").first.click()
    press(page, "Reject")
    expect(page.get_by_text("Hit rejected.")).to_be_visible()
    press(page, "Erase")
    expect(page.locator("#hits .items a")).to_have_count(1)
    expect(page.get_by_label("To: Time")).to_have_value("14:30")

    page.goto("/people?q=five")
    page.locator("main").get_by_role("link", name=NAME).click()
    press(page, "Erase")
    expect(page.get_by_role("searchbox")).to_have_value("five")


def test_open_pages_refresh_and_keep_what_is_typed_or_selected(site, page):
    page.add_init_script("const wait = setTimeout; setTimeout = (act, ms) => wait(act, ms / 10)")
    page.goto("/hits")
    page.get_by_label("Name").fill("half a na")
    site.copy_hit(-5, camera="Side door")
    expect(page.locator("#hits .items a")).to_have_count(2)
    expect(page.locator("input:focus")).to_have_value("half a na")
    page.locator("#hits strong").last.select_text()
    site.db.execute("DELETE FROM hits WHERE camera = 'Side door'")
    site.copy_hit(-9, camera="Gate")
    expect(page.locator("#hits .items a").first).to_contain_text("Gate")
    assert (page.evaluate(SELECTED), page.locator("#hits .items a").count()) == (NAME, 2)
    page.errors.clear()  # the picture of a hit that has just gone

    page.goto("/system")
    page.locator("#health code", has_text="box-").select_text()
    with writing(site.db):
        set_meta(site.db, "outbox_given_up", 3)
    expect(page.locator("#health")).to_contain_text("3 messages")
    assert page.evaluate(SELECTED) == site.appliance.device_id


def test_a_demoted_admins_token_is_listed_as_a_reviewers_and_a_printed_report_names_nobody(site, page):
    users.set_role(site.db, users.named(site.db, "guard"), "admin", "test")
    tokens.add(site.db, promoted := users.named(site.db, "guard"), "till", "admin")
    users.set_role(site.db, promoted, "reviewer", "test")
    page.goto("/system/tokens")
    expect(page.locator("#tokens small")).to_contain_text("Reviewer · guard")

    page.goto("/hits")
    follow(page, "Report")
    expect(page.locator("#banner")).to_contain_text(NAME)
    page.emulate_media(media="print")
    printed = page.locator("body").inner_text()
    assert all(words in printed for words in ("By camera", "lower bound", site.appliance.device_id))
    assert not any(words in printed for words in (NAME, "Export CSV", "Last month"))


def test_system_says_connected_under_no_fault_that_says_otherwise(open_site, db, broker):
    earlier = {"id": "1", "kind": "broker", "subject": "broker", "text": "Alerts cannot reach the broker.", "since": 0}
    with writing(db):
        set_meta(db, "faults", json.dumps([earlier]))
    site = open_site(mqtt=broker.url)
    guard = site.visitor("guard")
    wait_until(lambda: site.appliance.faults.active and not site.appliance.mqtt.problem)
    shown = guard.read("/system")
    assert [words in shown for words in (earlier["text"], "Recovering", "Connected")] == [True, True, False]
