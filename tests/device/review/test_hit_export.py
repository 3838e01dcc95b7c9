import csv
import io
import json
import zipfile

from device.store import people, reviews
from device.store.database import new_id


def test_exports_keep_text_as_text(site, admin):
    hit = site.hit
    people.edit(site.db, hit.person_id, "test", name='=1+1;"Zoë", <b>')
    site.copy_hit(100, camera_id="side")
    data = admin.do("/hits/export?camera_id=side").data.decode("utf-8-sig")
    assert [row["name"] for row in csv.DictReader(io.StringIO(data))] == ['\'=1+1;"Zoë", <b>']
    with zipfile.ZipFile(io.BytesIO(admin.do(f"/hits/{hit.id}/export").data)) as archive:
        assert json.loads(archive.read("hit.json"))["name"] == '=1+1;"Zoë", <b>'
        assert archive.read("scene.jpg") == admin.get(f"/hits/{hit.id}/scene.jpg").data
    assert site.actions()[-2:] == ["export hits", "export hit"]
    for path in (
        "/",
        "/hits",
        f"/hits/{hit.id}",
        "/passes",
        f"/passes/{hit.id}",
        "/people",
        f"/people/{hit.person_id}",
        "/system/audit",
    ):
        assert "&lt;b&gt;" in (page := admin.read(path))
        assert "<b>" not in page
    assert "Zo" not in str(list(site.db["audit"].rows))


def test_an_exported_hit_does_not_say_who_the_runner_up_is(site, admin):
    rival = people.add(site.db, "The Rival", "test")
    hit_id = site.copy_hit(9, near_tie=True, runner_up_id=rival, runner_up_score=0.61)
    with zipfile.ZipFile(io.BytesIO(admin.do(f"/hits/{hit_id}/export").data)) as archive:
        record = archive.read("hit.json").decode()
    assert ("Rival" in record, rival in record, json.loads(record)["runner_up_score"]) == (False, False, 0.61)


def test_the_csv_says_whose_reviews_the_verdict_rests_on(site, admin, site_zone):
    site_zone("Asia/Kolkata")
    people.edit(site.db, site.hit.person_id, "test", external_id="-17")
    hit_id = site.copy_hit(site.hit.time % 86_400 + 1)

    def after(name, verdict, note):
        reviews.add(site.db, reviews.Review(new_id(), hit_id, name, name, verdict, note, 0), two_person=True)
        header, _, row = csv.reader(io.StringIO(admin.do("/hits/export").data.decode("utf-8-sig")))
        assert header[9:] == ["verdict", "held", "external_id", "reviewer", "note", "local_time"]
        assert (row[11], row[14][10:16]) == ("'-17", " 05:29")
        return row[9], row[12], row[13]

    assert after("ann", "confirmed", "sure") == ("", "", "")
    assert after("bo", "rejected", "=no") == ("rejected", "bo", "'=no")
    assert after("ann", "confirmed", "look again") == ("rejected", "bo", "'=no")
    assert after("bo", "confirmed", "yes") == ("confirmed", "ann; bo", "look again\nyes")
