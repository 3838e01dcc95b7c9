"""Three real NATS servers behind HAProxy, on loopback, configured by the files in provisioning/cluster/."""

import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from device.alerts import certificates
from device.alerts.access import Access, Account
from device.alerts.connection import briefly
from models.errors import UserError
from tests.support.mosquitto import Subscriber
from tests.support.processes import free_port, is_listening, wait_until

FILES = Path(__file__).parents[2] / "provisioning/cluster"
NATS, HAPROXY = (shutil.which(name) or f"/usr/sbin/{name}" for name in ("nats-server", "haproxy"))
NODES = (1, 2, 3)
PASSWORD = "a-long-password"


class InsistentSubscriber(Subscriber):
    def _answered(self, refused):
        """NATS refuses a subscription that comes during an election."""
        if refused:
            self._client.subscribe(self._topic, qos=1)
        else:
            self._subscribed.set()


class Cluster(ExitStack):
    """`with Cluster(tmp_path) as cluster:`. A node keeps its ports and its store when it is started again."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.port = Path(folder) / "cluster", free_port()
        self.ca = self.folder / "ca.crt"
        self._ports = {kind: {node: free_port() for node in NODES} for kind in ("MQTT", "ROUTES", "CLIENTS")}
        self._processes = {}

    def url(self, user, port=None):
        return f"mqtts://{user}:{PASSWORD}@127.0.0.1:{port or self.port}"

    def subscriber(self, topic="doorsight/#", **options):
        return InsistentSubscriber(self.port, topic, user="alarm", password=PASSWORD, ca=self.ca, **options)

    def start(self, node):
        values = {kind: f"127.0.0.1:{ports[node]}" for kind, ports in self._ports.items()}
        values |= {f"NODE_{other}": f"nats://127.0.0.1:{port}" for other, port in self._ports["ROUTES"].items()}
        values |= {f"{user}_PASSWORD": PASSWORD for user in ("OFFICE", "FRONT_DOOR", "ALARM")}
        values |= {"NODE": f"nats-{node}", "STORE": self.folder / f"store-{node}", "CA": self.ca}
        values |= {"CERTIFICATE": self.folder / "node.crt", "KEY": self.folder / "node.key"}
        self._spawn(node, [NATS, "-c", FILES / "nats.conf"], {name: f'"{value}"' for name, value in values.items()})

    def kill(self, node):
        self._processes[node].kill()
        self._processes[node].wait()

    def stall(self, node):
        """Go silent with the sockets open, as a machine does that has lost its power."""
        self._processes[node].send_signal(signal.SIGSTOP)

    def revive(self, node):
        """Start one that was killed, or let one go on that has stalled."""
        if self._processes[node].poll() is None:
            self._processes[node].send_signal(signal.SIGCONT)
        else:
            self.start(node)
        self._wait_for(node)

    def _wait_for(self, node):
        """Until it takes a login, which it does only once it has rejoined the others."""
        access = Access(Account(url=self.url("office", self._ports["MQTT"][node]), ca=self.ca.read_text()), "office")

        def takes_a_login():
            assert self._processes[node].poll() is None, (self.folder / f"{node}.log").read_text()
            with suppress(UserError), briefly(access):
                return True

        wait_until(takes_a_login, 120, f"node {node}")

    def _spawn(self, name, command, env):
        assert Path(command[0]).exists(), f"{command[0]} is missing: run `make slow-packages`."
        with (self.folder / f"{name}.log").open("a") as log:
            self._processes[name] = subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)

    def __enter__(self):
        self.folder.mkdir()
        authority = certificates.authority()
        issued = certificates.issue(authority, ["127.0.0.1"])
        self.ca.write_text(authority.certificate)
        (self.folder / "node.crt").write_text(issued.certificate)
        (self.folder / "node.key").write_text(issued.key)
        self.callback(lambda: [self.kill(name) for name in self._processes])
        with ExitStack() as starting:
            starting.push(self)
            for node in NODES:
                self.start(node)
            for node in NODES:
                self._wait_for(node)
            nodes = {f"MQTT_{node}": f"127.0.0.1:{port}" for node, port in self._ports["MQTT"].items()}
            self._spawn("haproxy", [HAPROXY, "-f", FILES / "haproxy.cfg"], nodes | {"BROKER": f"127.0.0.1:{self.port}"})
            wait_until(lambda: is_listening(self.port), what="HAProxy")
            starting.pop_all()
        return self
