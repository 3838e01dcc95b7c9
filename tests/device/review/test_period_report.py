"""Reports, on small tables worked out by hand."""

import csv
import io
import time
from dataclasses import replace
from datetime import datetime

import pytest

from device.base.periods import parse_period
from device.base.settings import Settings
from device.recognition.outcomes import Pass
from device.review import verdicts
from device.review.figures import Figures
from device.review.period_report import period_report
from device.store import cameras, counts, erasure, hits, lists, people, retention, reviews, shortening
from device.store.database import new_id, writing
from tests.support.database import open_database
from tests.support.processes import wait_until
from tests.support.records import DAY, add_pass, in_format


def at(text):
    return datetime.fromisoformat(text).timestamp()


def add_passes(db, number, when, camera=("door", "Door"), rate=1):
    with writing(db):
        for _ in range(number):
            counts.add_pass(db, *camera, when, rate)


def add_hit(db, person, when, *given, camera=("door", "Door"), two_person=False):
    """Each of `given` is a verdict, by another user, and the seconds after the hit at which it came."""
    add_pass(db, hit_id := new_id(), person, age=time.time() - when)
    record = hits.HitRecord(
        hit_id, person, *camera, people.get(db, person).list, True, when, 0.7, 0.5, False, None, None
    )
    hits.add(db, record, b"", b"")
    for verdict, seconds in given:
        reviews.add(db, reviews.Review(new_id(), hit_id, new_id(), "guard", verdict, "", when + seconds), two_person)
    return hit_id


def report(db, since=None, until=None):
    return period_report(db, parse_period(since, until))


def test_counts_stay_the_same_however_their_hits_go(db, folder, ada):
    when, bob = time.time() - 2 * DAY, people.add(db, "Bob", "test")
    add_passes(db, 500, when)
    changed = add_hit(db, ada, when, ("confirmed", 10), ("rejected", 9000))
    add_hit(db, ada, when, ("confirmed", 5), ("confirmed", 60), two_person=True)
    add_hit(db, ada, when, ("confirmed", 5), two_person=True)
    add_hit(db, bob, when, ("rejected", 600))
    before = report(db)
    assert before.total == Figures(500, 4, 1, 2, 1, 60, 4, True, 1)
    assert "lower bound" in before.notes[0]
    verdicts.erase(db, changed, "test")
    erasure.erase(db, folder, bob, "test")
    assert report(db) == before
    retention.sweep(db, Settings(keep_hits_days=1), time.time())
    assert (db.table("hits").count, report(db)) == (0, before)
    kept = str(list(db.table("past_hits").rows))
    assert not any(one in kept for one in (ada, bob, changed, "Ada", "Bob", str(when)))
    assert shortening.loss(db, Settings(), Settings(keep_audit_days=1)) == "5 counts for reports"
    retention.sweep(db, Settings(keep_audit_days=1), time.time())
    assert report(db).total == Figures(*[None] * 7, False, None)


@pytest.mark.parametrize(("zone", "day"), [("Asia/Kathmandu", "2026-03-08"), ("America/New_York", "2026-11-01")])
def test_days_are_the_sites(db, ada, site_zone, zone, day):
    site_zone(zone)
    first, last = at(f"{day} 00:00:00"), at(f"{day} 23:59:59")
    for number, when in enumerate((first - 1, first, last, last + 1)):
        add_passes(db, 2**number, when)
        verdicts.erase(db, add_hit(db, ada, when), "test")
    assert [(name, row.passes, row.hits) for name, row in report(db, day, day).tables["day"]] == [(day, 6, 2)]
    assert [row.passes for _, row in report(db, "2026-01-01").tables["day"]] == [1, 6, 8]
    assert report(db, f"{day}T23:50", f"{day}T23:51").total.passes == 4


def test_cameras_and_lists_go_by_their_present_names(db, folder, ada, doorway):
    now, staff = time.time(), lists.add(db, "staff", False, "test")
    bob = people.add(db, "Bob", "test", people.Details(list=staff))
    front, side = ((cameras.add(db, name, str(doorway), "test").id, name) for name in ("Front", "Side"))
    for camera, person in ((front, ada), (side, bob)):
        add_passes(db, 100, now, camera)
        add_hit(db, person, now, ("rejected", 1), camera=camera)
    cameras.remove(db, "Side", "test")
    cameras.edit(db, "Front", "test", name="Side")
    erasure.erase(db, folder, bob, "test")
    lists.remove(db, staff, "test")
    lists.edit(db, lists.FIRST, "test", name="staff")
    add_hit(db, ada, now, ("rejected", 1), camera=(front[0], "Side"))
    tables = report(db).tables
    assert [(name, row.rejected_per_1000) for name, row in tables["camera"]] == [("Side", 20), ("Side (removed)", 10)]
    assert [(name, row.rejected_per_1000) for name, row in tables["list"]] == [("staff", 10), ("staff (former)", 5)]


def test_other_boxes_hits_count_but_not_against_this_boxs_passes(db, ada):
    add_passes(db, 100, now := time.time())
    add_hit(db, ada, now, ("rejected", 1), camera=("gate:door", "gate: Door"))
    made = report(db)
    assert (made.total.rejected, made.total.rejected_per_1000) == (1, 0)
    assert made.tables["camera"][1] == ("gate: Door", Figures(None, 1, 0, 1, 0, 1, None, False, None))
    assert "Other boxes" in made.notes[0]


def test_an_upgrade_shows_what_can_be_known_and_no_more(folder):
    now = time.time()
    with in_format(folder, "m08_upkeep") as old:
        person = {"id": "ada", "name": "Ada", "list_id": "watchlist", "created": 0, "revision": 0}
        old.table("people").insert(person)
        for days in (90, 60, 5):
            old.execute("INSERT INTO activity VALUES (?, 'door', 100)", [(now - days * DAY) // 3600])
        for days, held in ((90, True), (5, False)):
            when = (now - days * DAY) // 3600 * 3600
            add_pass(old, hit_id := new_id(), "ada")
            hit = hits.HitRecord(hit_id, "ada", "door", "Door", "watchlist", True, when, 0.7, 0.5, False, None, None)
            old.table("hits").insert(vars(hit) | {"last_seen": when, "held": held})
            reviews.add(old, reviews.Review(new_id(), hit_id, "", "guard", "rejected", "", when + 30), False)
    with open_database(folder) as db:
        made = report(db, "2020-01-01")
    assert [row for _, row in made.tables["day"]] == [
        Figures(100, 1, 0, 1, 0, 30, None, False, None),
        Figures(100, *[None] * 6, False, None),
        Figures(100, 1, 0, 1, 0, 30, 10, False, None),
    ]
    assert (made.total.rejected_per_1000, len(made.notes)) == (10, 2)


def test_the_daemon_counts_unwritten_passes_at_the_rate_then_set_and_no_walk_test(open_site):
    site = open_site(file=True, keep_unmatched_minutes=0)
    box, now = site.appliance, time.monotonic()
    stranger = Pass("stranger", "=side", now, now, None, None, None, None, 0, 80, 0, ())
    site.folder.settings.write_text("false_alerts_per_1000 = 4")
    wait_until(lambda: box.settings.false_alerts_per_1000 == 4)
    for one in (replace(stranger, walk_test=True), stranger):
        box.recorder.report(one)
    wait_until(lambda: report(site.db).total.passes > 2)
    assert not site.db.table("passes").count_where("id = 'stranger'")
    guard = site.visitor("guard")
    assert "changed, between 1 and 4 in 1,000" in guard.read("/report")
    rows = list(csv.DictReader(io.StringIO(guard.get("/report/export").data.decode("utf-8-sig"))))
    assert [rows[0][key] for key in ("by", "passes", "hits", "set_per_1000")] == ["total", "3", "1", "2.0"]
    assert "'=side" in [row["name"] for row in rows]
    assert "Nothing was counted" in guard.read("/report?until=1971-01-01")
