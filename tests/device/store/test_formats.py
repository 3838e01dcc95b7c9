"""A sample of each released format must open whole in every later version. A backup has one more table."""

import lzma
import re

import pytest

from device.backup.backup_file import FILES
from device.backup.restoring import restore
from device.base.settings_file import SettingsFile
from device.recognition.outcomes import Hit
from device.recognition.pipeline import Pipeline
from device.recognition.scan import scan
from device.store import cameras, hit_search, outbox, passes, people, reviews, users
from device.store.database import check_pages
from device.store.profiles import load_matcher
from device.watchlist.live_gallery import filled
from evaluation.self_test import walk
from tests.device.alerts.parts import ROOT
from tests.device.store.make_format import FORMATS, NAMES, PASSWORD
from tests.support.database import connect, open_database

RELEASED = {"0.1.0": "m08_upkeep"}

each_sample = pytest.mark.parametrize("sample", sorted(FORMATS.glob("*.xz")), ids=lambda path: path.name)


def test_each_release_and_nothing_else_has_a_sample():
    releases = re.findall(r"(?m)^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text())
    assert set(releases) == RELEASED.keys(), "Add the release to RELEASED, with its last migration."
    samples = {path.name for path in FORMATS.iterdir()}
    assert samples == {f"{step}.backup.xz" for step in RELEASED.values()}, "See make_format.py."


@each_sample
def test_a_database_keeps_every_value(sample, folder):
    folder.make()
    folder.database.write_bytes(lzma.decompress(sample.read_bytes()))
    with connect(folder) as db:
        db.table(FILES).drop()
        before = {table.name: list(table.rows) for table in db.tables}
    with open_database(folder) as db:
        check_pages(db)
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        for table, rows in before.items():
            after = list(db.table(table).rows)
            assert all(any(row.items() <= new.items() for new in after) for row in rows), table


@each_sample
def test_a_backup_restores_and_works(sample, folder, models, tmp_path):
    (backup := tmp_path / "sample.backup").write_bytes(lzma.decompress(sample.read_bytes()))
    restore(folder, backup, lambda _: None)
    assert SettingsFile(folder.settings).load().keep_hits_days == 20
    with open_database(folder) as db:
        assert {person.name for person in people.everyone(db)} == set(NAMES)
        assert users.password_matches(users.named(db, "admin"), PASSWORD)
        assert cameras.find(db, "Door").zone
        assert [outbox.get(db, number).topic for number in outbox.numbers(db, 0, 9)] == ["hit", "review"]
        found = hit_search.find(db, hit_search.HitFilter(), 9)
        assert sorted(reviews.of(db, hit.id)[0].verdict for hit in found) == ["confirmed", "rejected"]
        assert all(passes.faces(db, hit.id) and hit_search.picture(db, hit.id, "scene") for hit in found)
        matcher = filled(db, load_matcher(db, folder, models.embedder, 1), models.embedder)
        (hit,) = [one for one in scan(Pipeline(models, matcher), walk(0)) if isinstance(one, Hit)]
        assert people.get(db, hit.match.person).name == NAMES[0]
