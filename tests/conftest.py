import os
import shutil
import socket
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from device.base.folder import DataFolder
from device.capture.onvif import discovery
from device.store import people
from models.fetch import Folders
from models.load import load_models
from tests.dashboard.site import Site, write_doorway
from tests.device.watchlist.parts import Watchlist
from tests.support import assets
from tests.support.browser import chromium
from tests.support.database import open_database
from tests.support.mosquitto import Mosquitto
from tests.support.processes import Box

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

EVAL_DATA = os.environ.get("DOORSIGHT_EVAL_DATA")


@pytest.fixture(autouse=True, scope="session")
def own_environment():
    """Keep the developer's own Doorsight settings out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("DOORSIGHT_")]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def no_multicast(monkeypatch):
    """A search for cameras must never leave this machine."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        monkeypatch.setattr(discovery, "MULTICAST", silent.getsockname())
        yield


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    assert assets.MODELS.exists(), "The test models are missing: run `make assets`."
    return Folders(assets.MODELS, tmp_path_factory.mktemp("model-cache"))


@pytest.fixture(scope="session")
def models(folders):
    return load_models(folders)


@pytest.fixture
def box(tmp_path, folders, models):
    return Box(tmp_path / "data", folders)


@pytest.fixture
def folder(tmp_path):
    """The same data folder as `box` uses."""
    return DataFolder(tmp_path / "data")


@pytest.fixture
def db(folder):
    with open_database(folder) as database:
        yield database


@pytest.fixture(scope="session")
def eval_data():
    if not EVAL_DATA:
        pytest.skip("DOORSIGHT_EVAL_DATA does not name a folder of research data")
    return Path(EVAL_DATA)


@pytest.fixture
def watchlist(db, folder, models):
    return Watchlist(db, folder, models)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def doorway(tmp_path_factory):
    return write_doorway(tmp_path_factory.mktemp("doorway") / "door.mp4")


@pytest.fixture(scope="session")
def used_folder(tmp_path_factory, models, doorway):
    """Two users, one person, a real hit on them, and a stranger's pass."""
    folder = DataFolder(tmp_path_factory.mktemp("used") / "data")
    with Site(folder, models) as site:
        site.fill(doorway)
    return folder


@pytest.fixture
def open_site(used_folder, folder, models):
    """Start a dashboard, with these settings, on a copy of that folder."""
    shutil.copytree(used_folder.path, folder.path, dirs_exist_ok=True)
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Site(folder, models, **settings))


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture
def admin(site):
    return site.visitor("admin")


@pytest.fixture
def guard(site):
    return site.visitor("guard")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def ada(db):
    return people.add(db, "Ada Lovelace", "test")


@pytest.fixture
def site_zone():
    """Set the box's time zone, by name."""
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()
