"""Passes that could not be judged, from the pipeline to pages, the API, health, metrics and the fault."""

import random
from dataclasses import replace
from itertools import accumulate
from typing import get_args

from device.recognition.faces.flaws import Flaw
from device.service import faults
from device.service.unjudged import REMEDIES, UnjudgedTally
from device.store import cameras, passes
from device.store.pictures import jpeg
from doorsight.demo.clip import camera
from tests.device.alerts.parts import a_hit, check_payloads
from tests.device.service.test_service import values
from tests.support.clips import Walker, orl, pictures
from tests.support.processes import wait_until


def reasons(flaws):
    return [tally.reason for tally in accumulate(flaws, UnjudgedTally.after, initial=UnjudgedTally())][1:]


def test_each_reason_has_a_remedy():
    assert tuple(REMEDIES) == get_args(Flaw)


def test_a_camera_is_poor_when_most_passes_are_unjudged_however_long_it_was_good_and_until_it_is_good_again():
    told = reasons([None] * 500 + ["blurred"] + ["dark"] * 99 + [None] * 8)
    assert told == [None] * 507 + ["dark"] * 100 + [None]
    assert reasons(["dark", "dark", None] * 8)[-1] == "dark"


def test_a_camera_that_fails_one_pass_in_five_is_not_poor():
    assert set(reasons(random.Random(0).choices([None, "turned away"], [4, 1], k=5000))) == {None}


def test_a_distant_face_is_not_called_unrecognised(site, guard):
    far = Walker(orl(20), [(0.2, 100, 100, 32), (1.6, 130, 110, 32)])
    with camera([jpeg(picture) for picture in pictures([far], 6, size=(320, 240))], 15) as address:
        cameras.add(site.db, "Far", address, "test")
        stored, *_ = wait_until(lambda: [one for one in passes.latest(site.db, 9, None) if one.camera == "Far"])
    page = guard.read(f"/passes/{stored.id}")
    assert "Not judged (too small)" in page
    assert REMEDIES["too small"] in page
    assert "Not recognised" not in page
    assert "Not judged (too small)" in guard.read("/passes")
    assert "Not recognised" in guard.read(f"/passes/{passes.latest(site.db, 9, None, unmatched=True)[-1].id}")
    told = site.api("guard", "reviewer").get(f"/api/v1/passes/{stored.id}").json
    assert (told["unjudged"], told["remedy"]) == ("too small", REMEDIES["too small"])


def test_each_camera_has_its_shares_and_a_fault_until_its_zone_is_changed(open_site, broker, monkeypatch):
    def told(state):
        events = [event["data"] for event in alarm.events("fault")]
        return [one["text"] for one in events if (one["kind"], one["state"]) == ("camera_poor", state)]

    monkeypatch.setattr(faults, "CLEAR_SECONDS", 0.1)
    site = open_site(mqtt=broker.url, keep_unmatched_minutes=0)
    with broker.subscriber() as alarm, camera([jpeg(orl(1)[:30]), jpeg(orl(2)[:30])], 10) as address:
        door = cameras.add(site.db, "Porch", address, "test")
        wait_until(lambda: site.appliance.cameras.watched)
        for flaw in [None, "blurred", *["dark"] * 8]:
            record = a_hit(None, camera=door.id).record
            site.appliance.recorder.report(replace(record, match=None, alert_frame=None, unjudged=flaw))
        (text,) = wait_until(lambda: told("raised"))
        assert text == f"Most passes at Porch cannot be judged: dark. {REMEDIES['dark']}"
        (health,) = site.appliance.health(site.db)["cameras"]
        assert health["unjudged"] == dict.fromkeys(REMEDIES, 0) | {"dark": 0.8, "blurred": 0.1}
        metrics = site.api().get("/metrics").text
        assert f'unjudged_ratio{{camera="{door.id}",name="Porch",reason="dark"}} 0.8' in metrics
        assert values(metrics)["camera_recent_passes", "Porch"] == 10
        page = site.visitor("admin").read(f"/cameras/{door.id}")
        assert all(words in page for words in ("90%", "80%", REMEDIES["dark"], REMEDIES["blurred"]))
        cameras.set_zone(site.db, door.id, [[0, 0], [1, 0], [1, 1]], "test")
        wait_until(lambda: told("cleared"))
        check_payloads(alarm)
