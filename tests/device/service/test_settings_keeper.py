"""A running appliance follows its settings file."""

import pytest

from device.recognition.matching.matcher import Matcher
from device.service import faults
from device.store import audit
from device.store.database import has
from tests.dashboard.site import Site
from tests.support.mosquitto import Mosquitto
from tests.support.processes import wait_until
from tests.support.records import DAY, add_pass


@pytest.fixture
def site(open_site, folder):
    folder.settings.write_text("keep_hits_days = 90\n")
    site = open_site(file=True)
    assert wait_until(lambda: changes(site)) == [("settings file", "keep_hits_days from 30 to 90")]
    return site


def changes(site):
    return [(one.actor, one.subject) for one in reversed(audit.latest(site.db, 99, containing=" from "))]


def trouble(site):
    return "".join(one.text for one in site.appliance.settings_keeper.troubles())


def test_an_edit_reaches_the_matcher_and_the_audit_trail_and_says_what_waits_for_a_restart(site, guard):
    box = site.appliance
    feature, revision = box.matcher.gallery.raw[0], box.matcher.revision
    site.folder.settings.write_text('keep_hits_days = 90\nfalse_alerts_per_1000 = 20\ndecoder = "ffmpeg"')
    assert wait_until(lambda: changes(site)[1:]) == [
        ("settings file", "false_alerts_per_1000 from 1 to 20"),
        ("settings file", 'decoder from "auto" to "ffmpeg"'),
    ]
    fresh = Matcher(box.matcher.model, 20)
    fresh.known = box.matcher.known
    assert box.matcher.match(feature) == fresh.match(feature)
    assert box.matcher.revision > revision
    assert box.settings.decoder == "auto"
    assert "restart of Doorsight: <code>decoder</code>" in guard.read("/system")


def test_a_file_that_goes_wrong_keeps_the_last_good_settings_and_is_a_fault(site, admin, monkeypatch):
    monkeypatch.setitem(faults.RAISE_SECONDS, "settings", 0)
    box, file = site.appliance, site.folder.settings
    before = box.settings
    for text, told in [
        ('two_person_review = true\nmqtt = "mqtt://me:hunter2@', "not valid TOML"),
        ('mqtt = "mqtts://127.0.0.1:1"\nmqtt_ca = "~nobody here/ca.pem"', "Cannot read"),
        ("", "empty or gone"),
    ]:
        file.write_text(text)
        assert told in admin.send("/system/settings", quota_mb="20000").json["error"]
        assert (box.settings, file.read_text()) == (before, text)
    (fault,) = wait_until(lambda: box.faults.active)
    assert (fault.kind, fault.subject) == ("settings", "file")
    file.write_text("keep_hits_days = 91")
    wait_until(lambda: box.settings.keep_hits_days == 91 and not trouble(site))


def test_an_edit_that_would_erase_hits_waits_for_an_admin(site, admin):
    box, old = site.appliance, site.copy_hit(40 * DAY)
    site.folder.settings.write_text("keep_hits_days = 9\nkeep_audit_days = 300\nmqtt_pictures = true")
    wait_until(lambda: box.settings.mqtt_pictures)
    assert "keep_hits_days to 9" in trouble(site)
    admin.do("/system/settings", keep_hits_days="90")
    assert (trouble(site), box.settings.keep_hits_days, box.settings.keep_audit_days) == ("", 90, 300)

    site.folder.settings.write_text("keep_audit_days = 300")  # as when it is cut short: the default is lower
    wait_until(lambda: "keep_hits_days to 30" in trouble(site))
    assert has(site.db, "hits", old)
    assert "keep_hits_days" not in str(changes(site)[1:])
    answer = admin.do("/system/settings", keep_hits_days="30", agreed="a question about other values").json
    assert "This erases 1 hit," in answer["result"]
    admin.do("/system/settings", keep_hits_days="30", agreed=answer["result"].split('value="')[1].split('"')[0])
    wait_until(lambda: not has(site.db, "hits", old))
    assert not trouble(site)


def test_a_crash_confirms_no_shorter_retention_and_a_restart_that_was_asked_for_does(folder, models, db, ada):
    add_pass(db, "old", ada, age=10 * DAY, hit=True)
    with Site(folder, models, file=True) as site:
        folder.settings.write_text("keep_hits_days = 7")
        site.appliance.settings_keeper.follow(db)
        site.appliance.failed.set()
    with Site(folder, models, file=True) as site:
        wait_until(lambda: "keep_hits_days to 7" in trouble(site))
        assert (site.appliance.settings.keep_hits_days, has(db, "hits", "old")) == (30, True)
    with Site(folder, models, file=True):
        wait_until(lambda: not has(db, "hits", "old"))


def test_alerts_move_to_a_new_broker_and_home_assistant_is_told(site, broker, tmp_path):
    with Mosquitto(tmp_path / "other") as other, broker.subscriber() as first, other.subscriber() as second:
        site.folder.settings.write_text(f'mqtt = "{broker.url}"')
        first.wait_for("health")
        site.folder.settings.write_text(f'mqtt = "{other.url}"')
        assert second.wait_for("health")[0]["broker"]["address"] == other.url
        wait_until(lambda: first.on("status")[-1].payload == b"offline")
        site.folder.settings.write_text(f'mqtt = "{other.url}"\nhome_assistant = true')
        assert second.wait_for("config")[0]["device"]["configuration_url"] == site.appliance.settings.dashboard_url
