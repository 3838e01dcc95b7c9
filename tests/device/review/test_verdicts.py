"""Verdicts, holds and erasure, as a user gives them in the dashboard."""

import pytest

from device.recognition.templates.photo_feature import feature_of
from device.store import exclusions, hit_search, passes, retention
from tests.dashboard.site import listed
from tests.support.mosquitto import Mosquitto
from tests.support.processes import wait_until


def test_a_verdict_is_published_when_it_changes_and_only_for_a_hit_that_alerted(open_site, tmp_path):
    with Mosquitto(tmp_path) as broker, broker.subscriber() as subscriber:
        site = open_site(mqtt=f"mqtt://127.0.0.1:{broker.port}")
        guard, hit, logged_only = site.visitor("guard"), site.hit, site.copy_hit(500, alerts=False)
        guard.do(f"/hits/{logged_only}/review", verdict="confirmed")
        for verdict in ("confirmed", "confirmed", "rejected"):
            guard.do(f"/hits/{hit.id}/review", verdict=verdict, note="<b>seen</b>")
        subscriber.wait_for("review", 2)
        told = [event["data"] for event in subscriber.events("review")]
        site.close()
    assert [(one["hit_id"], one["verdict"]) for one in told] == [(hit.id, "confirmed"), (hit.id, "rejected")]


def test_two_different_users_must_confirm_but_one_may_reject(open_site):
    site = open_site(two_person_review=True)
    guard, admin, path = site.visitor("guard"), site.visitor("admin"), f"/hits/{site.hit.id}"
    steps = [
        (guard, "confirmed", None),
        (guard, "confirmed", None),
        (admin, "rejected", "rejected"),
        (admin, "confirmed", "rejected"),
        (guard, "confirmed", "confirmed"),
    ]
    for visitor, verdict, stands in steps:
        visitor.do(f"{path}/review", verdict=verdict, note="<b>seen</b>")
        assert site.hit.verdict == stands
    assert guard.read(path).count("&lt;b&gt;seen&lt;/b&gt;") == 5


def test_an_exclusion_stops_the_face_matching_until_the_rejection_is_reversed(site, guard, models):
    hit = site.hit
    seen = feature_of(models.embedder, [passes.faces(site.db, hit.id)[0].crop])

    def matches():
        return bool((match := site.appliance.matcher.match(seen)) and match.accepted)

    assert matches()
    assert guard.send(f"/hits/{hit.id}/review", verdict="confirmed", exclude_days=90).status_code == 400
    assert site.hit.verdict is None
    guard.do(f"/hits/{hit.id}/review", verdict="rejected", exclude_days=90)
    wait_until(lambda: len(site.appliance.matcher.gallery) and not matches())
    assert "Not this person" in guard.read(f"/people/{hit.person_id}")
    guard.do(f"/hits/{hit.id}/review", verdict="confirmed")
    wait_until(matches)
    assert {"add exclusion", "reject hit", "remove exclusion", "confirm hit"} <= set(site.actions())


def test_a_hold_outlasts_retention_and_erasure_leaves_no_picture(site, admin):
    hit, old = site.hit, site.copy_hit(29 * 86_400)
    admin.do(f"/hits/{old}/hold", held="")
    retention.sweep(site.db, site.appliance.settings, hit.time + 2 * 86_400)
    assert listed(admin.read("/hits?status=held&q=five")) == [old]
    assert "on hold" in admin.send(f"/hits/{old}/erase").json["error"]
    admin.do(f"/hits/{old}/hold")
    retention.sweep(site.db, site.appliance.settings, hit.time + 2 * 86_400)
    assert hit_search.get(site.db, old) is None

    face = hit_search.picture(site.db, hit.id, "face")[700:760]
    site.db.table("passes").insert(site.db.table("passes").get(hit.id) | {"id": "same-visit"})
    admin.do(f"/hits/{hit.id}/review", verdict="rejected", exclude_days=90)
    admin.do(f"/hits/{hit.id}/erase", exclusion="erase")
    assert admin.get(f"/hits/{hit.id}").status_code == 404
    assert passes.latest(site.db, 9, None) == []
    assert exclusions.of(site.db, hit.person_id) == []
    assert not any(face in path.read_bytes() for path in site.folder.path.iterdir() if path.is_file())


def test_a_verdict_overrules_no_review_that_its_user_has_not_seen(open_site):
    site = open_site(two_person_review=True)
    guard, admin, path = site.api("guard", "reviewer"), site.api(), f"/api/v1/hits/{site.hit.id}/reviews"
    steps = [
        (guard, "confirmed", 0, 201, None),
        (admin, "rejected", 0, 409, None),
        (admin, "confirmed", 0, 201, "confirmed"),
        (guard, "rejected", 1, 409, "confirmed"),
        (guard, "rejected", 2, 201, "rejected"),
        (admin, "confirmed", None, 201, "rejected"),
        (guard, "confirmed", 2, 409, "rejected"),
    ]
    for client, verdict, seen, status, stands in steps:
        answer = client.post(path, json={"verdict": verdict, "reviews_seen": seen})
        assert (answer.status_code, site.hit.verdict) == (status, stands)
    assert len(admin.get(path).json["reviews"]) == 4


@pytest.mark.parametrize(
    ("query", "follower", "told"), [("?exclusion=keep", False, "kept"), ("", False, "erased"), ("", True, "kept")]
)
def test_the_api_says_what_became_of_an_erased_hits_exclusion(site, query, follower, told):
    api, hit = site.api(), site.hit
    api.post(f"/api/v1/hits/{hit.id}/reviews", json={"verdict": "rejected", "exclude_days": 90})
    if follower:
        site.db.execute("INSERT INTO meta VALUES ('leader_url', 'https://leader.example')")
    assert api.delete(f"/api/v1/hits/{hit.id}?exclusion=maybe").status_code == 400
    answer = api.delete(f"/api/v1/hits/{hit.id}{query}")
    assert (answer.status_code, answer.headers["Doorsight-Exclusion"]) == (204, told)
    assert len(exclusions.of(site.db, hit.person_id)) == (told == "kept")


def test_an_exclusion_outlasts_its_hits_retention(site, guard):
    hit = site.hit
    guard.do(f"/hits/{hit.id}/review", verdict="rejected", exclude_days=90)
    retention.sweep(site.db, site.appliance.settings, hit.time + 40 * 86_400)
    assert (hit_search.get(site.db, hit.id), len(exclusions.of(site.db, hit.person_id))) == (None, 1)
