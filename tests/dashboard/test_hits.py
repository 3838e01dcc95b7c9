import re
from dataclasses import replace

from dashboard.alarms import FaultBoard
from device.service.faults import Fault
from device.store import hit_search, people, reviews
from device.store.database import set_meta, writing
from tests.dashboard.site import NAME, listed


def test_filters_and_pages_leave_out_and_repeat_nothing(site, guard):
    real, day = site.hit.id, 86_400
    same_moment = [site.copy_hit(10 * day, camera_id="side") for _ in range(5)]
    guard.do(f"/hits/{same_moment[0]}/review", verdict="rejected")
    seen, path = [], "/hits?limit=2"
    while path:
        page = guard.read(path)
        seen += listed(page)
        path = (link := re.search('rel="next" href="([^"]+)"', page)) and link[1].replace("&amp;", "&")
    assert seen == [real, *sorted(same_moment, reverse=True)]
    assert listed(guard.read("/hits?status=rejected&q=fiv+PÉRSON&camera_id=side&since=")) == same_moment[:1]
    assert listed(guard.read("/hits?q=%25")) == []
    assert {id for id, _ in hit_search.cameras(site.db)} == {"side", site.hit.camera_id}
    then = re.search(r'datetime="([\d-]+)T', guard.read("/hits?status=rejected").partition("<main")[2])[1]
    assert sorted(listed(guard.read(f"/hits?since={then}&until={then}"))) == sorted(same_moment)
    for bad in ("since=03/04/2027", "until=0001-01-01", "status=maybe", "before=nan_x", "limit=0", "stauts=held"):
        answer = guard.get(f"/hits?{bad}")
        assert (answer.status_code, bad.partition("=")[0] in answer.text) == (400, True)


def test_a_near_tie_shows_both_people(site, guard):
    rival = people.add(site.db, "The Rival", "test")
    page = guard.read(f"/hits/{site.copy_hit(9, near_tie=True, runner_up_id=rival, runner_up_score=0.61)}")
    assert all(words in page for words in (NAME, "The Rival", "Runner-up, score 0.61", "Near tie"))


def test_a_hit_whose_verdicts_crossed_says_why_it_is_back(site, guard):
    guard.do(f"/hits/{site.hit.id}/review", verdict="rejected")
    assert "Verdicts disagree" not in guard.read(f"/hits/{site.hit.id}")
    reviews.reopen(site.db, site.hit.id)
    assert "Verdicts disagree" in guard.read(f"/hits/{site.hit.id}")


def test_hits_ring_on_every_screen_until_acknowledged(site, guard, admin):
    newest, earlier = site.hit.id, site.copy_hit(200)
    site.copy_hit(100, alerts=False)
    assert f'value="{newest} {earlier}"' in guard.get("/alarms").json["banner"]
    late = site.copy_hit(400)  # as from a follower, after the screen was drawn
    guard.do("/alarms/hits", ids=f"{newest} {earlier} erased")
    state = admin.get("/alarms").json
    assert (state["ringing"], late in state["banner"], newest in state["banner"]) == (True, True, False)
    guard.do("/alarms/hits", ids=late)
    assert admin.get("/alarms").json == {"ringing": False, "banner": "", "unreviewed": "3"}


def test_a_fault_stays_until_acknowledged_even_once_over():
    board, first, second = FaultBoard(), *(Fault(id, "camera_dead", "door", "Dead.", 0) for id in "ab")

    def shown(*active):
        return [(notice.fault.id, notice.over, notice.acknowledged) for notice in board.notices(list(active))]

    assert shown(first) == [("a", False, False)]
    assert shown() == [("a", True, False)]
    assert shown(second) == [("b", False, False)]
    board.acknowledge("b")
    assert shown(second) == shown(second) == [("b", False, True)]
    worse = replace(second, severity=1, worsened=1)
    assert shown(worse) == [("b", False, False)]
    assert not board.acknowledge(second.telling)
    assert board.acknowledge(worse.telling)
    assert shown() == []


def test_an_error_page_rings_too_but_only_behind_the_login(site, guard):
    assert "Possible match" in guard.get("/hits/erased", headers={"Accept": "text/html"}).text
    assert NAME not in site.visitor().get("/nowhere", headers={"Accept": "text/html"}).text


def test_the_system_page_tells_of_messages_that_were_given_up(site, guard):
    assert "Undelivered" not in guard.read("/system")
    with writing(site.db):
        set_meta(site.db, "outbox_given_up", 3)
    assert "3 messages" in guard.read("/system")


def test_hits_that_were_only_logged_stay_out_of_the_way_unless_asked_for(site, admin):
    real, logged = site.hit.id, site.copy_hit(100, alerts=False)
    for path, expected in {
        "/hits": [real, logged],
        "/hits?status=unreviewed": [real],
        "/hits?status=unreviewed&alerts=false": [logged],
        "/hits?status=unreviewed&list=watchlist": [real, logged],
        "/live/latest": [real],
        "/?logged=1": [real, logged],
    }.items():
        assert listed(admin.read(path)) == expected, path
    assert admin.get("/alarms").json["unreviewed"] == "1"
    assert logged not in admin.read(f"/hits/{real}")
    assert [hit["id"] for hit in site.api().get("/api/v1/hits?status=unreviewed").json["hits"]] == [real, logged]
    assert logged in admin.do("/hits/export?status=unreviewed").text
    button = re.search('action="(/hits/export[^"]+)"', admin.read("/hits?status=unreviewed"))[1]
    assert logged not in admin.do(button.replace("&amp;", "&")).text
