import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from device.base.settings import RETENTION
from device.base.settings_file import SettingsFile
from models.errors import UserError


@pytest.fixture
def file(tmp_path):
    return SettingsFile(tmp_path / "doorsight.toml")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_writing_keeps_the_comments_the_mode_the_owner_and_a_link(file, tmp_path, end):
    lines = ["# Ours", "keep_hits_days = 7  # by contract", "home_assistant = true", "quota_mb = 5"]
    (real := tmp_path / "real.toml").write_bytes(end.join(lines).encode())
    real.chmod(0o640)
    os.chown(real, *(owner := (os.getuid() or 1500, os.getgid() or 1501)))
    file.path.symlink_to(real)
    file.write({"keep_hits_days": 14, "home_assistant": None, "mqtt": 'mqtt://zoë:a"b\\c#@host'})
    assert real.read_bytes().startswith(f"# Ours{end}keep_hits_days = 14  # by contract{end}quota_mb = 5".encode())
    assert file.written() == {"keep_hits_days": 14, "quota_mb": 5, "mqtt": 'mqtt://zoë:a"b\\c#@host'}
    assert (real.stat().st_mode & 0o777, (real.stat().st_uid, real.stat().st_gid)) == (0o640, owner)


@pytest.mark.parametrize(("end", "written"), [("\r\n", "\r\n"), ("\r", "\n"), ("\r\r\n", "\r\n\r\n")])
def test_whatever_line_ends_can_be_read_can_be_written_and_are_not_mixed(file, end, written):
    file.path.write_bytes(f"\ufeff# Ours{end}quota_mb = 5".encode())
    file.write({"keep_hits_days": 14})
    assert file.path.read_bytes().decode().startswith(f"# Ours{written}quota_mb = 5")
    assert file.path.read_bytes().count(b"\r") in (0, file.path.read_bytes().count(b"\n"))
    assert file.written() == {"quota_mb": 5, "keep_hits_days": 14}


def test_writers_at_once_make_one_private_file_and_lose_no_change(file):
    def count_up(name):
        for value in range(1, 6):
            file.write({name: value})
            assert file.written()[name] == value

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_up, RETENTION))
    assert file.written() == dict.fromkeys(RETENTION, 5)
    assert (list(file.path.parent.iterdir()), file.path.stat().st_mode & 0o777) == ([file.path], 0o600)


def test_a_change_may_mend_the_file_and_may_not_spoil_it(file):
    file.path.write_text("keep_hit_days = 7\n")
    for changes, told in [
        ({"quota_mb": 1}, "has an unknown setting"),
        ({"keep_hit_days": None, "quota": None}, "no setting 'quota'. The nearest known one is 'quota_mb'"),
        ({"keep_hit_days": None, "quota_mb": 0}, "greater than 0"),
    ]:
        with pytest.raises(UserError, match=told):
            file.write(changes)
        assert file.path.read_text() == "keep_hit_days = 7\n"
    file.write({"keep_hit_days": None})
    assert file.path.read_text().startswith("# Doorsight")  # an empty one would be taken for a failed save


def test_a_pipe_is_not_replaced(file):
    os.mkfifo(file.path)
    with pytest.raises(UserError, match="not an ordinary file"):
        file.write({"quota_mb": 1})
