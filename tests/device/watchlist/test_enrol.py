from dataclasses import dataclass, replace
from datetime import date

import cv2
import numpy as np
import pytest

from device.recognition.matching.gallery import Listed
from device.recognition.templates.evidence import unit
from device.recognition.templates.photo_feature import feature_of
from device.store import exclusions, features, lists, people, photos
from device.store.database import writing
from device.store.people import Details
from device.watchlist.enrol import Upload, add_person
from evaluation import covers
from models.errors import UserError
from tests.device.watchlist.pictures import crop, upload
from tests.support.faces import random_features

NAMES = ["Anne-Marie", "Zoë Ångström", "李小龙", "O'Brien", "a/b", "C++ #1", "..", "=1+1", "<b>", "unknown", "100%_"]


def who(watchlist, person, photo):
    match = watchlist.matcher().match(feature_of(watchlist.models.embedder, [crop(watchlist.models, person, photo)]))
    return match.person if match and match.accepted else None


def test_odd_names_stay_text(watchlist, db):
    for number, name in enumerate(NAMES, 1):
        person_id = watchlist.add(name, (number, 1)).person_id
        assert people.find(db, name).id == person_id
    assert sorted(person.name for person in people.everyone(db)) == sorted(NAMES)
    assert all([person.name for person in people.search(db, name).people] == [name] for name in NAMES)


@pytest.mark.parametrize("name", ["", "  ", "x" * 201, "a\x1b[2Jb", "a\udcffb"])
def test_a_bad_name_is_refused(watchlist, name):
    with pytest.raises(UserError, match="The name"):
        watchlist.add(name, (1, 1))
    assert watchlist.counts() == []


def test_a_shared_name_joins_photos_only_of_one_face(watchlist, db):
    first = watchlist.add("Sam Lee", (1, 1)).person_id
    second = watchlist.add("Sam Lee", (2, 1))
    assert [(one.kind, one.other_id) for one in second.warnings] == [("namesake", first)]
    assert watchlist.add("sam lee", (2, 2)).person_id == second.person_id != first
    assert watchlist.counts() == [("Sam Lee", 1), ("Sam Lee", 2)]
    with pytest.raises(UserError, match=f"2 people are named.*{first}"):
        people.find(db, "Sam Lee")


def test_a_stranger_among_the_photos_is_refused_even_when_first(watchlist):
    report = watchlist.add("Ada", (2, 1), (1, 1), (1, 3))
    assert [refusal.photo for refusal in report.refusals] == ["2-1.jpg"]
    assert (who(watchlist, 1, 7), who(watchlist, 2, 1)) == (report.person_id, None)


def test_resembling_someone_else_or_not_the_person_warns(watchlist):
    ada = watchlist.add("Ada", (1, 1)).person_id
    twin = watchlist.add("Twin", (1, 3))
    assert [(one.kind, one.other_id) for one in twin.warnings] == [("resembles", ada)]
    odd = watchlist.add_photos(ada, upload(2))
    assert [one.kind for one in odd.warnings] == ["unlike"]
    assert watchlist.counts() == [("Ada", 2), ("Twin", 1)]


def test_a_crop_from_a_pass_enrols_once(watchlist, models):
    ada = watchlist.add("Ada", crop(models, 1)).person_id
    assert watchlist.add_photos(ada, crop(models, 1, 3), crop(models, 1)).known_photos == 1
    assert watchlist.counts() == [("Ada", 2)]
    assert who(watchlist, 1, 7) == ada


@dataclass
class Counting:
    network: object
    faces: int = 0

    def run(self, images):
        self.faces += len(images)
        return self.network.run(images)


def test_each_photo_is_embedded_once_and_stored_as_a_rebuild_would(watchlist, db, models):
    counting = Counting(models.embedder.network)
    watchlist.models = replace(models, embedder=replace(models.embedder, network=counting))
    ada = watchlist.add("Ada", (1, 1), (1, 3), (1, 7)).person_id
    watchlist.matcher()
    assert counting.faces == 3 * 3  # plain, mirrored and blurred
    stored = features.of(db, models.embedder.fingerprint, ada)
    watchlist.matcher()
    np.testing.assert_allclose(features.of(db, models.embedder.fingerprint, ada), stored, atol=1e-5)


def test_another_model_rebuilds_features_from_the_stored_crops(watchlist, db, models):
    ada = watchlist.add("Ada", (1, 1)).person_id
    watchlist.models = replace(models, embedder=replace(models.embedder, fingerprint="sface-next"))
    assert features.lacking(db, "sface-next") == [ada]
    assert who(watchlist, 1, 3) == ada
    assert features.lacking(db, "sface-next") == []


def test_a_feature_of_release_0_1_0_matches_until_it_is_made_again(watchlist, db, models):
    ada, fingerprint = watchlist.add("Ada", (1, 1)).person_id, models.embedder.fingerprint
    with writing(db):
        db.execute("UPDATE features SET fingerprint = ?", [fingerprint])
    assert [entry.person for entry in features.changes(db, fingerprint, date(2020, 1, 1))[0]] == [ada]
    assert features.lacking(db, fingerprint) == [ada]
    assert who(watchlist, 1, 3) == ada
    assert features.lacking(db, fingerprint) == []


@pytest.mark.parametrize(
    ("spoil", "flaw"),
    [
        (covers.mask, "covered"),
        (covers.sunglasses, "covered"),
        (lambda face, _: cv2.GaussianBlur(face.image, (0, 0), 3), "blurred"),
    ],
)
def test_a_photo_that_will_be_hard_to_match_is_enrolled_with_the_reason(watchlist, models, spoil, flaw):
    picture = spoil(crop(models, 5), np.random.default_rng(0))
    report = watchlist.add("Ada", Upload("ada.png", cv2.imencode(".png", picture)[1].tobytes()))
    assert report.new_people == 1
    assert [one.text.partition(",")[0] for one in report.warnings] == [f"the face is {flaw}"]


def test_a_face_with_many_look_alikes_on_the_watchlist_is_enrolled_with_a_warning(watchlist, db, models):
    rng, matcher = np.random.default_rng(0), watchlist.matcher()
    own = feature_of(models.embedder, [crop(models, 1)])
    matcher.update([Listed(str(n), unit(0.35 * own + one)) for n, one in enumerate(random_features(rng, 100))])
    reports = [add_person(db, models, matcher, str(person), [upload(person)], "tester") for person in (1, 2)]
    assert [[one.kind for one in report.warnings] for report in reports] == [["crowded"], []]


def test_expiry_stops_matching(watchlist, db):
    report = watchlist.add("Ada", (1, 1), details=Details(expires=date(2020, 1, 1)))
    assert [one.kind for one in report.warnings] == ["expired"]
    assert who(watchlist, 1, 3) is None
    people.edit(db, report.person_id, "tester", expires=None)
    assert who(watchlist, 1, 3) == report.person_id


def test_an_exclusion_stops_a_lookalike_until_removed(watchlist, db, models):
    ada = watchlist.add("Ada", (1, 1)).person_id
    exclusion = exclusions.add(db, ada, crop(models, 1, 3), "tester")
    assert (who(watchlist, 1, 3), who(watchlist, 1, 1)) == (None, ada)
    exclusions.remove(db, exclusion, "tester")
    assert who(watchlist, 1, 3) == ada


def test_the_last_photo_stays(watchlist, db):
    ada = watchlist.add("Ada", (1, 1), (1, 3)).person_id
    first, second = photos.of(db, ada)
    photos.remove(db, first.id, "tester")
    with pytest.raises(UserError, match="only photo"):
        photos.remove(db, second.id, "tester")
    assert photos.of(db, ada) == [second]


def test_an_external_id_belongs_to_one_person(watchlist, db):
    watchlist.add("Ada", (1, 1), details=Details(external_id="007"))
    with pytest.raises(UserError, match="already belongs to Ada"):
        watchlist.add("Bob", (2, 1), details=Details(external_id="007"))
    with pytest.raises(UserError, match="already belongs to Ada"):
        people.edit(db, watchlist.add("Bob", (2, 1)).person_id, "tester", external_id=" 007 ")


def test_adding_someone_again_replaces_nothing_and_says_so(watchlist, db):
    held = Details(lists.FIRST, None, "Trespass", "Tall", date(2020, 1, 1))
    ada = watchlist.add("Ada", (1, 1), details=held).person_id
    for photo in ((1, 1), (1, 3)):
        again = watchlist.add("ada", photo, details=Details("new list", None, "Theft", "Tall", date(2099, 1, 1)))
        assert (again.person_id, again.updated_people, people.get(db, ada).details) == (ada, 0, held)
        kept, expired = again.warnings
        assert kept.text.endswith("the list “new list”, the reason “Theft”, the last day of matching “2099-01-01”")
        assert "expired on 2020-01-01" in expired.text
    assert (watchlist.counts(), len(lists.everyone(db))) == ([("Ada", 2)], 1)


def test_a_list_that_has_just_been_removed_is_not_made_again_under_its_id(watchlist, db):
    lists.remove(db, gone := lists.add(db, "staff", False, "tester"), "tester")
    with pytest.raises(UserError, match="has been removed"):
        watchlist.add("Ada", (1, 1), details=Details(gone))
    assert (watchlist.counts(), len(lists.everyone(db))) == ([], 1)
