"""The small cases check results. The large ones, under `make test-slow`, also print the fleet's figures."""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from device.fleet import ledger
from device.store.database import writing
from tests.device.alerts.parts import ROOT
from tests.device.fleet.parts import enrol
from tests.device.fleet.site import Site, syncing
from tests.support.processes import wait_until

PHOTO_BYTES = 15_000
FOLLOW = """
import pathlib, sys
from device.backup.making import back_up
from device.fleet.messages import Vitals
from device.fleet.sync import FleetSync
from device.base.folder import DataFolder
from device.base.settings import LiveSettings, Settings
from tests.support.database import connect
folder = DataFolder(pathlib.Path(sys.argv[1]))
FleetSync(folder, LiveSettings(Settings()), Vitals, back_up).run(connect(folder))
"""


@contextmanager
def fleet_process(box):
    """The fleet thread in a process of its own, to be measured and then killed."""
    with subprocess.Popen([sys.executable, "-c", FOLLOW, box.folder.path], cwd=ROOT) as process:
        try:
            yield lambda: int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024
        finally:
            process.kill()


@pytest.mark.parametrize("count", [600, pytest.param(10_000, marks=pytest.mark.slow)])
def test_a_new_follower_copies_the_watchlist_and_resumes_when_killed(tmp_path, count):
    with Site(tmp_path) as site:
        leader, door = site.leader, site.follower("door")
        with writing(leader.db):
            for number in range(count):
                enrol(leader.db, f"Person {number}", os.urandom(PHOTO_BYTES))
        began = time.monotonic()
        with fleet_process(leader) as leader_peak:
            with fleet_process(door) as peak:
                wait_until(lambda: door.db.table("people").count >= count // 10, 300)
                early = peak()
            site.broker.restart()
            part, mark = door.db.table("people").count, ledger.mark(door.db)
            with fleet_process(door) as peak:
                wait_until(lambda: ledger.position(door.db).revision == ledger.latest(leader.db), 300)
                print(f"\n{count} people in {time.monotonic() - began:.1f} s, killed at {part}.")
                print(f"Peak MB: follower {early} at a tenth and {peak()} at the end, leader {leader_peak()}.")
                assert peak() < early + 50
        assert (ledger.mark(door.db), ledger.digest(door.db)) == (mark, ledger.digest(leader.db))
        query = "SELECT id, person_id, picture FROM photos ORDER BY id"
        assert all(a == b for a, b in zip(door.db.execute(query), leader.db.execute(query), strict=True))


@pytest.mark.parametrize("count", [5, pytest.param(50, marks=pytest.mark.slow)])
def test_many_followers_converge_on_a_change(tmp_path, count):
    with Site(tmp_path) as site, ExitStack() as stack:
        doors, seconds = [site.follower(f"door-{number}") for number in range(count)], []
        for box in [site.leader, *doors]:
            stack.enter_context(syncing(box))
        for number in range(1, 7):
            enrol(site.leader.db, f"Person {number}", os.urandom(PHOTO_BYTES))
            began = time.monotonic()
            wait_until(lambda wanted=number: all(door.db.table("people").count == wanted for door in doors), 120)
            seconds.append(round(time.monotonic() - began, 2))
        assert {ledger.digest(door.db) for door in doors} == {ledger.digest(site.leader.db)}
    print(f"\nSeconds until all {count} have a change, the first while they start: {seconds}")
