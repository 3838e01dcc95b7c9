"""The audit trail's page."""

import re
import time

from playwright.sync_api import expect

from device.backup.making import back_up
from device.store import audit, erasure, lists, mentions, people, reasons, retention, users
from device.store.database import new_id
from tests.dashboard.site import NAME, PASSWORD
from tests.support.browser import follow, log_in, new_page
from tests.support.database import open_database
from tests.support.processes import free_port
from tests.support.records import DAY, all_bytes, in_format


def test_entries_are_shown_and_found_by_present_names_and_the_erased_have_none(browser, site, port, guard):
    db, hit, unknown = site.db, site.hit, new_id()
    guard.do(f"/hits/{hit.id}/review", verdict="rejected")
    users.remove(db, users.named(db, "guard"), "test")
    people.edit(db, hit.person_id, "test", name="Zoë <b>Åberg</b>")
    audit.record(db, "test", "try URL", "<i>a reason</i>")
    audit.record(db, "test", "do something new", unknown)
    with new_page(browser, f"http://127.0.0.1:{port}") as page:

        def found(words):
            page.goto(f"/system/audit?q={words}")
            return [" ".join(row.split()[2:]) for row in page.locator(".trail tr").all_inner_texts()[1:]]

        log_in(page, "admin", PASSWORD)
        assert found("A REASON") == ["test Try URL <i>a reason</i>"]
        assert found(unknown[:8]) == [f"test Do something new Record {unknown[:8]}"]
        assert "test Remove user guard Removed" in found("guard")
        rejection = "guard Removed Reject hit Hit on Zoë <b>Åberg</b>"
        assert found("aberg zoe")[:2] == ["test Edit person Zoë <b>Åberg</b>", rejection]
        follow(page, "Hit on Zoë <b>Åberg</b>")
        expect(page).to_have_url(f"/hits/{hit.id}")
        page.goto("/account")
        erasure.erase(db, site.folder, hit.person_id, "test")
        assert found("zoe") == []
        assert found("reject") == [f"guard Removed Reject hit Erased hit {hit.id[:8]}"]
        assert found(hit.person_id)[0] == f"test Erase person Erased person {hit.person_id[:8]}"


def test_each_kind_of_record_links_to_its_page(site, admin):
    site.api()
    lists.add(site.db, "Staff", False, "test")
    admin.do("/system/destinations", name="Desk", url=f"http://127.0.0.1:{free_port()}/hook")
    audit.record(site.db, "test", "search from pass", site.stranger.id)
    table = admin.read("/system/audit").partition("<table")[2].partition("</table")[0]
    links = dict(re.findall('href="([^"]+)"><(?:bdi|code)>([^<]+)', table))
    assert {"admin", "test", "Staff", "Desk", NAME, site.stranger.id[:8]} <= set(links.values())
    assert [path for path in links if "/audit" in path or admin.get(path).status_code != 200] == []


def test_a_name_in_a_searchs_reason_is_shown_and_found_until_erased_even_if_enrolled_later(site, admin):
    db = site.db
    people.add(db, "Émile Zola", "test")
    audit.record(db, "test", "search passes", reasons.without_names(db, "Did ÉMILE ZOLA meet Quillfeather?"))
    back_up(db, site.folder)
    later = people.add(db, "Quillfeather", "test")
    assert re.search("Did .*><bdi>Émile Zola</bdi></a>.* meet", admin.read("/system/audit?q=zola"), re.DOTALL)
    erasure.erase(db, site.folder, later, "test")
    assert b"Quillfeather" not in all_bytes(site.folder)


def test_a_former_name_goes_with_its_last_entry(site):
    db = site.db
    users.remove(db, users.named(db, "guard"), "test")
    for days, names in ((300, ["guard"]), (400, [])):
        retention.sweep(db, site.appliance.settings, time.time() + days * DAY)
        assert [row["name"] for row in db["former_names"].rows] == names


def test_a_user_whom_an_earlier_release_removed_is_named_by_their_reviews(folder):
    with in_format(folder, "m08_upkeep") as old:
        old.execute("PRAGMA foreign_keys = OFF")
        reviewer, other = new_id(), new_id()
        old.execute("INSERT INTO reviews VALUES ('r', 'h', ?, 'Night guard', 'rejected', '', 0, NULL)", [reviewer])
        for user_id in (reviewer, other):
            audit.record(old, "test", "remove user", user_id)
    with open_database(folder) as db:
        named = [mentions.of(db, user_id) for user_id in (reviewer, other)]
    assert [(one.table, one.name) for one in named] == [("former_names", "Night guard"), ("former_names", "")]
