"""Erasing a person also takes their face from where it is not filed under their name, and nobody else's."""

import pytest

from device.backup.making import back_up
from device.backup.restoring import restore
from device.base.folder import DataFolder
from device.recognition.templates.photo_feature import feature_of
from device.store import erasure, exclusions, features, pass_features, passes, people, photos
from device.store.profiles import profile_path
from tests.device.fleet.parts import SimulatedFleet, enrol
from tests.device.watchlist.pictures import crop
from tests.support.database import open_database
from tests.support.records import add_pass, all_bytes, pass_ids

STRANGERS = {"stranger 2", "stranger 3", "stranger 4"}


@pytest.fixture(scope="module")
def faces(models):
    photos = {"enrolled": (1, 1), "missed": (1, 3)} | {name: (int(name[-1]), 1) for name in STRANGERS}
    return {name: feature_of(models.embedder, [crop(models, *photo)]) for name, photo in photos.items()}


def add_passers(db, models, faces, person):
    """The person is the nearest to each, as on a short watchlist."""
    features.put(db, models.embedder.fingerprint, person, faces["enrolled"])
    for name in ("missed", *STRANGERS):
        add_pass(db, name)
        db.execute("UPDATE passes SET nearest_id = ?, score = 0.2 WHERE id = ?", [person, name])
        pass_features.put(db, name, models.embedder.fingerprint, faces[name])


@pytest.mark.parametrize("route", ["command", "list of the erased"])
def test_unmatched_passes_of_their_face_go_and_strangers_stay(db, folder, box, models, faces, ada, route):
    add_passers(db, models, faces, ada)
    db.execute("UPDATE passes SET nearest_id = NULL WHERE id = 'missed'")  # as before they were enrolled
    if route == "command":
        box.run("people", "remove", ada, "--yes")
    else:
        folder.erased.write_text(f"{ada}\n")
        erasure.reapply(db, folder)
    assert set(db.execute("SELECT id, nearest_id, score FROM passes")) == {(name, None, None) for name in STRANGERS}
    assert b"<missed>" not in all_bytes(folder)


def test_a_follower_takes_them_from_its_own_passes(tmp_path, models, faces):
    with SimulatedFleet(tmp_path, followers=1) as fleet:
        person, (leader, door) = enrol(fleet.leader.db, "Ada"), fleet.boxes
        fleet.settle()
        add_passers(door.db, models, faces, person)
        erasure.erase(leader.db, leader.folder, person, "test")
        fleet.settle()
        assert pass_ids(door.db) == STRANGERS


def test_passes_that_cannot_be_compared_go_if_the_person_was_their_nearest(db, folder, models, faces, ada):
    add_passers(db, models, faces, ada)
    add_pass(db, "near nobody")
    folder.profiles.mkdir()
    profile_path(folder, models.embedder).write_text("damaged")
    erasure.erase(db, folder, ada, "test")
    assert pass_ids(db) == {"near nobody"}


def test_the_pass_that_they_were_enrolled_from_goes_with_them(site, admin):
    stranger = site.stranger.id
    face = passes.pooled(site.db, stranger)[0].picture[-200:-100]
    admin.do(f"/passes/{stranger}/enrol", name="Newcomer")
    site.db.execute("DELETE FROM pass_features")  # so it is found by the photos alone
    admin.do(f"/people/{people.find(site.db, 'Newcomer').id}/erase")
    assert pass_ids(site.db) == {site.hit.id}
    assert face not in all_bytes(site.folder)


@pytest.mark.parametrize("kept_as", [None, "held", "confirmed"])
def test_so_does_someone_elses_hit_unless_it_is_held_or_confirmed(site, admin, tmp_path, kept_as):
    db, hit, api = site.db, site.hit, site.api()
    if kept_as == "held":
        admin.do(f"/hits/{hit.id}/hold", held="")
    verdict = {"verdict": "confirmed"} if kept_as == "confirmed" else {"verdict": "rejected", "exclude_days": 90}
    admin.do(f"/hits/{hit.id}/review", **verdict)
    admin.do(f"/passes/{hit.id}/enrol", name="Look-alike")
    backup = back_up(db, site.folder, tmp_path / "before.backup")
    person = people.find(db, "Look-alike").id
    assert api.delete(f"/api/v1/people/{person}").status_code == 204

    (blank := DataFolder(tmp_path / "blank")).make()
    blank.erased.write_text(f"{person}\n")
    restore(blank, backup, lambda _: None)
    with open_database(blank) as restored:
        for one in (db, restored):
            assert (hit.id in pass_ids(one), exclusions.of(one, hit.person_id)) == (bool(kept_as), [])
            assert photos.of(one, hit.person_id)


def test_finding_those_passes_reads_through_no_table_of_pictures(db, folder, ada):
    statements = []
    db.conn.set_trace_callback(statements.append)
    erasure.erase(db, folder, ada, "test")
    [query] = [one for one in statements if "JOIN pass_faces" in one]
    plan = db.execute(f"EXPLAIN QUERY PLAN {query}", [ada] * query.count("?")).fetchall()
    assert not [step for *_, step in plan if step.startswith("SCAN")]
