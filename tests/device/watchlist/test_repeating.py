"""A repeated import undoes no edit and no erasure, and its report lasts."""

import time
from datetime import date

import pytest

from device.backup.making import back_up
from device.backup.restoring import restore
from device.base.folder import DataFolder
from device.base.settings import Settings
from device.store import erasure, import_reports, lists, people, photos, retention
from device.store.ages import DAY
from device.store.migrations import m20_imports
from device.watchlist.exporting import export_watchlist
from tests.device.watchlist.pictures import upload, write
from tests.support.database import open_database
from tests.support.records import all_bytes

HEADER = "name,photo,external_id,list,reason,expires\n"
ADA, BOB = "Ada Lovelace,1.jpg,007,barred,theft,2099-01-31\n", "Bob Stays,2.jpg,,,,\n"


@pytest.fixture
def table(tmp_path):
    write(tmp_path, {"1.jpg": (1, 1), "2.jpg": (2, 1), "3.jpg": (1, 3)})
    return lambda *rows: write(tmp_path, {"p.csv": HEADER + "".join(rows)}) / "p.csv"


def said(outcome):
    return [(line.kind, line.name, line.text) for line in outcome.lines]


def previewed_and_done(watchlist, path, **options):
    preview, outcome = watchlist.run(path, dry_run=True, **options), watchlist.run(path, **options)
    assert (said(preview), preview.counts) == (said(outcome), outcome.counts)
    return said(outcome)


def test_only_what_the_table_changes_replaces_an_edit(watchlist, db, table):
    first = previewed_and_done(watchlist, table(ADA, "Ada Lovelace,3.jpg,007,,,\n"))
    assert first[0][2] == "list barred (alerts); external id “007”; expires 2099-01-31; 1 photo added"
    ada = people.find(db, "Ada Lovelace").id
    lists.edit(db, "barred", "tester", name="banned")
    lists.add(db, "staff", False, "tester")
    edited = people.edit(db, ada, "tester", name="Ada King", list="staff", reason="", external_id="008")
    assert [line[:2] for line in previewed_and_done(watchlist, table(ADA))] == [("kept", "Ada King")]
    assert (list(people.everyone(db)), db["lists"].count) == ([edited], 3)

    changed, _ = previewed_and_done(watchlist, table("Ada Lovelace,1.jpg,007,banned,fraud,never\n"))
    assert changed[2] == "list staff (only logs) → banned (alerts); reason blank → “fraud”; expires 2099-01-31 → never"
    now = people.get(db, ada)
    assert (now.name, now.list, now.reason, now.expires) == ("Ada King", "banned", "fraud", None)


def test_edits_to_those_from_before_the_upgrade_are_kept(watchlist, db, table):
    watchlist.run(table(ADA))
    ada = people.edit(db, people.find(db, "Ada Lovelace").id, "tester", name="Ada King").id
    db.execute("DELETE FROM stated")
    for trigger in m20_imports._TRIGGERS:
        db.execute(f"DROP TRIGGER {trigger.split()[0]}")
    with db.conn:
        m20_imports.fill(db)
    edited = people.edit(db, ada, "tester", list=lists.FIRST, reason="mistaken", expires=date(2098, 1, 1))
    watchlist.run(table(ADA))
    assert people.get(db, ada) == edited


def test_a_surname_column_that_was_once_ignored_makes_no_double(watchlist, tmp_path):
    watchlist.add("Ada", (1, 1))
    watchlist.run(write(tmp_path / "in", {"p.csv": "name,surname,photo\nAda,King,1.jpg", "1.jpg": (1, 1)}))
    assert watchlist.counts() == [("Ada", 1)]


def test_a_removed_photo_stays_out(watchlist, db, table):
    ada = watchlist.load(table(ADA)).person_id
    watchlist.add_photos(ada, upload(1, 3))
    photos.remove(db, photos.of(db, ada)[0].id, "tester")
    assert previewed_and_done(watchlist, table(ADA)) == [("kept", "Ada Lovelace", "the photo stays removed")]
    assert watchlist.counts() == [("Ada Lovelace", 1)]


def test_an_erased_person_comes_back_only_when_asked_for(watchlist, db, folder, table):
    first = watchlist.run(table(ADA, BOB, "Ada_Lovelace,gone.jpg,,,,\n"))
    backup = back_up(db, folder)
    erasure.erase(db, folder, first.report.person_id, "tester")
    assert {line.name for line in import_reports.lines(db, first.id)} == {"Bob Stays"}
    restore(folder, backup, lambda _: None)

    path = table("Ada Lovelace,3.jpg,007,,,\n", ADA, BOB)
    assert [line[:2] for line in previewed_and_done(watchlist, path)] == [("erased", "Ada Lovelace")] * 2
    assert (watchlist.counts(), b"ovelace" in all_bytes(folder)) == ([("Bob Stays", 1)], False)
    assert "erased" in import_reports.everything(db)[0].notes[0]
    watchlist.run(path, enrol_erased=True)
    assert (watchlist.load(path).refusals, watchlist.counts()) == ([], [("Ada Lovelace", 2), ("Bob Stays", 1)])


def test_an_erased_person_stays_out_under_another_name(watchlist, db, folder, table):
    erasure.erase(db, folder, watchlist.load(table(ADA)).person_id, "tester")
    path = table("Ada King,1.jpg,,new list,,\n")
    assert [line[:2] for line in previewed_and_done(watchlist, path)] == [("erased", "Ada King")]
    assert (watchlist.counts(), b"Ada King" in all_bytes(folder), db["lists"].count) == ([], False, 2)
    assert watchlist.load(path, enrol_erased=True).new_people == 1


def test_a_preview_tells_the_renamed_first_list_from_one_that_takes_its_name(watchlist, db, table, tmp_path):
    watchlist.add("Cy", (3, 1))
    export_watchlist(db, tmp_path / "before.zip", "tester")
    lists.edit(db, lists.FIRST, "tester", name="Barred")
    previewed_and_done(watchlist, table("Ada,1.jpg,,Watchlist,,\n", BOB))
    lists.edit(db, "Watchlist", "tester", alerts=False)
    assert previewed_and_done(watchlist, tmp_path / "before.zip") == []

    export_watchlist(db, tmp_path / "after.zip", "tester")
    with open_database(folder := DataFolder(tmp_path / "other")) as other:
        previewed_and_done(watchlist.on(other, folder), tmp_path / "after.zip")
        assert [one.list for one in people.everyone(other)] == ["Watchlist", "Barred", "Barred"]


def test_a_report_says_that_it_was_cut_short_and_ages_out(watchlist, db, table):
    def stop_after_one(done, _):
        if done:
            assert import_reports.everything(db)[0].state == "running"
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        watchlist.run(table(ADA, BOB), progress=stop_after_one)
    watchlist.run(table(ADA, BOB))
    second, first = import_reports.everything(db)
    assert (second.state, second.notes, first.state) == ("finished", [], "cut short")
    _, note, ada, _ = import_reports.as_csv(db, first, "tester")
    assert ("after 1 of 2 photos" in note, ada.startswith('"new","Ada Lovelace"')) == (True, True)
    for days, left in ((29, 2), (31, 0)):
        retention.sweep(db, Settings(), time.time() + days * DAY)
        assert db["imports"].count == left
    assert db["import_lines"].count == 0
