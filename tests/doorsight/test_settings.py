from click.testing import CliRunner

from device.store import audit
from device.store.database import has
from doorsight.cli import doorsight
from doorsight.context import Context
from tests.support.processes import wait_until
from tests.support.records import DAY, add_pass


def settings(folder, *words, status=0, input=""):
    done = CliRunner().invoke(doorsight, ["settings", *words], input=input, obj=Context(folder.path))
    assert done.exit_code == status, done.output
    return done.output


def test_set_checks_and_writes_and_shows_no_password(folder, db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOORSIGHT_QUOTA_MB", "5")
    for words, told in [
        ("keep_hits_days -1", "greater than 0"),
        ("keep_hit_days 1", "'keep_hits_days'"),
        ("embedder caf\udce9", "UTF-8"),
        ("quota_mb 9", "DOORSIGHT_QUOTA_MB"),
        ("mqtt mqtts://127.0.0.1:1 mqtt_ca ca.pem", f"Cannot read {tmp_path}/ca.pem"),
    ]:
        assert told in settings(folder, "set", *words.split(), status=1)
    assert not folder.settings.exists()
    said = settings(folder, "set", "mqtt", "-", "accepted_licences", "a,b", input="mqtt://me:hunter2@127.0.0.1:1\n")
    said += settings(folder, "list") + settings(folder, "unset", "mqtt") + str(audit.latest(db, 9))
    assert (said.count("mqtt://me:***@127.0.0.1:1"), said.count("hunter2")) == (4, 0)
    assert Context(folder.path).settings_file.written() == {"accepted_licences": ["a", "b"]}


def test_a_running_daemon_takes_up_a_change_and_tells_what_it_cannot(box, folder, db, ada):
    add_pass(db, "old", ada, age=10 * DAY, hit=True)
    with box.daemon(DOORSIGHT_HOME_ASSISTANT="false"):
        wait_until(lambda: "DOORSIGHT_HOME_ASSISTANT" in settings(folder, "list"))
        assert "--listen" in settings(folder, "set", "listen", "127.0.0.1:1", status=1)
        assert "DOORSIGHT_HOME_ASSISTANT" in settings(folder, "set", "home_assistant", "true", status=1)
        assert "Give that file" in settings(folder, "list", "--config", str(box.data / "other.toml"), status=1)
        assert "waits for a restart" in settings(folder, "set", "decoder", "ffmpeg")
        folder.settings.write_text(folder.settings.read_text() + "keep_hits_days = 7\n")
        waiting = {row["name"]: row["waits_for"] for row in box.json("settings", "list") if row["waits_for"]}
        assert waiting == {"decoder": "restart", "keep_hits_days": "confirmation"}
        assert "This erases 1 hit," in settings(folder, "set", "keep_hits_days", "7", input="n\n", status=1)
        assert has(db, "hits", "old")
        assert "This erases 1 hit," in settings(folder, "set", "keep_hits_days", "7", "--yes")
        wait_until(lambda: not has(db, "hits", "old"))
    assert [one.actor for one in audit.latest(db, 9, containing=" from ")] == ["command line"] * 2
