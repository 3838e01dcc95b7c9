"""Exports: all that is held on a person, and nothing of anyone else's."""

import io
import json
import zipfile

import pytest

from device.base.folder import DataFolder
from device.store import erasure, exclusions, features, lists, people, photos, revisions
from device.watchlist.exporting import export_person, export_watchlist
from device.watchlist.tree import INDEX
from models.errors import UserError
from tests.device.watchlist.parts import with_everything
from tests.support.database import open_database
from tests.support.records import excluded_pictures


@pytest.fixture
def ada(watchlist):
    return with_everything(watchlist)


def test_an_old_export_brings_nobody_back(watchlist, db, folder, ada, tmp_path):
    export_watchlist(db, tmp_path / "out.zip", "tester")
    erasure.erase(db, folder, ada, "tester")
    [refusal] = watchlist.load(tmp_path / "out.zip").refusals
    assert "were erased" in refusal.cause
    assert watchlist.counts() == [("Bob Stays", 1)]


def contents(db, models):
    return [(one.name, one.alerts, one.people) for one in lists.everyone(db)], [
        (
            {key: value for key, value in person.as_json().items() if key not in ("list_id", "photo_id")},
            [one.picture for one in photos.crops(db, person.id)],
            [(exclusions.picture(db, one.id), round(one.expires, -4)) for one in exclusions.of(db, person.id)],
            features.of(db, models.embedder.fingerprint, person.id).tolist(),
        )
        for person in people.everyone(db)
    ]


@pytest.mark.parametrize("name", ["out.zip", "out"])
def test_export_and_import_round_trip(watchlist, db, models, ada, tmp_path, name):
    lists.edit(db, lists.FIRST, "tester", name="barred")
    people.edit(db, watchlist.add("../李/<b>", (2, 2)).person_id, "tester", name="Bob Stays")
    export_watchlist(db, tmp_path / name, "tester")
    with pytest.raises(UserError, match="already exists"):
        export_watchlist(db, tmp_path / name, "tester")
    with open_database(other := DataFolder(tmp_path / "other")) as copy:
        assert watchlist.on(copy, other).load(tmp_path / name).refusals == []
        assert contents(copy, models) == contents(db, models)
        assert excluded_pictures(copy) == excluded_pictures(db)
        revision = revisions.current(copy)
        watchlist.on(copy, other).load(tmp_path / name)
        assert revisions.current(copy) == revision


@pytest.mark.parametrize("change", ["first release", "lost file"])
def test_an_exclusion_is_imported_with_the_views_that_the_export_has(watchlist, db, ada, tmp_path, change):
    export_watchlist(db, out := tmp_path / "out", "tester")
    index, [views] = json.loads((out / INDEX).read_text()), excluded_pictures(db)
    more = index["people"][0]["exclusions"][0].pop("views")
    if change == "first release":
        (out / INDEX).write_text(json.dumps(index))
    (out / more[-1]["file"]).unlink()
    with open_database(other := DataFolder(tmp_path / "other")) as copy:
        refused = len(watchlist.on(copy, other).load(out).refusals)
        assert (excluded_pictures(copy), refused) == (
            ([views[:1]], 0) if change == "first release" else ([views[:2]], 1)
        )


def test_one_persons_export_holds_their_hits_and_nobody_else(db, ada):
    export_person(db, ada, file := io.BytesIO(), "tester")
    with zipfile.ZipFile(file) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    held = json.loads(files["person.json"])
    assert (held["person"]["notes"], held["hits"][0]["id"], held["runner_up_in"][0]["id"]) == (
        "two\nlines",
        "hers",
        "his",
    )
    assert files["hits/hers-face.jpg"] == b"face of Ada Lovelace"
    assert photos.pictures(db, ada) <= set(files.values())
    assert set(excluded_pictures(db)[0]).isdisjoint(files.values())
    assert not any(other in b"".join(files.values()) for other in (b"Bob", people.find(db, "Bob Stays").id.encode()))
    assert list(db["audit"].rows)[-1]["action"] == "export person"


def test_a_damaged_export_names_the_person_and_no_id(watchlist, db, tmp_path):
    watchlist.add("Ada", (1, 1))
    export_watchlist(db, tmp_path / "out", "tester")
    next((tmp_path / "out").rglob("*.jpg")).unlink()
    with open_database(folder := DataFolder(tmp_path / "other")) as other:
        refusals = watchlist.on(other, folder).load(tmp_path / "out").refusals
    assert list(map(str, refusals)) == ["Ada, photo 1: the export lacks this file"]
