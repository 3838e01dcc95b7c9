"""These tests enrol the same few faces into a new database, over and over."""

import shutil

import pytest

from device.base.folder import DataFolder
from device.watchlist.importing import with_memory
from tests.device.watchlist.parts import Watchlist
from tests.support.database import open_database


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    with open_database(folder := DataFolder(tmp_path_factory.mktemp("migrated") / "data")):
        return folder.path


@pytest.fixture
def db(migrated, folder):
    shutil.copytree(migrated, folder.path, dirs_exist_ok=True)
    with open_database(folder) as database:
        yield database


@pytest.fixture(scope="session")
def remembering_models(models):
    return with_memory(models)


@pytest.fixture
def watchlist(db, folder, remembering_models):
    return Watchlist(db, folder, remembering_models)
