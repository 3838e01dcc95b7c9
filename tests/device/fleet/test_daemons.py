"""A leader and its followers, each a whole daemon."""

import json
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from device.backup.making import back_up
from device.fleet import ledger
from device.service.appliance import Appliance
from device.store import hit_search, photos, users
from device.store.profiles import load_matcher
from tests.device.alerts.parts import check_payloads
from tests.device.fleet.parts import bytes_in, names
from tests.device.fleet.site import Site, alarm_system, syncing
from tests.support import browser
from tests.support.clips import Walker, orl, orl_path, write_clip
from tests.support.processes import Box, wait_until
from tests.support.rtsp import RtspServer

NAME, PASSWORD = "Zebedee Quillfeather", "a long password"


@pytest.mark.parametrize("count", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_enrolment_review_and_erasure_across_daemons(tmp_path, folders, models, count):
    # Someone who is at every door already, so the first hit shows when each matcher has them.
    standing = Walker(orl(1), [(0, 160, 120, 130), (40, 175, 120, 140)])
    clip = write_clip(tmp_path / "door.mp4", [standing], 40, rate=5, size=(320, 240))
    with ExitStack() as stack:
        site = stack.enter_context(Site(tmp_path))
        db, leader = site.leader.db, Box(site.leader.folder.path, folders)
        users.add(db, "chief", "admin", PASSWORD, "test")
        alarm, camera = stack.enter_context(alarm_system(site)), stack.enter_context(RtspServer(clip))
        head = stack.enter_context(leader.daemon())
        doors, daemons = [site.box(f"door-{number}") for number in range(count)], []
        for door in doors:
            daemons.append(stack.enter_context(Box(door.folder.path, folders).daemon("--camera", camera.url)))
            door.join(site.leader.invite(door.folder.path.name))  # while it runs
        ready = "vitals LIKE '%\"cameras_online\":1%' AND revision > 0"
        wait_until(lambda: db.table("boxes").count_where(ready) == count, 90, "every camera")

        leader.run("people", "add", NAME, orl_path(1))
        hits = alarm.wait_for("hit", count, seconds=90)
        (person, enrolled), hit = db.execute("SELECT id, created FROM people").fetchone(), hits[0]
        print(
            "\nSeconds to each hit:",
            [round(row["time"] - enrolled, 2) for door in doors for row in door.db["hits"].rows],
        )
        assert hit["data"]["url"] == f"{head.url}/hits/{hit['id']}"
        wait_until(lambda: db.table("hits").count == count)
        traces = [NAME.encode(), photos.picture(db, photos.of(db, person)[0].id)[-400:-100]]
        traces += [hit_search.picture(db, one["id"], "face")[-400:-100] for one in hits]
        traces += [door.db.execute("SELECT vectors FROM features").fetchone()[0][:64] for door in doors]

        chromium = stack.enter_context(browser.chromium())
        with browser.new_page(chromium, head.url) as page:
            browser.log_in(page, "chief", PASSWORD)
            page.goto(hit["data"]["url"])
            page.get_by_role("button", name="Confirm").first.click()
            assert alarm.wait_for("review")[0]["data"]["hit_id"] == hit["id"]
            wait_until(lambda: any(door.db.table("hits").count_where("verdict = 'confirmed'") for door in doors))
            site.follower("away")
            leader.run("people", "remove", person, "--yes")
            wait_until(lambda: all(door.db.table("erased").count for door in doors))
            wait_until(
                lambda: not any(one in bytes_in(box.folder.path) for box in [site.leader, *doors] for one in traces)
            )
            wait_until(lambda: page.goto("/fleet") and page.get_by_text("Up to date").count() == count)
            expect(page.get_by_text("1 of 1 online")).to_have_count(count)
            leader.run("people", "add", "Walker", orl_path(7))
            wait_until(lambda: doors[0].db.table("features").count)
            with browser.new_page(chromium, daemons[0].url) as at_door:
                browser.log_in(at_door, "chief", PASSWORD)
                camera_id = json.loads(alarm.on("door-0/health")[-1].payload)["cameras"][0]["id"]
                at_door.goto(f"/cameras/{camera_id}")
                at_door.get_by_label("Who is walking").fill("Walker")
                at_door.get_by_role("button", name="Start a walk test").click()
                expect(page.locator("#banner")).to_contain_text("Box door-0: A walk test is on", timeout=30_000)
            page.reload()
            expect(page.locator("h2", has_text="door-0").locator(".bad")).to_have_text("1 fault")
            expect(page.locator("h2", has_text="door-0").locator(".good")).to_have_count(0)
        head.kill()
        with browser.new_page(chromium, daemons[0].url) as page:
            browser.log_in(page, "chief", PASSWORD)
            page.goto("/fleet")
            expect(page.get_by_role("link", name=head.url)).to_be_visible()
    check_payloads(alarm)
    assert not [one.topic for one in alarm.messages if one.topic.startswith("doorsight-fleet")]


def test_newer_people_stay_in_the_live_matcher_and_an_admin_decides_on_the_fleet_page(site, folders, models):
    leader, door, command = site.leader, site.follower("door"), Box(site.leader.folder.path, folders)
    users.add(leader.db, "chief", "admin", PASSWORD, "test")
    backup = back_up(leader.db, leader.folder)
    command.run("people", "add", NAME, orl_path(1))
    command.run("people", "add", "<b>Mistake</b>", orl_path(2))
    matcher = load_matcher(door.db, door.folder, models.embedder, 1)
    with Appliance(door.folder, door.settings, models, matcher):
        with syncing(leader):
            wait_until(lambda: len(matcher.gallery) == 2)
        command.run("restore", backup, "--yes")
        with command.daemon() as head, browser.chromium() as chromium, browser.new_page(chromium, head.url) as page:
            browser.log_in(page, "chief", PASSWORD)
            wait_until(lambda: leader.db["offers"].count == 2)
            assert (len(matcher.gallery), names(leader)) == (2, [])
            page.goto("/fleet")
            page.once("dialog", lambda dialog: dialog.accept())
            page.get_by_role("button", name="Erase <b>Mistake</b>").click()
            expect(page.get_by_text("Erased.")).to_be_visible()
            page.get_by_role("button", name="Accept all").click()
            wait_until(lambda: names(leader) == names(door) == [NAME] and len(matcher.gallery) == 1)


def test_someone_who_is_dropped_on_joining_leaves_the_live_matcher(fleet, folders, models):
    door, backup = fleet.followers[0], fleet.leader.back_up()
    Box(fleet.leader.folder.path, folders).run("people", "add", NAME, orl_path(1))
    fleet.settle()
    fleet.leader.restore(backup)
    ledger.follow(door.db, fleet.leader.settings.dashboard_url, replacing=True)
    matcher = load_matcher(door.db, door.folder, models.embedder, 1)
    with Appliance(door.folder, door.settings, models, matcher):
        wait_until(lambda: len(matcher.gallery) == 1)
        fleet.settle()
        wait_until(lambda: len(matcher.gallery) == 0)
    assert door.db.table("erased").count == 0
