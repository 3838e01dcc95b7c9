"""Every route in the table refuses those whom it should. A new route is taken to be for admins until it is listed."""

import pytest

from device.store import revisions

PUBLIC = {"static", "login.login", "login.setup", "monitoring.healthz"}
REVIEWERS = {
    "account": {"index", "change_password"},
    "alarms": {"state", "acknowledge_hits", "acknowledge_fault"},
    "api": {"document", "list_lists", "list_cameras", "get_health"},
    "hits": {"index", "show", "picture", "give_verdict"},
    "hits_api": {"list_hits", "get_hit", "get_face", "get_best_face", "get_scene", "list_reviews", "add_review"}
    | {"list_passes", "get_pass"},
    "lists": {"index"},
    "live": {"index", "latest", "picture"},
    "login": {"logout"},
    "monitoring": {"metrics"},
    "passes": {"index", "show", "best_face"},
    "people": {"index", "show", "portrait", "photo", "exclusion"},
    "people_api": {"list_people", "get_person", "get_portrait"},
    "reports": {"index", "export"},
    "system": {"index"},
}


@pytest.fixture
def routes(site):
    """Each route's endpoint, method and a path, with real ids where there are any."""
    hit = site.hit
    real = {"hit_id": hit.id, "pass_id": hit.id, "person_id": hit.person_id, "kind": "face"}
    urls = site.app.url_map.bind("localhost")
    table = [
        (rule.endpoint, method, urls.build(rule.endpoint, {one: real.get(one, "x") for one in rule.arguments}, method))
        for rule in site.app.url_map.iter_rules()
        if rule.endpoint not in PUBLIC
        for method in rule.methods - {"OPTIONS"}
    ]
    assert len(table) > 100
    return table


def for_reviewers(endpoint):
    area, name = endpoint.split(".")
    return name in REVIEWERS.get(area, ())


def test_each_route_refuses_a_visitor_with_no_login(site, routes):
    visitor, before = site.visitor(), site.actions()
    for endpoint, method, path in routes:
        assert visitor.send(path, method).status_code == 401, endpoint
        assert visitor.send(path, method, {"Authorization": "Bearer wrong"}).status_code == 401, endpoint
        plain = visitor.client.open(path, method=method)
        assert plain.status_code == 401 or plain.location.startswith("/login"), endpoint
    assert site.actions() == before


def test_each_admin_route_refuses_a_reviewer_and_no_other_does(site, guard, routes):
    revision = revisions.current(site.db)
    for endpoint, method, path in routes:
        if endpoint != "login.logout":
            status = guard.send(path, method).status_code
            assert status not in (401, 403) if for_reviewers(endpoint) else status == 403, endpoint
    assert revisions.current(site.db) == revision


def test_a_token_opens_only_the_api_and_only_to_its_role(site, routes):
    client = site.api("admin", "reviewer")
    for endpoint, method, path in routes:
        status = client.open(path, method=method).status_code
        if not endpoint.partition(".")[0].endswith(("api", "monitoring")):
            assert status in (302, 401), endpoint
        else:
            assert status not in (401, 403) if for_reviewers(endpoint) else status == 403, endpoint


def test_each_change_needs_the_csrf_token_and_this_site(site, admin, routes):
    before = site.actions()
    for endpoint, method, path in [*routes, ("login", "POST", "/login"), ("setup", "POST", "/setup")]:
        if method not in ("GET", "HEAD"):
            assert "out of date" in admin.client.open(path, method=method).text, endpoint
            assert admin.send(path, method, {"Sec-Fetch-Site": "cross-site"}).status_code == 403, endpoint
    assert site.actions() == before


def test_nothing_may_be_cached_or_run_foreign_scripts(admin, routes):
    for endpoint, method, path in routes:
        if method == "GET":
            answer = admin.get(path, headers={"Host": "elsewhere.test"})
            assert "elsewhere.test" not in answer.headers.get("Location", ""), endpoint
            answer = admin.get(path)
            assert answer.status_code in (200, 404), endpoint
            assert answer.headers["Cache-Control"] == "no-store", endpoint
            assert "default-src 'none'; script-src 'self';" in answer.headers["Content-Security-Policy"]
