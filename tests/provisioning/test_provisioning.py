"""What can be checked without installing. test_container.py runs the installer."""

import re
import subprocess
import sys

import pytest

from device.base.settings import Settings
from device.base.settings_file import SettingsFile
from tests.provisioning.container import ROOT
from tests.provisioning.shell import installer

PROVISIONING = ROOT / "provisioning"


def test_the_scripts_pass_shellcheck():
    command = ["shellcheck", "--external-sources", "--check-sourced", "install.sh", "provisioning/doorsight"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_unit_scores_three_or_better():
    command = ["systemd-analyze", "security", "--offline=true", PROVISIONING / "systemd/doorsight.service"]
    assert float(re.search(r"service: ([\d.]+)", subprocess.check_output(command, text=True))[1]) <= 3.0


def test_the_example_settings_are_the_defaults(tmp_path):
    lines = re.findall(r"(?m)^# (\w+ = .*)", (PROVISIONING / "doorsight.toml").read_text())
    (example := tmp_path / "example.toml").write_text("\n".join(lines))
    assert len(lines) > 5
    assert SettingsFile(example).load().model_dump() == Settings().model_dump()


def test_the_installer_changes_one_setting_and_keeps_the_rest(tmp_path):
    def setting(*arguments, given=None):
        command = [sys.executable, ROOT / "provisioning/install/setting.py", file, *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout

    rest = '# A comment\naccepted_licences = [\n  "one",\n]\n'
    (file := tmp_path / "doorsight.toml").write_text(f"\ufeff{rest}'mqtt' = '''\nold'''\n")
    setting("mqtt", "-", given='mqtts://zoë:a"b\\c#@host\n')
    assert setting("mqtt") == 'mqtts://zoë:a"b\\c#@host\n'
    setting("listen", "-", given="127.0.0.1:1\n")
    setting("mqtt", "-", given="\n")
    assert file.read_text() == f'{rest}listen = "127.0.0.1:1"\n'


@pytest.fixture
def on_jetson(tmp_path):
    def on_jetson(release, script):
        (file := tmp_path / "nv_tegra_release").write_text(
            f"# {release}, GCID: 1, BOARD: generic\n# KERNEL_VARIANT: oot\n"
        )
        return installer(script, L4T=file)

    return on_jetson


@pytest.mark.parametrize(("major", "minor"), [(35, "6.0"), (36, "3.0")])
def test_a_jetpack_before_6_1_is_refused(on_jetson, major, minor):
    done = on_jetson(f"R{major} (release), REVISION: {minor}", "check_jetpack")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "JetPack 6.1" in line and f"has L4T {major}.{minor}" in line


@pytest.mark.parametrize(
    ("release", "needed"),
    [
        ("R36 (release), REVISION: 4.0", True),
        ("R36 (release), REVISION: 10.1", True),
        ("R38 (release), REVISION: 2.0", False),
        ("A vendor's own words", False),
    ],
)
def test_only_jetpack_6_gets_the_dla_compiler(on_jetson, release, needed):
    blank = 'is_installed() { false; }; wants_own_broker() { false; }; say() { echo "$*" && exit; }'
    packages = on_jetson(release, f"{blank}; check_jetpack; install_packages").stdout.split()
    assert {"gcc", "python3-libnvinfer", "gstreamer1.0-plugins-bad"} < set(packages)
    assert ("nvidia-l4t-dla-compiler" in packages) == needed
