import jsonschema
import pytest

from device.alerts.events import timestamp
from device.store import cameras, erasure, lists, people, tokens, users
from device.store.database import reading
from doorsight.demo.clip import camera as mjpeg_camera
from tests.dashboard.site import NAME, STRANGER, png, upload
from tests.support.processes import wait_until


@pytest.fixture
def call(site):
    """Call an operation, and check the answer against the OpenAPI document."""
    client = site.api()
    document = client.get("/api/v1/openapi.json").json

    def checked(method, path, status=200, ids=None, **options):
        answer = client.open(f"/api/v1{path}".format(**ids or {}), method=method, **options)
        assert answer.status_code == status, answer.text
        responses = document["paths"][f"/api/v1{path}"][method.lower()]["responses"]
        if status != 204:
            content = responses["default" if status >= 400 else str(status)]["content"][answer.mimetype]
            jsonschema.validate(answer.json, content.get("schema", {}) | {"components": document["components"]})
        return answer.json

    return checked


def test_the_document_has_every_route(site):
    paths = site.api().get("/api/v1/openapi.json").json["paths"]
    documented = [operation["operationId"] for path in paths.values() for operation in path.values()]
    routes = [rule.endpoint.split(".")[1] for rule in site.app.url_map.iter_rules() if rule.rule.startswith("/api/")]
    assert sorted([*documented, "document"]) == sorted(routes)


def test_the_schemas_keep_their_published_names(site):
    schemas = site.api().get("/api/v1/openapi.json").json["components"]["schemas"]
    assert {"Hit", "Person", "Review"} <= schemas.keys()
    assert all(schema["title"] == name for name, schema in schemas.items())


def test_searches(call, site, doorway):
    assert "2 faces" in call("POST", "/searches", 400, data={"reason": "why", "photo": upload(png(20, 21))})["error"]

    def finished(**fields):
        ids = {"search_id": call("POST", "/searches", 201, data={"reason": "why"} | fields)["id"]}
        wait_until(lambda: call("GET", "/searches/{search_id}", 200, ids)["status"] == "done")
        return ids, call("GET", "/searches/{search_id}", 200, ids)["candidates"][0]

    ids, best = finished(photo=upload(png(20, STRANGER)), face=1, camera_id="file", since="2020-01-01")
    assert (best["id"], best["match"], best["companions"][0]["name"]) == (site.stranger.id, True, NAME)
    assert best["started"].endswith("Z")
    call("DELETE", "/searches/{search_id}", 204, ids)
    call("GET", "/searches/{search_id}", 404, ids)
    ids, best = finished(pass_id=site.stranger.id, clip=upload(doorway.read_bytes(), "door.mp4"))
    assert (best["camera"], best["match"], 0.5 <= best["started"] < best["ended"] <= 3) == (None, True, True)
    ids["pass_id"] = best["id"]
    call("GET", "/searches/{search_id}/passes/{pass_id}/face.jpg", 200, ids)
    assert (
        call("POST", "/searches/{search_id}/passes/{pass_id}/enrol", 201, ids, data={"name": "Zoë"})["held_matches"]
        == 1
    )


def test_people(call):
    refused = call("POST", "/people", 400, data={"name": "Zoë", "photos": upload(png(20, 21))})
    assert (refused["person"], refused["refusals"][0]["faces"]) == (None, 2)
    fields = {"name": "Zoë", "expires": "2999-01-31", "face-0": 1, "photos": upload(png(20, 21))}
    ids = {"person_id": call("POST", "/people", 201, data=fields)["person"]["id"]}
    more = call("POST", "/people/{person_id}/photos", 201, ids, data={"photos": upload(png(21))})
    assert (more["person"]["photos"], more["refusals"]) == (2, [])
    edited = call("PATCH", "/people/{person_id}", 200, ids, json={"reason": "why"})
    assert (edited["name"], edited["reason"], edited["expires"]) == ("Zoë", "why", "2999-01-31")
    assert call("PATCH", "/people/{person_id}", 200, ids, json={"expires": None})["expires"] is None
    assert call("GET", "/people", query_string={"q": "zoe"})["total"] == 1
    call("GET", "/people/{person_id}/portrait.jpg", 200, ids)
    call("DELETE", "/people/{person_id}", 204, ids)
    call("GET", "/people/{person_id}", 404, ids)


def test_bad_bodies_change_nothing(site, call):
    ids = {"person_id": site.hit.person_id, "hit_id": site.hit.id}
    before = site.actions()
    for body in (
        [],
        {"nmae": "x"},
        {"name": ""},
        {"name": None},
        {"name": "\ud800"},
        {"expires": 20270131},
        {"list": "x"},
    ):
        assert call("PATCH", "/people/{person_id}", 400, ids, json=body)["error"]
    for body in ({}, {"verdict": "maybe"}, {"verdict": "rejected", "exclude_days": 9999}):
        assert call("POST", "/hits/{hit_id}/reviews", 400, ids, json=body)["error"]
    assert "JSON" in call("PATCH", "/hits/{hit_id}", 400, ids, data="{", content_type="application/json")["error"]
    for choice in ({"face-0": "second"}, {"face-0": "-1"}, {"face-1": "0"}):
        assert "face-N" in call("POST", "/people", 400, data={"name": "X", "photos": upload(png(20))} | choice)["error"]
    call("POST", "/people", 400, data={"name": "X", "expiry": "2027-01-01", "photos": upload(png(20))})
    assert site.actions() == before


@pytest.mark.parametrize("body", ["[" * 90_000, '{"name":' * 9_000, '{"note":' + "[" * 500 + "]" * 500 + "}"], ids=len)
def test_deeply_nested_json_is_refused(site, call, body):
    ids = {"person_id": site.hit.person_id, "hit_id": site.hit.id}
    for route in ("PATCH /people/{person_id}", "PATCH /hits/{hit_id}", "POST /hits/{hit_id}/reviews"):
        assert call(*route.split(), 400, ids, data=body, content_type="application/json")["error"]


def test_hits_and_reviews(site, call):
    ids, older = {"hit_id": site.hit.id}, site.copy_hit(500)
    first = call("GET", "/hits", query_string={"limit": 1})
    assert (first["hits"][0]["name"], first["hits"][0]["time"][-1]) == (NAME, "Z")
    second = call("GET", "/hits", query_string={"limit": 1, "before": first["next"]})
    assert (second["hits"][0]["id"], second["next"]) == (older, None)
    assert (
        call("POST", "/hits/{hit_id}/reviews", 201, ids, json={"verdict": "rejected", "note": "no"})["verdict"]
        == "rejected"
    )
    assert [(one["user"], one["note"]) for one in call("GET", "/hits/{hit_id}/reviews", 200, ids)["reviews"]] == [
        ("admin", "no")
    ]
    call("GET", "/hits/{hit_id}/scene.jpg", 200, ids)
    assert call("PATCH", "/hits/{hit_id}", 200, ids, json={"held": True})["held"] is True
    call("DELETE", "/hits/{hit_id}", 400, ids)
    call("DELETE", "/hits/{hit_id}", 204, {"hit_id": older})


def test_passes(site, call):
    first = call("GET", "/passes", query_string={"limit": 1})
    second = call("GET", "/passes", query_string={"before": first["next"]})
    assert {one["name"] for one in first["passes"] + second["passes"]} == {NAME, None}
    (stranger,) = call("GET", "/passes", query_string={"unmatched": "true"})["passes"]
    assert call("GET", "/passes/{pass_id}", 200, {"pass_id": stranger["id"]}) == stranger
    assert (stranger["unjudged"], stranger["remedy"], stranger["is_hit"]) == (None, None, False)
    call("GET", "/passes/{pass_id}", 404, {"pass_id": "erased"})


def test_a_token_ends_when_revoked_and_falls_with_its_user(site, admin):
    secret = admin.do("/system/tokens", name="door", role="admin").json["result"].split('id="secret">')[1].split("<")[0]
    client, headers = site.app.test_client(), {"Authorization": f"Bearer {secret}"}
    assert secret not in admin.read("/system/tokens")
    assert client.get("/api/v1/hits", headers=headers).status_code == 200
    admin.do(f"/system/tokens/{tokens.everyone(site.db)[0].id}/revoke")
    assert client.get("/api/v1/hits", headers=headers).status_code == 401
    assert admin.get("/api/v1/hits", headers=headers).status_code == 401

    guards = site.api("guard", "admin")
    assert guards.delete(f"/api/v1/hits/{site.hit.id}").status_code == 403
    users.remove(site.db, users.named(site.db, "guard"), "test")
    assert guards.get("/api/v1/hits").status_code == 401


def test_an_erasure_that_a_reader_holds_up_is_not_called_done(site, monkeypatch):
    monkeypatch.setattr(erasure, "WAIT_SECONDS", 0)
    client, person_id = site.api(), site.hit.person_id
    with reading(site.db):
        site.db.execute("SELECT * FROM people").fetchall()
        assert client.delete(f"/api/v1/people/{person_id}").status_code == 202


def test_an_edit_that_names_an_older_version_is_refused(site):
    api, path = site.api(), f"/api/v1/people/{site.hit.person_id}"
    read = api.get(path).json
    saved = api.patch(path, json={"expires": "2040-01-01", "version": read["version"]}).json
    assert api.patch(path, json={"expires": None, "version": read["version"]}).status_code == 409
    assert api.get(path).json == saved != read

    lists.edit(site.db, lists.FIRST, "test", name="Barred")
    other = lists.add(site.db, "Watchlist", False, "test")
    assert api.patch(path, json={"list": "Watchlist"}).json["list_id"] == other
    assert api.patch(path, json={"list": "watchlist"}).json["list"] == "Barred"
    lists.edit(site.db, other, "test", name="watchlist")
    assert "the id of another" in api.patch(path, json={"list": "watchlist"}).json["error"]


def test_filters_by_external_id_and_time(site, call):
    hit, older = site.hit, site.copy_hit(500)
    people.edit(site.db, hit.person_id, "test", external_id="B-17", reason="Do not approach")
    people.add(site.db, "Other", "test", people.Details(external_id="B-170"))

    def found(noun, **query):
        return [one["id"] for one in call("GET", f"/{noun}", query_string=query)[noun]]

    assert (found("people", external_id="B-17"), found("people", external_id="B-1")) == ([hit.person_id], [])
    assert (found("hits", external_id="B-17"), found("hits", external_id="B-170")) == ([hit.id, older], [])
    between = timestamp(hit.time - 100)
    assert (found("hits", since=between), found("hits", until=between)) == ([hit.id], [older])
    assert (older in found("passes", since=between), found("passes", until=between)) == (False, [older])
    assert (len(found("passes", camera_id=hit.camera_id)), found("passes", camera_id="side")) == (3, [])
    assert "Give a day" in call("GET", "/hits", 400, query_string={"since": "noon"})["error"]
    read = call("GET", "/hits/{hit_id}", 200, {"hit_id": hit.id})
    assert (read["external_id"], read["reason"]) == ("B-17", "Do not approach")


def test_cameras_lists_and_health(site, call):
    with mjpeg_camera([]) as address:
        cameras.add(site.db, "Gate", address.replace("//", "//viewer:hunter2@"), "test")
        (camera,) = call("GET", "/cameras")["cameras"]
        assert (camera["name"], "127.0.0.1" in camera["address"]) == ("Gate", True)
        assert site.api("guard", "reviewer").get("/api/v1/cameras").json["cameras"][0]["address"] is None
        health = wait_until(lambda: (now := call("GET", "/health"))["cameras"] and now)
    assert (health["inference"], "hunter2" in str([camera, health])) == ("running", False)
    assert call("GET", "/lists")["lists"] == [{"id": "watchlist", "name": "watchlist", "alerts": True, "people": 1}]
