"""Downloads, from a mock hub on loopback. The hub's library reads its address once, so each runs in a new process."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from models.catalogue import SFACE, YUNET
from models.errors import UserError
from models.fetch import Folders, fetch, find
from tests.support import assets

FILE = YUNET.files[0]
ADDRESS = f"/{FILE.repository}/resolve/{FILE.revision}/{FILE.name}"

FETCH = """
import sys
from pathlib import Path
from models import catalogue, errors, fetch

fetch.HUB_TIMEOUT = 1
try:
    print(fetch.fetch(catalogue.YUNET, fetch.Folders(*map(Path, sys.argv[1:])))[1])
except errors.UserError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        self.send_response(self.server.status if self.path == ADDRESS else 404)
        self.send_header("X-Repo-Commit", FILE.revision)
        self.send_header("ETag", f'"{FILE.sha256}"')
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.status, server.body = [], 200, (assets.MODELS / FILE.name).read_bytes()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(tmp_path):
    (tmp_path / "own").mkdir()

    def download(port):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path / "hub"), "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-c", FETCH, tmp_path / "own", tmp_path / "cache"]
        # TQDM_POSITION draws the bar although standard error is no terminal.
        environment = inherited | hub | {"TQDM_POSITION": "-1"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=30)

    return download


def test_a_model_is_downloaded_once_with_a_progress_bar(hub, download, tmp_path):
    first = download(hub.server_port)
    assert first.stdout == f"{tmp_path / 'cache' / FILE.name}\n" and "100%" in first.stderr
    assert {path for _, path in hub.requests} == {ADDRESS}
    hub.requests.clear()
    assert download(hub.server_port).stdout == first.stdout
    assert not hub.requests and not list((tmp_path / "own").iterdir())


def test_a_wrong_download_is_refused_and_not_kept(hub, download):
    good, hub.body = hub.body, b"something else"
    result = download(hub.server_port)
    assert result.returncode == 1 and f"SHA-256 should be {FILE.sha256}" in result.stderr
    hub.body = good
    assert download(hub.server_port).returncode == 0


def assert_points_to_a_folder(result):
    [line] = result.stderr.splitlines()
    assert result.returncode == 1 and "DOORSIGHT_MODELS" in line and "make demo-offline" in line


@pytest.mark.parametrize("status", [403, 503])
def test_a_hub_that_refuses_is_asked_once(hub, download, status):
    hub.status = status
    assert_points_to_a_folder(download(hub.server_port))
    assert len(hub.requests) == 1


@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_or_silent_hub_is_given_up_on(download, silent):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if silent:
            server.listen()
        assert_points_to_a_folder(download(server.getsockname()[1]))


def test_the_users_folder_comes_first_and_is_left_as_it_is(tmp_path):
    folders = Folders(tmp_path / "own", shutil.copytree(assets.MODELS, tmp_path / "cache"))
    with pytest.raises(UserError, match="does not exist"):
        find(YUNET, folders)
    folders.own.mkdir()
    assert find(SFACE, folders) == (SFACE.files[1], folders.cache / SFACE.files[1].name)
    (own := folders.own / FILE.name).write_text("not YuNet")
    with pytest.raises(UserError, match="is not the pinned yunet model"):
        fetch(YUNET, folders)
    assert list(folders.own.iterdir()) == [own] and own.read_text() == "not YuNet"
