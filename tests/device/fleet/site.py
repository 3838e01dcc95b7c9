"""A fleet on a real Mosquitto, with the TLS, accounts and topic rules that `doorsight mqtt setup` writes."""

from contextlib import ExitStack

from device.alerts import mosquitto
from device.alerts.access import require_access
from device.alerts.accounts import READER, Accounts
from device.alerts.connection import briefly
from device.backup.making import back_up
from device.base.folder import DataFolder
from device.base.settings import LiveSettings, Settings
from device.fleet.admin import Admin
from device.fleet.messages import Vitals
from device.fleet.sync import FleetSync
from device.store.database import meta, set_meta
from tests.device.alerts.parts import thread_of
from tests.device.fleet.parts import watchlist
from tests.support.database import open_database
from tests.support.mosquitto import Mosquitto
from tests.support.processes import free_port, wait_until


class Site(ExitStack):
    """Each box is an Admin, which has its `db` and `folder`."""

    def __init__(self, path):
        super().__init__()
        self.path = path

    def __enter__(self):
        self.leader, port = self.box("leader"), free_port()
        set_meta(self.leader.db, "device_id", "leader")
        mosquitto.set_up(self.path / "own", self.leader.folder, "leader", [], port)
        self.broker = self.enter_context(Mosquitto(self.path, port=port, config=self.path / "own/mosquitto.conf"))
        self.leader.init(lambda key: setattr(self, "recovery", key))
        return self

    def rebuild_broker(self, leader):
        """As `mqtt setup` advises when its folder is lost."""
        self.broker.stop()
        (leader.folder.path / "broker.json").unlink()
        place, port = self.path / "rebuilt", free_port()
        mosquitto.set_up(place, leader.folder, meta(leader.db, "device_id"), [], port)
        self.broker = self.enter_context(Mosquitto(self.path, port=port, config=place / "mosquitto.conf"))

    def box(self, name):
        folder = DataFolder(self.path / name)
        return Admin(self.enter_context(open_database(folder)), folder, Settings())

    def follower(self, name):
        box = self.box(name)
        box.join(self.leader.invite(name))
        return box


def alarm_system(site):
    access = require_access(site.leader.db, site.leader.folder, site.leader.settings)
    with briefly(access) as connection:
        password = Accounts(connection, access).add("alarm", [READER]).broker.password
    return site.broker.subscriber(user="alarm", password=password, ca=site.path / "own/ca.crt")


def as_box(box):
    return briefly(require_access(box.db, box.folder, box.settings))


def in_step(leader, *followers):
    wait_until(lambda: all(watchlist(box.db) == watchlist(leader.db) for box in followers), what="identical copies")


def syncing(box):
    """The daemon's fleet thread alone."""
    return thread_of(box.folder, FleetSync(box.folder, LiveSettings(box.settings), Vitals, back_up))
