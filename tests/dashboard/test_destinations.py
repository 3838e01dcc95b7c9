import re

from playwright.sync_api import expect
from standardwebhooks import Webhook

from device.store import destinations, lists, tokens, users
from tests.dashboard.site import PASSWORD
from tests.support.browser import follow, new_page, press
from tests.support.processes import wait_until
from tests.support.receivers import Receiver

PAGE = "/system/destinations"


def test_from_an_empty_folder_a_browser_alone_gets_to_a_first_message(box, browser):
    with Receiver() as receiver, box.daemon() as daemon, new_page(browser, daemon.url) as page:
        page.goto("/")
        page.get_by_label("Set-up code").fill(re.search(r"set-up code (\S+)", daemon.log.read_text())[1])
        page.get_by_label("Your name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_label("Repeat it").fill(PASSWORD)
        page.keyboard.press("Enter")
        follow(page, "System")
        follow(page, "Destinations")
        expect(page.get_by_text("which no phone can open")).to_be_visible()
        page.get_by_label("Name", exact=True).fill("Guard")
        page.get_by_label("URL").fill(f"ntfy://{receiver.place}/hunter2")
        press(page, "Add destination")
        press(page, "Test")
        expect(page.get_by_text("It took the test message.")).to_be_visible()
        assert "hunter2" not in page.content() + daemon.log.read_text()
    (sent,) = receiver.wait_for()
    assert (sent["topic"], sent["title"]) == ("hunter2", "Doorsight test")


def test_a_webhook_shows_its_secret_once_and_is_edited_without_its_url(open_site):
    site = open_site(public_url="https://doors.example.org")
    admin, old = site.visitor("admin"), lists.add(site.db, "Old", True, "test")
    token = tokens.add(site.db, users.add(site.db, "monitor", "reviewer", PASSWORD, "test"), "metrics", "reviewer")

    def metrics():
        return site.app.test_client().get("/metrics", headers={"Authorization": f"Bearer {token}"}).text

    with Receiver(404) as receiver:
        added = admin.do(PAGE, name="<i>Panel", url=f"http://u:hunter2@{receiver.place}/hunter2").json["result"]
        made = destinations.find(site.db, "<i>Panel")
        admin.do(f"{PAGE}/{made.id}", name="<i>Panel", url="", some_lists="on", lists=[old], faults="on")
        lists.remove(site.db, old, "test")
        tested = admin.do(f"{PAGE}/{made.id}/test").json["result"]
    pages = tested + admin.read(PAGE) + admin.read(f"{PAGE}/{made.id}") + admin.read("/system/audit")
    pages += str(site.appliance.health(site.db))
    wait_until(lambda: f'destination_failing{{destination="{made.id}",name="<i>Panel"}} 1' in metrics())
    assert made.secret in added
    assert Webhook(made.secret).verify(receiver.posts[0].body, receiver.posts[0].headers)
    assert "The test failed: it answered 404" in tested
    assert "None, so it gets no hits" in tested
    assert [word for word in ("hunter2", made.secret, "<i>Panel<", "no phone can open") if word in pages] == []
    assert destinations.find(site.db, made.id).choices == destinations.Choices([old], faults=True)
    assert destinations.find(site.db, made.id).secret not in admin.do(f"{PAGE}/{made.id}/secret").json["result"]
    admin.do(f"{PAGE}/{made.id}/remove")
    assert [action.split()[0] for action in site.actions() if "destination" in action] == [
        *("add", "edit", "test", "renew", "remove")
    ]
