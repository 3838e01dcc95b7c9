"""A real Mosquitto on loopback, and a subscriber that collects what it is sent."""

import getpass
import json
import shutil
import signal
import subprocess
import threading
from dataclasses import dataclass
from pathlib import Path

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from tests.support.processes import free_port, is_listening, wait_until

PROGRAM = shutil.which("mosquitto") or "/usr/sbin/mosquitto"


class Mosquitto:
    """`with Mosquitto(tmp_path) as broker:`. It keeps its port, sessions and retained messages when restarted.

    `settings` are further lines of configuration. `config` is a whole file to use instead, which names `port`.
    """

    def __init__(self, folder, settings="allow_anonymous true", *, port=None, config=None):
        self.folder = Path(folder) / "mosquitto"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = port or free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = self.folder / "log"
        self._lines = f"include_dir {Path(config).parent}\n" if config else self._own_lines(settings)
        self._process = None

    def _own_lines(self, settings):
        return (
            f"listener {self.port} 127.0.0.1\n{settings}\nset_tcp_nodelay true\nmax_queued_messages 100000\n"
            f"persistence true\npersistence_location {self.folder}/\nautosave_on_changes true\nautosave_interval 1\n"
        )

    def start(self):
        file = self.folder / "mosquitto.conf"
        file.write_text(f"user {getpass.getuser()}\n{self._lines}")
        with self.log.open("a") as log:
            self._process = subprocess.Popen([PROGRAM, "-c", file], stdout=log, stderr=log)
        wait_until(lambda: is_listening(self.port) or self._process.poll() is not None, what="Mosquitto")
        assert self._process.poll() is None, self.log.read_text()

    def stop(self, how=signal.SIGTERM):
        if self._process:
            with self._process:
                self._process.send_signal(how)
                self._process.send_signal(signal.SIGCONT)
            self._process = None

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.kill()
        self.start()

    def reload(self):
        """Read the accounts and topic rules again."""
        self._process.send_signal(signal.SIGHUP)

    def stall(self):
        """Go silent with the sockets open."""
        self._process.send_signal(signal.SIGSTOP)

    def subscriber(self, topic="#", **options):
        return Subscriber(self.port, topic, **options)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()


@dataclass(frozen=True)
class Received:
    topic: str
    payload: bytes
    retained: bool
    qos: int

    @property
    def json(self):
        return json.loads(self.payload)


class Subscriber:
    """`with broker.subscriber() as alarm:`. It is subscribed inside the block, and reconnects by itself.

    With a `session` name, the broker keeps its messages while it is away.
    """

    def __init__(self, port, topic="#", *, session=None, user=None, password=None, ca=None):
        self.messages = []
        self._port, self._topic = port, topic
        self._subscribed = threading.Event()
        self._client = mqtt.Client(CallbackAPIVersion.VERSION2, session or "", clean_session=not session)
        self._client.reconnect_delay_set(0.1, 0.2)
        if user:
            self._client.username_pw_set(user, password)
        if ca:
            self._client.tls_set(str(ca))

    def on(self, topic):
        """The messages so far whose topic is this one, or ends in it."""
        return [one for one in list(self.messages) if f"/{one.topic}".endswith(f"/{topic}")]

    def events(self, topic):
        return [one.json for one in self.on(topic)]

    def wait_for(self, topic, count=1, seconds=30):
        """The JSON payloads on a topic such as "hit", once there are this many."""
        wait_until(lambda: len(self.on(topic)) >= count, seconds, f"{count} on {topic}")
        return self.events(topic)

    def publish(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def _answered(self, refused):
        self._subscribed.set()

    def __enter__(self):
        client = self._client
        client.on_connect = lambda client, *_: client.subscribe(self._topic, qos=1)
        client.on_subscribe = lambda _c, _d, _n, reasons, _p: self._answered(reasons[0].is_failure)
        client.on_message = lambda _c, _d, m: self.messages.append(Received(m.topic, m.payload, m.retain, m.qos))
        client.connect("127.0.0.1", self._port)
        client.loop_start()
        assert self._subscribed.wait(30), "the broker did not take the subscription"
        return self

    def __exit__(self, *exception):
        client = self._client
        client.disconnect()
        client.loop_stop()
        client.__del__()  # paho has no other way to close its sockets
