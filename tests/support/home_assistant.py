"""A real Home Assistant on loopback, in the environment that `make slow-packages` gives it."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

from tests.support.processes import free_port, wait_until

PYTHON = Path(__file__).parents[2] / "build/home-assistant/bin/python"


class HomeAssistant:
    """`with HomeAssistant(...) as home:`. It keeps its entities and their states when it is started again.

    `broker` is what its MQTT integration's form would be given, and `automation` is YAML.
    """

    def __init__(self, folder, broker, automation):
        self.folder = Path(folder) / "home-assistant"
        self.log = self.folder / "log"
        (self.folder / ".storage").mkdir(parents=True)
        (self.folder / "configuration.yaml").write_text("automation: !include automation.yaml\n")
        (self.folder / "automation.yaml").write_text(automation)
        entry = {"entry_id": "mqtt", "domain": "mqtt", "title": "MQTT", "source": "user", "version": 2, "data": broker}
        self._store("core.config_entries", {"entries": [entry]})
        self._store("http", {"server_host": ["127.0.0.1"], "server_port": free_port()})

    def _store(self, key, data):
        """In the first format, which it upgrades."""
        (self.folder / ".storage" / key).write_text(json.dumps({"version": 1, "key": key, "data": data}))

    def look(self):
        """`connected`, `entities`, `states`, `pictures` in hex, and the `messages` sent since its start."""
        print(file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, self.log.read_text()
        return SimpleNamespace(**json.loads(line))

    def until(self, condition, what):
        """Returns what it then shows."""
        return wait_until(lambda: condition(shown := self.look()) and shown, 90, what)

    def __enter__(self):
        assert PYTHON.exists(), "Home Assistant is missing: run `make slow-packages`."
        command = [PYTHON, "-I", Path(__file__).with_name("home_assistant_process.py"), self.folder]
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True, env={}
            )
        return self

    def __exit__(self, *exception):
        with self._process as process:
            try:
                process.communicate(timeout=60)
            finally:
                process.kill()
