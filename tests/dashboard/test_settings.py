"""The Settings page, in real Chromium."""

import subprocess

import pytest
from playwright.sync_api import expect

from device.alerts.access import Account, find_access, save_account
from device.store import audit
from device.store.database import has
from tests.dashboard.site import PASSWORD
from tests.support.browser import follow, log_in, new_page, press
from tests.support.mosquitto import Mosquitto
from tests.support.processes import wait_until
from tests.support.records import DAY

SECRET = "s3cret:/@ %41"


@pytest.fixture
def site(open_site, monkeypatch):
    monkeypatch.setenv("DOORSIGHT_MQTT_PICTURES", "true")
    return open_site(file=True)


@pytest.fixture
def page(browser, port):
    with new_page(browser, f"http://127.0.0.1:{port}") as page:
        log_in(page, "admin", PASSWORD)
        follow(page, "System")
        follow(page, "Settings")
        yield page


def save(page, button="Save"):
    with page.expect_navigation():
        press(page, button)
    expect(page.get_by_text("Settings saved.")).to_be_visible()


def refused(page, button, text):
    press(page, button)
    expect(page.get_by_role("alert").filter(has_text=text)).to_be_visible()
    wait_until(lambda: page.wait_for_timeout(10) or page.errors)
    assert "400" in page.errors.pop()


def test_each_tab_saves_its_own_edits_and_shorter_retention_asks_first(site, admin, page):
    old, file = site.copy_hit(10 * DAY), site.appliance.settings_keeper.file
    expect(page.get_by_label("Send the face")).to_be_disabled()
    expect(page.get_by_text("Set by DOORSIGHT_MQTT_PICTURES")).to_be_visible()
    assert "DOORSIGHT_MQTT_PICTURES" in admin.send("/system/settings", mqtt_pictures="on").json["error"]
    admin.do("/system/settings", false_alerts_per_1000="0.5", home_assistant="on", embedder="not on the page")

    page.get_by_label("Two users").check()
    page.get_by_label("Public address").fill("door.example")
    refused(page, "Save", "should look like https://")
    page.get_by_label("Public address").fill("https://door.example")
    page.get_by_label("Hits, in days").fill("7")
    press(page, "Save")
    expect(page.get_by_text("This erases 1 hit,")).to_be_visible()
    assert file.written() == (first := {"false_alerts_per_1000": 0.5, "home_assistant": True})
    save(page, "Erase and save")
    edits = {"two_person_review": True, "public_url": "https://door.example", "keep_hits_days": 7}
    assert file.written() == first | edits
    expect(page.get_by_label("False alerts")).to_have_value("0.5")
    wait_until(lambda: not has(site.db, "hits", old))
    assert len(entries := audit.latest(site.db, 99, containing=" from ")) == 5
    assert ("shorten retention", "keep_hits_days from 30 to 7") in [(one.action, one.subject) for one in entries]

    page.get_by_label("Two users").uncheck()
    save(page)
    assert not site.appliance.settings.two_person_review


def test_a_broker_is_tested_before_it_is_saved_and_its_password_goes_nowhere_else(site, page, broker, tmp_path):
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "accounts", "door", SECRET], check=True)
    with Mosquitto(tmp_path / "closed", f"password_file {tmp_path / 'accounts'}") as closed:
        page.get_by_label("Broker's address").fill(closed.url)
        page.get_by_label("Broker's user").fill("door")
        refused(page, "Test the broker", "refused the login")
        page.get_by_label("Broker's password").fill(SECRET)
        press(page, "Test the broker")
        expect(page.get_by_text("It works")).to_be_visible()
        assert not site.folder.settings.exists()
        save(page)
        wait_until(lambda: site.appliance.publisher and not site.appliance.publisher.problem)
        press(page, "Test the broker")
        expect(page.get_by_text("It works")).to_be_visible()

        page.get_by_label("Broker's address").fill(broker.url)
        for button in ("Test the broker", "Save"):
            refused(page, button, "not sent to a new address or user")
        assert "doorsight-" not in broker.log.read_text()
        page.get_by_label("Broker's address").fill(closed.url)
        page.get_by_label("Broker's password").fill("s3cret, the next")
        save(page)
    assert "s3cret" not in page.content() + "".join(site.db.conn.iterdump())
    assert [one.subject for one in audit.latest(site.db, 9, containing="mqtt")] == [
        "the password in mqtt",
        f'mqtt from "" to "mqtt://door:***@127.0.0.1:{closed.port}"',
    ]


def test_a_box_with_an_account_of_its_own_is_told_so_and_goes_back_to_it(site, admin, broker):
    save_account(site.folder, own := Account(url=broker.url).with_login("box", SECRET))
    assert f"its own account at {broker.url}" in admin.read("/system/settings")
    admin.do("/system/settings", broker="mqtt://127.0.0.1:1")
    assert find_access(site.db, site.folder, site.appliance.settings).account.url == "mqtt://127.0.0.1:1"
    admin.do("/system/settings", broker="")
    assert find_access(site.db, site.folder, site.appliance.settings).account == own
    assert "mqtt" not in site.folder.settings.read_text()
