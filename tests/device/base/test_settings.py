import pytest

from device.base.addresses import Broker, parse_broker
from device.base.settings import Settings
from device.base.settings_file import SettingsFile
from models.errors import UserError


def load(tmp_path, content, **options):
    file = tmp_path / "doorsight.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return SettingsFile(file, options).load()


def test_options_beat_variables_which_beat_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("DOORSIGHT_LISTEN", "127.0.0.1:2")
    monkeypatch.setenv("DOORSIGHT_KEEP_HITS_DAYS", "2")
    text = 'listen = "127.0.0.1:1"\nkeep_hits_days = 1\nfalse_alerts_per_1000 = 5'
    settings = load(tmp_path, text, listen="127.0.0.1:3", mqtt=None)
    assert (settings.listen, settings.keep_hits_days, settings.false_alerts_per_1000) == ("127.0.0.1:3", 2, 5)


def test_the_defaults_stay_on_this_machine():
    assert Settings().dashboard_url == "http://127.0.0.1:8080"
    assert not Settings().mqtt


@pytest.mark.parametrize(
    "content", [b"\xef\xbb\xbfkeep_hits_days = 7\r\n", 'keep_hits_days="7"', "  keep_hits_days\t=  7.0 # a week"]
)
def test_a_file_as_people_save_it(tmp_path, content):
    assert load(tmp_path, content).keep_hits_days == 7


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("keep_hit_days = 7", "nearest known one is 'keep_hits_days'"),
        ("MQTT = 'x'", "nearest known one is 'mqtt'"),
        ("[mqtt]\nhost = 'x'", "setting mqtt is wrong"),
        ("listen = 8080", "setting listen is wrong"),
        ("listen = '8080'", "should look like 127.0.0.1:8080"),
        ("listen = 127.0.0.1:8080", "line 1"),
        ("false_alerts_per_1000 = 0", "greater than 0"),
        ("false_alerts_per_1000 = nan", "false_alerts_per_1000"),
        ("false_alerts_per_1000 = true", "false_alerts_per_1000"),
        ("device_id = 'a/#'", "device_id"),
        ("runtime = 'gpu'", "'tensorrt'"),
        ("mqtt = 'http://me:hunter2@host'", "should look like mqtts://"),
        ("keep_hits_days = 7".encode("utf-16"), "Save it as UTF-8"),
        pytest.param("mqtt = " + "[" * 5000, "nested too deeply", id="nested"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(tmp_path, content, told):
    with pytest.raises(UserError) as refusal:
        load(tmp_path, content)
    assert told in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_a_misspelt_variable_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("DOORSIGHT_LISTN", "127.0.0.1:1")
    with pytest.raises(UserError, match="DOORSIGHT_LISTEN"):
        load(tmp_path, "")


def test_paths_in_the_file_are_beside_it(tmp_path):
    settings = load(tmp_path, 'mqtt_ca = "ca.pem"\nembedder = "own/model.toml"')
    assert (settings.mqtt_ca, settings.embedder) == (tmp_path / "ca.pem", str(tmp_path / "own/model.toml"))


@pytest.mark.parametrize(
    ("text", "broker"),
    [
        ("broker.example", Broker("broker.example", 8883, True, None, None)),
        ("localhost", Broker("localhost", 1883, False, None, None)),
        ("mqtt://broker.example/", Broker("broker.example", 1883, False, None, None)),
        ("mqtts://me:p@ss/#:@[::1]:1", Broker("::1", 1, True, "me", "p@ss/#:")),
        ("MQTT://me:a%40b@127.0.0.1:2", Broker("127.0.0.1", 2, False, "me", "a@b")),
    ],
)
def test_a_broker_off_loopback_needs_tls_unless_told(text, broker):
    assert parse_broker(text) == broker
