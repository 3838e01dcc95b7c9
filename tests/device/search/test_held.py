import io
import shutil
import time
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from device.backup.making import back_up
from device.base.periods import Period
from device.base.settings import Settings
from device.recognition.matching.gallery import Listed
from device.recognition.matching.matcher import Matcher
from device.recognition.templates.evidence import unit
from device.search.auditing import record_search
from device.search.held import search_held
from device.search.query import Query, of_pass, of_photo
from device.search.ranking import MAX_CANDIDATES, OTHERS, Scorer
from device.store import erasure, passes, retention
from device.store.database import connect_to, scrub
from device.store.passes import Scope
from device.store.pictures import as_stored
from device.store.profiles import shipped_profile
from device.watchlist.exporting import export_person
from device.watchlist.pass_faces import faces_to_enrol
from tests.dashboard.site import LISTED, NAME, STRANGER
from tests.device.search.parts import add_passes
from tests.support.clips import orl
from tests.support.database import open_database
from tests.support.faces import Counting, crop_of, random_features
from tests.support.records import add_pass, all_bytes


@pytest.fixture
def used(used_folder, folder):
    shutil.copytree(used_folder.path, folder.path)
    with open_database(folder) as db:
        yield db


@pytest.fixture(scope="module")
def matcher(models):
    return Matcher(models.embedder.model, 1, shipped_profile(models.embedder))


@pytest.fixture
def search(models, matcher):
    def search(db, query, scope=passes.EVERYWHERE, embedder=models.embedder):
        return search_held(db, embedder, Scorer(matcher, query), scope, lambda *_: None)

    return search


def photo_of(models, person):
    return of_photo(models.embedder, as_stored(crop_of(models, orl(person))))


def strangers(count, seed=0):
    return random_features(np.random.default_rng(seed), count)


def test_a_photo_finds_its_pass_among_thousands_with_whoever_came_too(used, models, search):
    (stranger,) = passes.latest(used, 1, None, unmatched=True)
    add_passes(used, models.embedder.fingerprint, strangers(5000))
    add_pass(used, "faceless", age=1000)
    used.execute("DELETE FROM pass_faces WHERE pass_id = 'faceless'")
    query, network = photo_of(models, STRANGER), Counting(models.embedder.network)
    ranking = search(used, query, embedder=replace(models.embedder, network=network)).ranking(used)
    best = ranking.candidates[0]
    assert (best.passer.id, best.match, [one.name for one in best.companions]) == (stranger.id, True, [NAME])
    assert (ranking.matches, len(ranking.candidates), network.calls) == (1, 1 + OTHERS, 0)
    assert str(ranking) == "Passes searched: 5,002. Matches: 1. Not searched, for want of a usable face: 1."


def test_the_threshold_rises_where_everyone_resembles_the_photo_but_not_for_the_persons_own_passes(matcher):
    def threshold(scores):
        scorer = Scorer(matcher, Query(strangers(1)[0]))
        for score in scores:
            scorer.note(score)
        return scorer.threshold(30)

    usual = matcher.known.calibration.score_at(0.5)
    assert threshold([]) == threshold([0.6] * 30) == threshold([usual - 0.05] * 30)
    assert threshold([usual + 0.07] * 30) == pytest.approx(threshold([]) + 0.06)
    assert threshold([0.3] * 30) == Scorer(matcher, Query(strangers(1)[0], pass_id="own")).threshold(30)


def test_the_threshold_rises_with_the_passes_searched_and_a_poor_photo_has_none(matcher):
    (feature,) = strangers(1)
    few, many = (Scorer(matcher, Query(feature)).threshold(count) for count in (100, 100_000))
    assert few < Scorer(matcher, Query(feature, pass_id="own")).threshold(100) < many
    assert Scorer(matcher, Query(feature, flaw="the face is in profile")).threshold(100) is None


def test_a_crowded_face_gets_the_score_that_the_matcher_would_give_it(models, matcher):
    crowded = max(
        matcher.profile.populations, key=lambda one: np.linalg.norm(matcher.profile.equaliser.linear(one.mean))
    )
    query, face = unit(crowded.mean + 0.8 * strangers(2)).astype("f4")
    listing, scorer = Matcher(models.embedder.model, 1, matcher.profile), Scorer(matcher, Query(query))
    listing.update([Listed("query", query)])
    assert scorer.scores(face[None]) == [pytest.approx(listing.match(face).score)]
    assert scorer.scores(face[None])[0] < scorer.cosines(face[None])[0] - 0.02


def test_cameras_and_times_narrow_it_and_a_pass_does_not_find_itself(db, models, search):
    features = strangers(3)
    door = add_passes(db, models.embedder.fingerprint, features, ended=1120)
    gate = add_passes(db, models.embedder.fingerprint, features, ended=1120, camera="gate")
    assert set(search(db, Query(features[0]), Scope(["gate"])).scores) == set(gate)
    assert set(search(db, Query(features[0]), Scope(period=Period(1059, 1118))).scores) == {door[1], gate[1]}
    assert set(search(db, Query(features[0], pass_id=door[0]), Scope(["door"])).scores) == set(door[1:])


def test_all_of_a_regulars_passes_are_listed_up_to_a_limit_and_no_excluded_look_alikes(db, models, search):
    own, other = strangers(2)
    twin = unit(own + 0.5 * other)
    (excluded,) = add_passes(db, models.embedder.fingerprint, [twin])
    add_passes(db, models.embedder.fingerprint, unit(own + 0.3 * strangers(2 * OTHERS, 1)))
    assert search(db, Query(own)).ranking(db).matches == 2 * OTHERS + 1
    found = search(db, Query(own, exclusions=twin[None])).scores
    assert (len(found), excluded in found) == (2 * OTHERS, False)
    add_passes(db, models.embedder.fingerprint, [own] * MAX_CANDIDATES)
    assert f"Matches: at least {MAX_CANDIDATES}." in str(search(db, Query(own)).ranking(db))


def test_another_embedder_makes_the_features_again_once(used, models, search):
    network = Counting(models.embedder.network)
    other, query = replace(models.embedder, fingerprint="other", network=network), photo_of(models, LISTED)
    for first in (True, False):
        network.calls = 0
        ranking = search(used, query, embedder=other).ranking(used)
        assert [(one.passer.name, one.match) for one in ranking.candidates] == [(NAME, True), (None, False)]
        assert bool(network.calls) == first


def test_a_pass_that_also_holds_someone_elses_face_is_shown_and_sought_by_its_own(used, models, search):
    (stranger,) = passes.latest(used, 1, None, unmatched=True)
    shown, (hit_id,) = passes.best_face(used, stranger.id), used.execute("SELECT id FROM hits").fetchone()
    slid = (
        "SELECT ?, 0, 9, 'pooled', landmarks, confidence, picture FROM pass_faces WHERE pass_id = ? AND kind = 'look'"
    )
    used.execute(f"INSERT INTO pass_faces {slid}", [stranger.id, hit_id])
    assert passes.best_face(used, stranger.id) == shown
    assert search(used, of_pass(used, models.embedder, stranger)).scores[hit_id] < 0.3
    enrolled = faces_to_enrol(models.embedder, stranger.width, passes.pooled(used, stranger.id))
    assert enrolled[0].picture == shown
    assert passes.best_face(used, hit_id) not in [crop.picture for crop in enrolled]


def test_erasure_reaches_the_features_and_an_earlier_result_and_no_backup_has_any(used, folder, models, search):
    query = "SELECT person_id, feature FROM passes JOIN pass_features ON pass_id = id WHERE person_id NOT NULL"
    ((person_id, feature),) = used.execute(query).fetchall()
    with connect_to(back_up(used, folder)) as backup:
        assert backup.table("pass_features").count == 0
    export_person(used, person_id, held := io.BytesIO(), "test")
    with zipfile.ZipFile(held) as export:
        assert feature in map(export.read, export.namelist())
    found = search(used, photo_of(models, LISTED))
    assert feature in all_bytes(folder)
    assert erasure.erase(used, folder, person_id, "test")
    assert feature[:32] not in all_bytes(folder)
    assert [(one.passer.name, one.companions) for one in found.ranking(used).candidates] == [(None, [])]


@pytest.mark.parametrize("size", [64, 128, 512])
def test_retention_leaves_no_byte_of_a_feature(db, folder, size):
    rng, now = np.random.default_rng(0), time.time()
    features = random_features(rng, 300, size)
    ids = add_passes(db, "any", features)
    for pass_id in ids:  # so that they go in another order than they came, and SQLite moves the rest about
        db.execute("UPDATE passes SET ended = ? WHERE id = ?", [now - 3000 * rng.random(), pass_id])
    for minutes in (40, 30, 15):
        retention.sweep(db, Settings(keep_unmatched_minutes=minutes), now)
    scrub(db)
    left, kept = all_bytes(folder), passes.ids(db, passes.EVERYWHERE)
    assert 0 < len(kept) < len(ids)
    assert {pass_id for pass_id, one in zip(ids, features, strict=True) if one[:4].tobytes() in left} == kept


def test_the_trail_has_the_reason_with_ids_for_listed_names(db, ada):
    record_search(db, "test", "search passes", "Case 7: ada lovelace?", Query(strangers(1)[0], person_id=ada))
    entries = db.execute("SELECT action, subject FROM audit WHERE action GLOB 'search*'").fetchall()
    assert entries == [("search passes", f"Case 7: {ada}?"), ("search from person", ada)]
