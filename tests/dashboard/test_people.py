from datetime import date

from device.store import lists, people
from tests.dashboard.site import LISTED, NAME, STRANGER, png, upload
from tests.support.clips import orl_path
from tests.support.processes import wait_until


def names(site):
    return sorted(person.name for person in people.everyone(site.db))


def test_a_refused_photo_is_named_with_its_cause_and_enrols_nobody(site, admin):
    result = admin.do("/people", name="Nobody", photos=upload(b"text", "<i>.jpg")).json["result"]
    assert "&lt;i&gt;.jpg" in result
    assert "not a readable photo" in result
    assert "expires" in admin.send("/people", name="X", expires="03/04/27", photos=upload(png(20))).json["error"]
    assert names(site) == [NAME]


def test_a_doubtful_photo_is_warned_of(site, admin):
    result = admin.do("/people", name="Twin", photos=upload(orl_path(LISTED, 3).read_bytes())).json["result"]
    assert f'href="/people/{site.hit.person_id}"' in result
    assert "note warn" in admin.do(f"/people/{site.hit.person_id}/photos", photos=upload(png(30))).json["result"]


def test_a_body_past_its_routes_limit_is_refused_unread(admin):
    for path, length, limit in (("/people", 51e6, "50 MB"), ("/lists", 2e5, "0.1 MB"), ("/import", 501e6, "500 MB")):
        answer = admin.client.post(path, environ_overrides={"CONTENT_LENGTH": str(int(length))})
        assert (answer.status_code, limit in answer.text) == (413, True)


def test_editing_and_lists(site, admin):
    admin.do("/lists", name="staff", on_hit="log")
    staff, path = lists.id_of(site.db, "staff"), f"/people/{site.hit.person_id}"
    admin.do(path, name="Renamed", list=staff, reason="why", notes="a\r\nb", expires="2020-01-31", external_id="")
    person = people.get(site.db, site.hit.person_id)
    assert (person.list, person.alerts, person.notes, site.hit.name) == ("staff", False, "a\nb", "Renamed")
    assert "Expired" in admin.read(f"/people?q=rena&list={staff}")
    assert "Nobody found" in admin.read("/people?list=watchlist")
    assert "not empty" in admin.send(f"/lists/{staff}/remove").json["error"]


def test_enrolling_from_a_pass(site, admin):
    assert "Pooled face" in admin.read(f"/passes/{site.stranger.id}")
    admin.do(f"/passes/{site.stranger.id}/enrol", name="Visitor", list="watchlist", reason="")
    wait_until(lambda: len(site.appliance.matcher.gallery) == 2)
    result = admin.do("/people", name="Same visitor", photos=upload(png(STRANGER))).json["result"]
    assert f"/people/{people.find(site.db, 'Visitor').id}" in result
    admin.do(f"/passes/{site.hit.id}/add", person_id=site.hit.person_id)
    assert people.get(site.db, site.hit.person_id).photos > 1


def test_choosing_a_face_enrols_no_photo_that_was_refused(site, admin):
    def photos():
        own = [upload(orl_path(20, number).read_bytes(), f"{number}.pgm") for number in (1, 2)]
        return [*own, upload(png(STRANGER), "stranger.png"), upload(png(30, 20), "group.png")]

    first = admin.do("/people", name="New", photos=photos()).json["result"]
    assert 'name="face-3"' in first
    second = admin.do("/people", name="New", photos=photos(), **{"face-3": 1}).json["result"]
    assert "stranger.png" in second
    assert people.find(site.db, "New").photos == 3


def test_enrolling_someone_again_keeps_their_details_and_says_what_was_not_saved(site, admin):
    staff = lists.add(site.db, "staff", False, "test")
    people.edit(site.db, site.hit.person_id, "test", reason="Trespass", expires=date(2040, 1, 1))

    def send(**more):
        photos = [upload(orl_path(LISTED).read_bytes()), upload(png(30, LISTED), "group.png")]
        return admin.do("/people", name=NAME, list=staff, reason="", expires="", photos=photos, **more).json

    assert "the list “staff”" in send(**{"face-1": 1})["result"]
    person = people.find(site.db, NAME)
    assert (person.photos, person.details) == (2, people.Details(lists.FIRST, None, "Trespass", "", date(2040, 1, 1)))


def test_any_date_that_an_import_stores_can_be_saved_again(site, admin):
    for day in ("9999-12-31", "1900-01-01"):
        admin.do(f"/people/{site.hit.person_id}", name=NAME, expires=day)
        assert str(people.find(site.db, NAME).expires) == day
        assert admin.get(f"/hits?until={day}").status_code == 400


def test_loose_files_of_one_name_are_refused_and_not_dropped(admin):
    answer = admin.send("/import", files=[upload(png(20), "image.png"), upload(png(21), "image.png")])
    assert "2 of the files are named image.png" in answer.json["error"]


def test_too_many_files_are_refused(site, admin):
    for path, field, count, status in (("/people", "photos", 21, 400), ("/import", "files", 600, 413)):
        files = [upload(b"x", f"{number}.png") for number in range(count)]
        assert admin.send(path, name="Many", **{field: files}).status_code == status
    assert names(site) == [NAME]
