"""install.sh from a blank Debian to an uninstall. The tests share one container, and each builds on those before."""

import json
import re
import shlex
import shutil

import pytest

from tests.provisioning.container import booted, prepare
from tests.support.clips import approach, orl, orl_path, write_clip
from tests.support.processes import wait_until

pytestmark = pytest.mark.container

INSTALL = "/src/install.sh --wheels /mnt/wheels --models /mnt/models"
CLIENT = "/opt/doorsight/current/venv/bin/python /src/tests/provisioning/client.py"
HOME = "/home/operator1"
ADDRESS = "192.0.2.7"
PASSWORD = "correct horse battery"


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    prepare()
    with booted(tmp_path_factory.mktemp("container")) as container:
        # A web server that was there first, and an address on a network that leads nowhere.
        container.run("apt-get install -qq --no-install-recommends nginx-light iproute2")
        container.run(f"ip address add {ADDRESS}/32 dev lo scope global")
        yield container


def service(machine, name):
    return machine.out(f"systemctl show --value --property {name} doorsight")


def names(machine):
    return sorted(json.loads(line)["name"] for line in machine.out("doorsight people list --json").splitlines())


def hits(machine):
    query = "import sqlite3; print(len(sqlite3.connect('doorsight.db').execute('SELECT * FROM hits').fetchall()))"
    as_service = "setpriv --reuid doorsight --regid doorsight --clear-groups"
    return int(machine.out(f'cd /var/lib/doorsight; {as_service} python3 -c "{query}"'))


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ("--purge", 2, "goes with --uninstall"),
        ("--host 'a;b'", 2, "--host takes"),
        ("--port=99999", 2, "--port takes"),
        ("--models /mnt/wheels", 2, "no .onnx file"),
        ("--mqtt", 2, "needs a value"),
        ("--host door.example", 1, "cannot resolve"),
    ],
)
def test_a_wrong_option_gets_one_line_and_changes_nothing(machine, options, status, cause):
    (line,) = machine.run(f"/src/install.sh {options}", status).stderr.splitlines()
    assert cause in line
    assert not machine.path("/opt/doorsight").exists()


def test_install_serves_the_dashboard_over_tls(machine):
    others = "find /etc/nginx -type f | sort | xargs sha256sum; systemctl is-enabled nginx"
    before = machine.out(others)
    done = machine.run(INSTALL)
    print(done.stderr, done.stdout)
    assert f"Dashboard:    https://{ADDRESS}\n" in done.stdout
    assert f"Set-up code:  {machine.out('doorsight users setup-code')}" in done.stdout
    assert not re.search("^failed", done.stderr, re.MULTILINE)
    page = machine.out(f"{CLIENT} https://{ADDRESS}/")
    assert "set-up code" in page.lower()
    assert "Secure" in page
    assert machine.out(others) == before
    assert machine.run("systemctl is-active mosquitto", None).stdout == "inactive\n"
    assert "sface on cpu" in service(machine, "StatusText")
    machine.run("systemctl is-active doorsight-backup.timer; touch -cd '2 days ago' /var/lib/doorsight/.backup-nightly")
    wait_until(lambda: "No backup was made" in service(machine, "StatusText"), what="the fault")
    machine.run("systemctl start doorsight-backup; rm /var/lib/doorsight/backups/*.backup")
    wait_until(lambda: "backup" not in service(machine, "StatusText"), what="the fault's end")


def test_the_units_are_valid_and_hardened(machine):
    machine.run("systemd-analyze verify --recursive-errors=no /etc/systemd/system/doorsight*.{service,timer}")
    score = re.search(
        r"exposure level for doorsight.service: ([\d.]+)", machine.out("systemd-analyze security doorsight")
    )
    print(score[0])
    assert float(score[1]) <= 3.0


def test_sudo_doorsight_reads_and_writes_the_operators_files_and_spoils_no_owner(machine):
    for person in (1, 2):
        shutil.copy(orl_path(person), machine.path(f"{HOME}/{person}.pgm"))
    machine.run(f"chown operator1 {HOME}/*.pgm; chmod 600 {HOME}/*.pgm")
    machine.run(f"cd {HOME}; doorsight people add 'Ada Lovelace' 1.pgm; doorsight people add 'Bob Erased' 2.pgm")
    machine.run(f"cd {HOME}; doorsight people export people.zip; doorsight cameras list")
    assert machine.out(f"stat -c '%U %a' {HOME}/people.zip") == "operator1 600"
    assert machine.out("find /var/lib/doorsight ! -user doorsight -o ! -type l -perm /077") == ""
    refused = machine.run("setpriv --reuid 1500 --regid 1500 --clear-groups doorsight people list", 1)
    assert "sudo doorsight people list" in refused.stderr
    assert "already running" in machine.run("doorsight run", 1).stderr


def test_a_video_becomes_a_hit_on_the_broker(machine):
    write_clip(machine.path("/srv/door.mp4"), [approach(orl(1), start=3)], 7)
    account = shlex.quote(machine.out("doorsight mqtt account alarm --json"))
    listening = f"timeout 120 {CLIENT} hit {account} & sleep 2"
    hit = json.loads(machine.out(f"{listening}; doorsight cameras add Door /srv/door.mp4 >&2; wait $!"))
    assert hit["data"]["person"]["name"] == "Ada Lovelace"
    assert hit["data"]["url"] == f"https://{ADDRESS}/hits/{hit['id']}"
    entry = json.loads(machine.out(f"journalctl --output json DOORSIGHT_HIT={hit['id']}"))
    assert (entry["PRIORITY"], entry["SYSLOG_IDENTIFIER"], entry["DOORSIGHT_CAMERA"]) == ("6", "doorsight", "Door")
    machine.run("doorsight cameras remove Door")


def test_the_service_and_the_command_change_settings_and_no_other_file(machine):
    file = "/var/lib/doorsight/doorsight.toml"
    machine.run("doorsight users add manager --role admin", input=f"{PASSWORD}\n")
    before = service(machine, "MainPID"), machine.out(f"stat -c '%U %a' {file}; grep '^#' {file}")
    machine.run(f"{CLIENT} set https://{ADDRESS} manager '{PASSWORD}' false_alerts_per_1000 2")
    machine.run(f"cd {HOME}; doorsight settings set keep_audit_days 400")
    assert machine.out(f"tail -2 {file}") == "false_alerts_per_1000 = 2\nkeep_audit_days = 400"
    assert (service(machine, "MainPID"), machine.out(f"stat -c '%U %a' {file}; grep '^#' {file}")) == before
    machine.run(f"echo 'decoder = 1' >> {file}")
    wait_until(lambda: "last good settings" in service(machine, "StatusText"), what="the fault")
    assert "waits for a restart" in machine.out("doorsight settings set decoder ffmpeg")
    wait_until(lambda: "settings" not in service(machine, "StatusText"), what="the fault's end")

    machine.run(f"systemctl stop doorsight; cp {file} /etc/door.toml; chmod 644 /etc/door.toml; mv {file} /srv/kept")
    machine.run(f"ln -s /etc/door.toml {file}")
    for command in ("doorsight", "doorsight --models /mnt/models"):
        assert "Cannot write /etc/door.toml" in machine.run(f"{command} settings set quota_mb 20000", 1).stderr
    machine.run(f"cmp /etc/door.toml /srv/kept; mv /srv/kept {file}; systemctl start doorsight")


def test_a_frozen_inference_loop_is_restarted(machine):
    command = "/opt/doorsight/current/venv/bin/python /src/tests/provisioning/freezing.py run"
    drop_in = machine.path("/etc/systemd/system/doorsight.service.d/freeze.conf")
    drop_in.parent.mkdir()
    drop_in.write_text(f"[Service]\nExecStart=\nExecStart={command}\n")
    machine.run("systemctl daemon-reload; systemctl restart doorsight; touch /var/lib/doorsight/freeze")
    wait_until(lambda: "stalled" in service(machine, "StatusText"), 60, "the status")
    assert "503" in machine.run(f"{CLIENT} https://{ADDRESS}/healthz", 1).stderr
    wait_until(lambda: (service(machine, "NRestarts"), service(machine, "SubState")) == ("1", "running"), 120)
    journal = machine.out("journalctl --unit doorsight")
    assert "Watchdog timeout" in journal
    assert "turn_or_hang" in journal
    assert machine.out(f"{CLIENT} https://{ADDRESS}/healthz").endswith("ok")
    drop_in.unlink()
    machine.run("systemctl daemon-reload; systemctl stop doorsight")
    assert service(machine, "Result") == "success"
    machine.run("systemctl start doorsight")


def test_on_a_jetson_the_service_reaches_each_new_argus_socket(machine):
    def activate():
        parts = "for part in /src/provisioning/install/*.sh; do . $part; done"
        machine.run(f"{parts}; activate $(readlink /opt/doorsight/current); systemctl restart doorsight")
        enter = f"nsenter --mount --target {service(machine, 'MainPID')}"
        return f"{enter} setpriv --reuid doorsight --regid doorsight --clear-groups"

    machine.run("touch /etc/nv_tegra_release")
    as_service = activate()
    argus = "import socket; argus = socket.socket(socket.AF_UNIX); path = '/tmp/argus_socket'"
    serve = f"{argus}; argus.bind(path); argus.listen(); argus.settimeout(60); print(flush=True); argus.accept()"
    connect = f'{as_service} python3 -c "{argus}; argus.connect(path)"'
    for _ in range(2):
        machine.run(f'umask 0; python3 -c "{serve}" | {{ read; {connect}; }}; rm /tmp/argus_socket')
    assert "Read-only" in machine.run(f"{as_service} touch /tmp/host/file", 1).stderr
    machine.run("rm /etc/nv_tegra_release")
    assert machine.out(f"{activate()} ls /tmp") == ""


def test_an_upgrade_keeps_data_and_settings_and_erasure_reaches_its_backup_and_the_timers(machine):
    machine.run("echo 'keep_hits_days = 12' >> /var/lib/doorsight/doorsight.toml; systemctl start doorsight-backup")
    kept = "cd /var/lib/doorsight; cat doorsight.toml broker.json tls/*; systemctl is-enabled doorsight-backup.timer"
    before = machine.out(kept)
    machine.run("sed -i 's/^version = .*/version = \"99.0\"/' /src/pyproject.toml")
    machine.run("/src/install.sh --wheels /mnt/wheels")
    assert machine.out("doorsight --version").endswith("99.0")
    assert (names(machine), hits(machine), machine.out(kept)) == (["Ada Lovelace", "Bob Erased"], 1, before)
    assert len(machine.out("grep -rl 'Bob Erased' /var/lib/doorsight/backups").split()) == 2
    machine.run("doorsight people remove 'Bob Erased' --yes")
    machine.run("grep -rl 'Bob Erased' /var/lib/doorsight", 1)


def test_a_version_that_migrates_and_then_fails_is_rolled_back(machine):
    machine.run("""
        cp -r /src /broken; cd /broken
        sed -i 's/^version = .*/version = "100.0"/' pyproject.toml
        echo 'SCHEMA = "CREATE TABLE later (id)"' > device/store/migrations/m99_later.py
        echo 'def create_app(_): raise RuntimeError("a broken release")' >> dashboard/app.py
    """)
    done = machine.run("/broken/install.sh --wheels /mnt/wheels --port 9443", 1)
    assert "a broken release" in done.stderr
    assert machine.out("doorsight --version").endswith("99.0")
    assert (names(machine), hits(machine), service(machine, "SubState")) == (["Ada Lovelace"], 1, "running")
    assert machine.out(f"{CLIENT} https://{ADDRESS}/healthz").endswith("ok")


def test_the_installer_puts_no_odd_address_from_the_settings_in_the_proxys_configuration(machine):
    listen = machine.out("grep -oP 'proxy_pass http://\\K[^;]+' /etc/doorsight/nginx.conf | head -1")
    machine.run("doorsight settings set listen 'door;way:8080'")
    parts = "for part in /src/provisioning/install/*.sh; do . $part; done; SOURCE=/src RELEASE=/opt/doorsight/current"
    assert "not a plain HOST:PORT" in machine.run(f"{parts}; set_up_proxy", 1).stderr
    machine.run(f"doorsight settings set listen {listen}; grep -q {listen} /etc/doorsight/nginx.conf")


def test_a_new_host_reaches_links_certificates_and_the_broker(machine):
    machine.run(f"echo '{ADDRESS} door.example' >> /etc/hosts")
    assert "https://door.example\n" in machine.run("/src/install.sh --wheels /mnt/wheels --host door.example").stdout
    assert machine.out(f"{CLIENT} https://door.example/healthz").endswith("ok")
    assert "mqtts://door.example:8883" in machine.out("doorsight mqtt test")


def test_an_uninstall_keeps_the_data(machine):
    machine.run("/src/install.sh --uninstall")
    assert machine.out("systemctl list-unit-files --no-legend | grep doorsight || true") == ""
    machine.run("ss -Hltn | grep -E ':(443|8080|8883) ' || test -e /usr/local/bin/doorsight", 1)
    count = "ls /var/lib/doorsight/backups | wc -l"
    before = int(machine.out(count))
    machine.run("/src/install.sh --wheels /mnt/wheels --no-backup-timer")
    assert (names(machine), hits(machine), int(machine.out(count))) == (["Ada Lovelace"], 1, before + 1)
    machine.run("systemctl is-enabled doorsight-backup.timer || test -e /var/lib/doorsight/.backup-nightly", 1)


def test_a_backup_restores_onto_a_blank_box(machine):
    keys = "cat /var/lib/doorsight/{broker.json,tls/*,broker/ca.key}"
    before = machine.out(keys)
    backup = machine.out(f"doorsight backup {HOME}")
    assert machine.out(f"stat -c %U {backup}") == "operator1"
    machine.run("/src/install.sh --uninstall --purge")
    assert machine.out("ls -d {/opt,/etc,/var/lib,/var/cache}/doorsight* 2>/dev/null || true") == ""
    machine.run(INSTALL)
    assert "already running" in machine.run(f"doorsight restore --yes {backup}", 1).stderr
    machine.run(f"systemctl stop doorsight; doorsight restore --yes {backup}")
    machine.run("systemctl restart doorsight-mosquitto doorsight-proxy doorsight")
    assert (names(machine), hits(machine), machine.out(keys)) == (["Ada Lovelace"], 1, before)
    assert "alarm" in machine.out("doorsight mqtt account")
    assert machine.out(f"{CLIENT} https://{ADDRESS}/healthz").endswith("ok")


def test_a_box_joins_a_fleet_on_a_broker_that_is_left_alone(machine):
    machine.run("/src/install.sh --uninstall --purge; systemctl start mosquitto")
    before = machine.out("find /etc/mosquitto -type f | sort | xargs sha256sum")
    machine.run(f"{INSTALL} --mqtt mqtt://127.0.0.1:1883 --host door.example --port 9443")
    assert "https://door.example:9443" in machine.out("doorsight doctor")
    machine.run(f"cd {HOME}; doorsight people add 'Ada Lovelace' 1.pgm; doorsight fleet init side > token")
    machine.run("systemctl stop doorsight; cp -a /var/lib/doorsight /srv/leader; /src/install.sh --uninstall --purge")
    assert "Set-up code" not in machine.out(f"{INSTALL} --join {HOME}/token")
    leader = (
        "/opt/doorsight/current/venv/bin/doorsight --data /srv/leader --models /mnt/models run --listen 127.0.0.1:9000"
    )
    machine.run(f"systemd-run --unit leader {leader}")
    wait_until(lambda: names(machine) == ["Ada Lovelace"], 120, "the leader's watchlist")
    assert machine.out("find /etc/mosquitto -type f | sort | xargs sha256sum") == before
    assert not machine.path("/var/lib/doorsight-mosquitto").exists()
