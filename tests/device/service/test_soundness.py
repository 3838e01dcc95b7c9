"""A database with a bad page."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import date
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner

from dashboard.app import create_app
from device.alerts import publisher
from device.alerts.notify import managing
from device.backup import own_backups
from device.backup.making import back_up
from device.backup.restoring import restore
from device.base.folder import DataFolder
from device.base.settings import LiveSettings, Settings
from device.service import failed_start, faults
from device.service.appliance import Appliance
from device.service.soundness import Soundness
from device.service.sweeper import Sweeper
from device.store import cameras, features, people, salvage, tokens, users
from device.store.database import PAGE_BYTES, Damaged, check_pages, connect_checked, writing
from device.store.profiles import load_matcher
from device.watchlist import enrol
from doorsight.cli import doorsight
from doorsight.context import Context
from doorsight.daemon import running
from tests.dashboard.site import PASSWORD
from tests.device.alerts.parts import a_hit, check_payloads, ids
from tests.support.clips import approach, orl, orl_path, write_clip
from tests.support.damage import spoil, tear
from tests.support.database import connect, open_database
from tests.support.processes import wait_until
from tests.support.receivers import Receiver
from tests.support.records import DAY, add_pass, pass_ids


@pytest.fixture(scope="module")
def small(tmp_path_factory, models):
    """With a hit that is past its time and has been put on hold since the backup. Gives its person, and a token."""
    folder = DataFolder(tmp_path_factory.mktemp("small") / "data")
    with open_database(folder) as db:
        matcher = load_matcher(db, folder, models.embedder, 1)
        ada = enrol.add_person(db, models, matcher, "Ada", [orl_path(1)], "test").person_id
        token = tokens.add(db, users.add(db, "admin", "admin", PASSWORD, "test"), "test", "admin")
        cameras.add(db, "Side", "/dev/video99", "test")
        add_pass(db, "held", ada, hit=True, age=40 * DAY, size=500)
        back_up(db, folder)
        db.execute("UPDATE hits SET held = 1")
    return folder, ada, token


def is_sound(path):
    with suppress(Damaged), connect_checked(path) as db:
        check_pages(db)
        return True
    return False


def watch(folder, models, broker, alarm, ada, token):
    """Start the box, raise a hit if it can, and wait until that and the fault are out."""

    def is_out(topic, event_id):
        return wait_until(lambda: event_id in ids(alarm.events(topic)), what=topic)

    matcher = Soundness().carry_on(
        partial(open_database, folder), lambda db: load_matcher(db, folder, models.embedder, 1)
    )
    with Appliance(folder, Settings(mqtt=broker.url), models, matcher) as box:
        client = create_app(box).test_client()
        if not is_sound(folder.database):
            (fault,) = wait_until(lambda: [one for one in box.faults.active if one.kind == "database"])
            is_out("fault", f"{fault.id}-raised")
        if alerts := ada in matcher.gallery.people and bool(
            box.cameras.watched and box.read(partial(people.get, person_id=ada))
        ):
            box.recorder.report(hit := a_hit(ada))
            is_out("hit", hit.record.id)
        else:
            assert "hits may be missed" in box.soundness.problem()
        for path in ("/login", "/api/v1/people", "/api/v1/hits/held", "/metrics"):
            assert client.get(path, headers={"Authorization": f"Bearer {token}"}).status_code != 500
    assert not box.failed.is_set()
    return alerts


def test_each_page_in_turn(small, tmp_path, models, broker, monkeypatch, caplog):
    """No backup suffers and no traceback appears. The box says so, and alerts unless the page was its gallery's."""
    source, ada, token = small
    monkeypatch.setattr(faults, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(publisher, "FLUSH_SECONDS", 0)
    (backup,), draw, refused, silent = own_backups.everything(source), random.Random(1), set(), set()
    whole = source.database.read_bytes()
    with closing(sqlite3.connect(source.database)) as db:
        roots = dict(db.execute("SELECT rootpage, name FROM sqlite_master"))
    with broker.subscriber() as alarm:
        for page in range(1, len(whole) // PAGE_BYTES + 1):
            folder = DataFolder(shutil.copytree(source.path, tmp_path / str(page)))
            torn = whole[(page - 1) * PAGE_BYTES :][: PAGE_BYTES // 2].ljust(PAGE_BYTES, b"\0")
            spoil(folder.database, page, draw.choice([bytes(PAGE_BYTES), draw.randbytes(PAGE_BYTES), torn]))
            alarm.messages.clear()
            try:
                if not watch(folder, models, broker, alarm, ada, token):
                    silent.add(roots.get(page))
            except Damaged:
                refused.add(roots.get(page, "schema"))
            for command in ("people list", "cameras list", "backup"):
                done = CliRunner().invoke(doorsight, command, obj=Context(folder.path), catch_exceptions=False)
                assert done.exit_code == 0 or "is damaged" in done.output, page
            with connect_checked(folder.backups / backup.name) as copy:
                assert pass_ids(copy) == {"held"}, page
            assert not [record for record in caplog.records if record.exc_info], page
    assert silent <= set(salvage.WATCHING)
    assert "schema" in refused <= {"schema", "meta"}


def test_a_torn_page_releases_no_hold(small, folder):
    shutil.copytree(small[0].path, folder.path)
    tear(folder.database, "hits")
    with open_database(folder) as db:
        sweeper = Sweeper(LiveSettings(Settings()))
        sweeper.soundness.prepare(db)
        sweeper.sweep(db)
        assert pass_ids(db) == {"held"}


def test_every_screen_shows_the_fault(open_site, folder):
    spoil(folder.database, "hits_ringing")
    guard = open_site().visitor("guard")
    wait_until(lambda: "database is damaged" in guard.read("/alarms"))


def test_the_daemon_alerts_despite_a_bad_index(small, box, folder, broker, tmp_path):
    shutil.copytree(small[0].path, folder.path, dirs_exist_ok=True)
    spoil(folder.database, "audit_by_time")
    clip = write_clip(tmp_path / "door.mp4", [approach(orl(1), start=1)], 4, size=(480, 300))
    with broker.subscriber() as alarm, box.daemon("--mqtt", broker.url, "--camera", clip):
        (hit,) = alarm.wait_for("hit", seconds=60)
        fault = alarm.wait_for("fault")[0]
    check_payloads(alarm)
    assert (fault["data"]["kind"], "doorsight doctor" in fault["data"]["text"]) == ("database", True)
    with connect(folder) as db:
        assert pass_ids(db) == {"held", hit["id"]}


@pytest.mark.parametrize("page", [1, "meta"])
def test_a_daemon_that_cannot_start_says_so_once_and_clears_that_when_it_can(small, box, folder, folders, broker, page):
    shutil.copytree(small[0].path, folder.path, dirs_exist_ok=True)
    spoil(folder.database, page)

    def start():
        return running(Context(folder.path, folders.own, options={"mqtt": broker.url, "listen": "127.0.0.1:0"}), [])

    def told():
        return [one for one in alarm.events("fault") if one["data"]["kind"] == "database"]

    with broker.subscriber() as alarm:
        for _ in range(2):
            with pytest.raises(Damaged), start():
                pass
        restore(folder, own_backups.everything(folder)[0], lambda _: None)
        with start() as appliance:
            wait_until(lambda: len(told()) >= 2)
    check_payloads(alarm)
    raised, cleared = told()
    assert (raised["source"], "cannot start" in raised["data"]["text"]) == (f"/doorsight/{appliance.device_id}", True)
    assert (cleared["data"]["state"], cleared["data"]["fault_id"]) == ("cleared", raised["data"]["fault_id"])


@pytest.mark.parametrize("page", [1, "meta"])
def test_a_daemon_that_cannot_start_tells_each_destination_once_though_another_is_away(folder, page):
    with Receiver() as phone, Receiver(503) as panel:
        with open_database(folder) as db:
            managing.add(db, "Phone", f"ntfy://{phone.place}/faults", "test", faults=True)
            managing.add(db, "Guard", f"ntfy://{phone.place}/hits", "test")
            managing.add(db, "Panel", panel.url, "test", faults=True)
            back_up(db, folder)
        spoil(folder.database, page)
        for panel.answer in (503, 200, 200):
            with pytest.raises(Damaged), failed_start.telling(folder, Settings()):
                raise Damaged(folder.database, "a bad page")
    (told,), (event,) = phone.wait_for(), panel.wait_for()
    assert (told["topic"], event["data"]["text"] in told["message"]) == ("faults", True)


def test_one_bad_page_of_a_long_watchlist_costs_only_those_on_it(folder):
    with open_database(folder) as db, writing(db):
        for number in range(200):
            features.put(db, "model", people.add(db, f"Person {number}", "test"), np.full(128, number))
    spoil(folder.database, folder.database.read_bytes().index(np.full(128, 100, "<f4").tobytes()) // PAGE_BYTES + 1)
    with connect(folder) as db:
        salvage.read_around(db)
        entries, lost = features.changes(db, "model", date.min)
    assert (len(entries), len(lost)) == (199, 1)
