"""The real `doorsight` command, in processes of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=30, what="the condition"):
    """Returns the first true value. The limit is generous: it is there to end a failed test, not to time one."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Box:
    """A data folder, and commands run on it. It shares the test run's prepared graphs."""

    def __init__(self, data: Path, folders):
        self.data = data
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        (data / "models").symlink_to(folders.cache)
        self.env = os.environ | {"DOORSIGHT_DATA": str(data), "DOORSIGHT_MODELS": str(folders.own)}

    def command(self, *args):
        return [sys.executable, "-m", "doorsight", *map(str, args)]

    def run(self, *args, status=0, input=None, **env):
        done = subprocess.run(
            self.command(*args), env=self.env | env, input=input or "", capture_output=True, text=True, timeout=300
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, *args, **env):
        return [json.loads(line) for line in self.run(*args, "--json", **env).stdout.splitlines()]

    @contextmanager
    def daemon(self, *args, port=None, **env):
        """`doorsight run`. The process that it gives has `.url` and `.log`, a path."""
        port = port or free_port()
        log = self.data.with_name(f"{self.data.name}-{port}.log")
        command = self.command("run", "--listen", f"127.0.0.1:{port}", *args)
        with log.open("w") as file, subprocess.Popen(command, env=self.env | env, stderr=file) as process:
            process.url, process.log = f"http://127.0.0.1:{port}", log
            try:
                wait_until(lambda: "dashboard is at" in log.read_text() or process.poll() is not None, 90, "the daemon")
                assert process.poll() is None, log.read_text()
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(30)
                finally:
                    process.kill()
        assert "Traceback" not in log.read_text(), log.read_text()
