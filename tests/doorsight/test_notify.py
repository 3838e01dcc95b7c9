import subprocess
import sys

import pytest
from click.testing import CliRunner

from device.alerts.notify import managing
from device.store import destinations
from doorsight.cli import doorsight
from doorsight.context import Context
from models.errors import UserError
from tests.support.receivers import Receiver


def test_a_webhook_is_added_tested_edited_and_removed_and_its_secrets_are_never_shown_again(box, db):
    with Receiver(401) as receiver:
        secret = box.run("notify", "add", "Panel", "-", input=f"http://u:hunter2@{receiver.place}/hunter2\n").stdout
        refused = box.run("notify", "test", "panel", status=1).stderr
        box.run("notify", "edit", "Panel", "--list", "watchlist", "--faults")
        (row,) = box.json("notify", "list")
        receiver.answer = 200
        box.run("notify", "test", "Panel")
    assert secret == destinations.find(db, "Panel").secret + "\n"
    assert refused == "Error: The test did not reach the destination: it answered 401 (Unauthorized).\n"
    assert (row["url"], row["lists"], row["faults"]) == (f"{receiver.url}/…", ["watchlist"], True)
    assert (row["problem"], receiver.taken[0].path) == ("it answered 401 (Unauthorized)", "/hunter2")
    box.run("notify", "remove", "Panel")
    assert destinations.everyone(db) == []
    assert [word for word in ("hunter2", secret.strip()) if word in f"{row} {list(db['audit'].rows)}"] == []


@pytest.mark.parametrize(
    ("name", "url"),
    [
        *(("A", url) for url in ("", "hunter2", "nothing://hunter2", "tgram://hunter2", "syslog://hunter2", "dbus://")),
        *(("A", url) for url in ("http://", "http://u:hunter2/x@localhost", "http://[hunter2", "http://localhost/…")),
        ("A", "tgram://123456789:hunter2"),
        ("A", "ntfy://localhost/hunter2 ntfy://localhost/b"),
        ("ntfy://localhost/hunter2", "http://localhost"),
        (" ", "http://localhost"),
        ("taken", "http://localhost"),
    ],
)
def test_bad_input_is_refused_in_one_line_that_quotes_no_url(db, name, url, caplog):
    managing.add(db, "Taken", "http://localhost", "test")
    with pytest.raises(UserError) as refusal:
        managing.add(db, name, url, "test")
    assert "hunter2" not in f"{refusal.value}{caplog.text}"
    assert "\n" not in str(refusal.value)
    assert len(destinations.everyone(db)) == 1


def test_a_telegram_bot_with_a_chat_is_taken(db):
    assert managing.add(db, "Phone", "tgram://123456789:hunter2/42", "test").shown == "tgram://…"


def test_a_service_cannot_become_a_webhook_which_would_get_the_names(db):
    managing.add(db, "Phone", "ntfy://localhost/topic", "test")
    with pytest.raises(UserError, match="Add another destination"):
        managing.edit(db, "Phone", "test", None, "http://localhost/topic")


def test_no_names_is_refused_for_a_webhook_which_would_get_them(db, folder):
    managing.add(db, "Panel", "http://localhost", "test")
    for words in ("add Phone https://localhost/topic", "edit Panel"):
        done = CliRunner().invoke(doorsight, f"notify {words} --no-names", obj=Context(folder.path))
        assert (done.exit_code, "always gets names" in done.output) == (1, True)
    assert len(destinations.everyone(db)) == 1


def test_apprise_is_loaded_only_for_a_service():
    script = "import sys, doorsight.daemon, dashboard.destinations; sys.exit('apprise' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
