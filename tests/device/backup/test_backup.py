import os
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from device.backup import own_backups, own_files
from device.backup.making import back_up
from device.backup.restoring import restore
from device.base.folder import DataFolder
from device.base.lock import only_daemon
from device.fleet import crypto, ledger, membership
from device.store import erasure, people, photos, tokens, users
from device.store.database import check_pages, connect_to
from device.store.migrations import migrations
from device.store.quota import RESERVE_BYTES
from models.errors import UserError
from models.files import DRAFT
from tests.device.watchlist.pictures import crop
from tests.support.database import connect, open_database
from tests.support.records import add_pass, all_bytes, in_format, pass_ids

CHANGING = {"meta", "audit", "passes", "pass_faces", "pass_features", "sqlite_sequence"}


def agree(_plan):
    pass


def names(folder):
    with open_database(folder) as db:
        check_pages(db)
        return [person.name for person in people.everyone(db)]


def rows(db):
    return {table: list(db.table(table).rows) for table in set(db.table_names()) - CHANGING}


@pytest.fixture
def blank(tmp_path):
    return DataFolder(tmp_path / "blank box")


def test_a_blank_box_gets_every_row_setting_and_key(db, folder, models, ada, blank, tmp_path):
    photos.add(db, ada, crop(models, 1), "digest")
    users.add(db, "admin", "admin", "correct horse battery", "test")
    add_pass(db, "hit", ada, hit=True)
    add_pass(db, "stranger")
    files = {"doorsight.toml": "keep_hits_days = 3", "tls/dashboard.key": "key", "profiles/own.json": "{}"}
    for name, text in (files | {"export.zip": "left out"}).items():
        (folder.path / name).parent.mkdir(exist_ok=True)
        (folder.path / name).write_text(text)
    backup, plans = back_up(db, folder, tmp_path / "a b?#%.backup"), []
    assert restore(blank, backup, plans.append) is None
    assert [(plan.people, plan.hits, plan.losses) for plan in plans] == [(1, 1, [])]
    with open_database(blank) as restored:
        assert (rows(restored), pass_ids(restored)) == (rows(db), {"hit"})
        assert restored.schema.count("TRIGGER") == db.schema.count("TRIGGER")
        assert ledger.position(restored).epoch != ledger.position(db).epoch
        assert restored.journal_mode == "wal"
    assert {name: (blank.path / name).read_text() for name in files} == files
    assert not (blank.path / "export.zip").exists()
    assert {path.stat().st_mode & 0o077 for path in [backup, *blank.path.rglob("*")]} == {0}


def test_a_backup_beside_a_busy_writer_is_of_one_moment(db, folder, ada):
    stop = threading.Event()

    def raise_hits():
        with connect(folder) as own:
            for number in iter(lambda: None if stop.is_set() else own.table("hits").count, None):
                add_pass(own, f"hit {number}", ada, hit=True)

    writer = threading.Thread(target=raise_hits)
    writer.start()
    try:
        made = [back_up(db, folder) for _ in range(own_backups.KEPT + 2)]
    finally:
        stop.set()
        writer.join()
    assert own_backups.everything(folder) == made[2:]
    for path in made[2:]:
        with connect_to(path) as copy:
            assert len({copy.table(table).count for table in ("passes", "pass_faces", "hits", "hit_pictures")}) == 1


def test_backups_never_fill_the_disk(db, folder, ada, monkeypatch):
    made, usage = [back_up(db, folder) for _ in range(3)], shutil.disk_usage(folder.path)
    size = made[0].stat().st_size
    room = RESERVE_BYTES + 3.5 * size
    monkeypatch.setattr(
        shutil, "disk_usage", lambda _: usage._replace(free=room - size * len(own_backups.everything(folder)))
    )
    made.append(back_up(db, folder))
    assert own_backups.everything(folder) == made[1:]
    room = RESERVE_BYTES + 1.5 * size
    with pytest.raises(UserError, match="Make room"):
        back_up(db, folder)
    assert own_backups.everything(folder) == made[1:]


def test_the_command_says_what_would_be_lost_and_asks(box, db, folder, ada, tmp_path):
    admin = users.add(db, "admin", "admin", "correct horse battery", "test")
    tokens.add(db, admin, "leaked", "admin")
    backup = box.run("backup", tmp_path).stdout.strip()
    assert "left as it is" in box.run("backup", backup, status=1).stderr
    people.add(db, "Bob Later", "test")
    people.edit(db, ada, "test", reason="changed")
    add_pass(db, "hit", ada, hit=True)
    tokens.revoke(db, tokens.everyone(db)[0].id, "test")
    said = box.run("restore", backup, input="n\n", status=1).stderr
    for loss in ("People: 1 (Bob Later)", "Changes to people: 1 (Ada Lovelace)", "Hits: 1", "work again: 1 (leaked)"):
        assert loss in said
    assert names(folder) == ["Ada Lovelace", "Bob Later"]
    assert "held before" in box.run("restore", backup, input="y\n").stdout
    assert [person.name for person in people.everyone(db)] == ["Ada Lovelace"], "an open connection follows"
    restore(folder, own_backups.everything(folder)[-1], agree)
    assert names(folder) == ["Ada Lovelace", "Bob Later"]


def test_no_restore_brings_an_erased_person_back(db, folder, ada, blank, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    people.add(db, "Bob Stays", "test")
    add_pass(db, "hers", ada, hit=True)
    before = back_up(db, folder, disk)
    restore(blank, before, agree)
    with open_database(blank) as other:
        back_up(other, blank)
    erasure.erase(db, folder, ada, "test")
    restore(folder, before, agree)
    back_up(db, folder, disk)
    restore(blank, before, agree)  # it learns of the erasure from the later backup on that disk
    for box in (folder, blank):
        assert names(box) == ["Bob Stays"]
        assert b"Lovelace" not in all_bytes(box)
        assert b"<hers>" not in all_bytes(box)


def copied(db, person, other):
    """As an export and an import do it, which keep the id."""
    other.table("people").insert(db.table("people").get(person))


def test_another_boxs_erasure_counts_only_within_a_fleet(db, folder, ada, blank, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    key, second, plans = crypto.new_key(), DataFolder(tmp_path / "second"), []
    with open_database(second) as other:
        copied(db, ada, other)
        erasure.erase(other, second, ada, "test")
        back_up(other, second, disk)
        restore(blank, back_up(db, folder, disk), plans.append)
        assert (names(blank), plans[0].losses, erasure.erased_ids(blank)) == (["Ada Lovelace"], [], set())
        for name, box in {"first": folder, "second": second}.items():
            identity = membership.Identity(box=name, root=crypto.signing_public(key))
            membership.save(box, membership.appoint(identity, key, None, 1))
        back_up(other, second, disk)
    restore(third := DataFolder(tmp_path / "third"), back_up(db, folder, disk), plans.append)
    assert names(third) == []
    assert "are left out: 1 (Ada Lovelace)" in plans[1].losses[0]


def test_restoring_the_wrong_boxs_backup_can_be_undone(db, folder, ada, blank, tmp_path):
    with open_database(blank) as other:
        copied(db, ada, other)
        erasure.erase(other, blank, ada, "test")
        erasure.erase(other, blank, theirs := people.add(other, "Bob Erased", "test"), "test")
        wrong = back_up(other, blank, tmp_path)
    kept = restore(folder, wrong, agree)
    assert (names(folder), erasure.erased_ids(folder)) == ([], {theirs})
    restore(folder, kept, agree)
    assert names(folder) == ["Ada Lovelace"]


@pytest.mark.parametrize("written_by", ["this version", "0.1.0"])
def test_half_an_id_in_the_list_swallows_no_other(db, folder, ada, tmp_path, written_by):
    backup = back_up(db, folder, tmp_path)
    folder.erased.write_text(ada[:4])
    erasure.erase(db, folder, ada, "test")
    assert folder.erased.read_text().split() == [ada[:4], ada]
    if written_by == "0.1.0":
        folder.erased.write_text(f"{ada[:4]}{ada}\n")
    assert erasure.erased_ids(folder) == {ada}
    db.execute("DELETE FROM erased")
    restore(folder, backup, agree)
    assert names(folder) == []


def test_linked_settings_are_backed_up_and_stay_linked(box, db, folder, blank, tmp_path):
    (real := tmp_path / "site.toml").write_text("keep_hits_days = 3")
    folder.settings.symlink_to(real)
    (folder.path / "gone.pem").symlink_to(tmp_path / "nowhere")
    done = box.run("backup")
    assert "gone.pem is not in the backup" in done.stderr
    for place in (blank, folder):
        restore(place, Path(done.stdout.strip()), agree)
    assert (blank.settings.read_text(), folder.settings.is_symlink()) == ("keep_hits_days = 3", True)


def test_a_link_lends_no_right_to_another_users_file(folder, tmp_path, monkeypatch):
    folder.make()
    (secret := tmp_path / "secret").touch(mode=0o600)
    (link := folder.path / "link.key").symlink_to(secret)
    monkeypatch.setattr(os, "getuid", lambda: secret.stat().st_uid + 1)
    assert (own_files.files(folder), own_files.links_left_out(folder)) == ({}, [link])


def test_a_backup_upgrades_nothing(box, folder):
    in_format(folder, "m08_upkeep").close()
    backup = Path(box.run("backup").stdout.strip())
    for path in (folder.database, backup):
        with connect_to(path) as db:
            assert migrations.applied(db)[-1].name == "m08_upkeep"


def test_a_box_that_was_shut_out_of_the_fleet_stays_out(db, folder, tmp_path):
    key = crypto.new_key()
    own, stolen = (membership.Identity(box=name, root=crypto.signing_public(key)) for name in ("own", "stolen"))
    alone = membership.appoint(own, key, None, 1)
    membership.save(folder, alone.with_members({"own": own.public, "stolen": stolen.public}, 2))
    backup = back_up(db, folder, tmp_path)
    membership.save(folder, alone.with_members({"own": own.public}, 3))
    plans = []
    restore(folder, backup, plans.append)
    assert list(membership.load(folder).roster.members) == ["own"]
    assert any("every box of the fleet" in loss for loss in plans[0].losses)


@pytest.mark.parametrize("fault", ["cut short", "empty", "text", "newer", "bare", "running"])
def test_a_restore_that_cannot_work_changes_nothing(db, folder, ada, tmp_path, fault):
    backup = back_up(db, folder, tmp_path)
    people.add(db, "Bob Later", "test")
    statements = {
        "newer": "INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('doorsight', 'm99_later')",
        "bare": "DROP TABLE backup_files",
    }
    with closing(sqlite3.connect(backup, isolation_level=None)) as copy:
        copy.execute(statements.get(fault, ""))
    whole = backup.read_bytes()
    backup.write_bytes({"cut short": whole[:-9000], "empty": b"", "text": b"name,photo\n" * 99}.get(fault, whole))
    cause = {"newer": "newer Doorsight", "bare": "bare database", "running": "already running"}.get(fault, "damaged")
    with only_daemon(folder if fault == "running" else DataFolder(tmp_path)), pytest.raises(UserError, match=cause):
        restore(folder, backup, agree)
    assert names(folder) == ["Ada Lovelace", "Bob Later"]
    assert not list(folder.backups.glob(f"{DRAFT}*"))


def test_a_backup_writes_nothing_outside_the_data_folder(db, folder, blank, tmp_path):
    backup = back_up(db, folder, tmp_path)
    with connect_to(backup) as copy:
        for name in ("../stray.toml", str(tmp_path / "stray.toml"), "tls/../../stray.toml"):
            copy.execute("INSERT INTO backup_files VALUES (?, x'00')", [name])
    restore(blank, backup, agree, verify=False)
    assert not list(tmp_path.rglob("stray.toml"))


def test_a_damaged_database_is_set_aside_until_someone_is_erased(blank):
    with open_database(blank) as db:
        ada = people.add(db, "Ada Lovelace", "test")
        backup = back_up(db, blank)
    blank.database.write_bytes(damaged := b"junk" + blank.database.read_bytes()[4:])
    kept = restore(blank, backup, agree)
    assert (kept / blank.database.name).read_bytes() == damaged
    assert names(blank) == ["Ada Lovelace"]
    with open_database(blank) as db:
        assert db.journal_mode == "wal"
        erasure.erase(db, blank, ada, "test")
    assert b"Lovelace" not in all_bytes(blank)
