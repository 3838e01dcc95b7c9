"""A leader and a follower on a real broker cluster, whose nodes die in turn. It prints how long each stall lasted."""

import os
import time
from contextlib import ExitStack

import pytest

from device.base.folder import DataFolder
from device.base.settings import Settings
from device.fleet import ledger, membership, published
from device.fleet.admin import Admin
from device.store import erasure, outbox
from device.store.database import set_meta, writing
from tests.device.alerts.parts import alerting, ids
from tests.device.fleet.parts import enrol, watchlist
from tests.device.fleet.site import as_box, syncing
from tests.support.cluster import NODES, PASSWORD, Cluster
from tests.support.database import open_database
from tests.support.processes import wait_until

# The subscribers' paho leaves a socket open when a handshake is cut off.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")]

BATCH, PHOTO_BYTES = 300, 15_000
"""About ten pages."""


class ClusteredFleet(ExitStack):
    def __init__(self, path):
        super().__init__()
        self.path, self.raised = path, []

    def box(self, name, **settings):
        folder = DataFolder(self.path / name)
        return Admin(self.enter_context(open_database(folder)), folder, Settings(**settings))

    def start(self):
        cluster = self.cluster = self.enter_context(Cluster(self.path))
        self.leader = self.box("office", mqtt=cluster.url("office"), mqtt_ca=cluster.ca)
        self.door = self.box("front-door")
        set_meta(self.leader.db, "device_id", "office")
        self.leader.init(lambda _: None)
        self.door.join(self.leader.invite("front-door", ("front-door", PASSWORD)))
        self.ada = enrol(self.leader.db, "Ada")
        with cluster.subscriber(session="away"):
            pass
        self.alarm = self.enter_context(cluster.subscriber(session="alarm"))
        for box in (self.leader, self.door):
            self.enter_context(syncing(box))
        self.alerts = self.enter_context(alerting(self.door.folder))
        wait_until(self.in_step, 120, "the first copy")

    def raise_hits(self, count):
        for _ in range(count):
            self.raised.append(self.alerts.raise_hit(self.ada))
            time.sleep(0.1)

    def begin_a_copy(self):
        """Returns one of its people, once the follower has its first page."""
        before = self.door.db.table("people").count
        with writing(self.leader.db):
            people = [enrol(self.leader.db, "Someone", os.urandom(PHOTO_BYTES)) for _ in range(BATCH)]
        wait_until(lambda: self.door.db.table("people").count > before, 120, "a page")
        return people[0]

    def in_step(self):
        same = ledger.digest(self.door.db) == ledger.digest(self.leader.db)
        return same and self.leader.db.table("hits").count == len(self.raised)

    def has_all(self, subscriber):
        return set(ids(subscriber.events("hit"))) == set(self.raised)

    def catch_up(self, label, began):
        checks, seconds = {"alerts": lambda: self.has_all(self.alarm), "sync": self.in_step}, {}

        def caught_up():
            for name in [name for name in checks if name not in seconds and checks[name]()]:
                seconds[name] = round(time.monotonic() - began, 1)
            return len(seconds) == len(checks)

        wait_until(caught_up, 120, f"alerts and sync, with {label}")
        print(f"\nSeconds to catch up with {label}: {seconds}")


@pytest.fixture
def clustered(tmp_path):
    with ClusteredFleet(tmp_path) as fleet:
        fleet.start()
        yield fleet


@pytest.mark.parametrize("death", ["kill", "stall"])
def test_alerts_and_sync_go_on_while_any_one_node_is_dead(clustered, death):
    cluster, leader, door = clustered.cluster, clustered.leader, clustered.door
    for node in NODES:
        clustered.raise_hits(10)
        someone = clustered.begin_a_copy()
        clustered.raised.append(clustered.alerts.raise_hit(clustered.ada))
        getattr(cluster, death)(node)
        began = time.monotonic()
        clustered.raise_hits(19)
        erasure.erase(leader.db, leader.folder, someone, "test")
        clustered.catch_up(f"node {node} dead ({death})", began)
        assert watchlist(door.db) == watchlist(leader.db)
        cluster.revive(node)
    wait_until(lambda: outbox.size(door.db) == 0, 120, "an empty outbox")
    for _ in NODES:  # HAProxy takes them in turn
        with as_box(leader) as connection:
            assert published.newer_membership(connection, membership.load(leader.folder).identity, None)
    with cluster.subscriber(session="away") as away, cluster.subscriber() as newcomer:
        clustered.raise_hits(1)
        wait_until(lambda: all(clustered.raised[-1] in ids(one.events("hit")) for one in (away, newcomer)), 120)
        for one in (clustered.alarm, newcomer):
            wait_until(lambda one=one: [told.payload for told in one.on("front-door/status")][-1:] == [b"online"], 120)
    # NATS 2.9.10 loses some of what it took around a death for a subscriber that is away, so this is only reported.
    print(f"The subscriber that was away got {len(set(ids(away.events('hit'))))} of {len(clustered.raised)} hits.")
    assert set(ids(newcomer.events("hit"))) == {clustered.raised[-1]}
    print("Statuses heard:", *(one.payload.decode() for one in clustered.alarm.on("front-door/status")))


def test_with_two_nodes_dead_hits_wait_in_the_outbox(clustered):
    cluster = clustered.cluster
    for node in NODES[:2]:
        cluster.kill(node)
    clustered.raise_hits(20)
    enrol(clustered.leader.db, "Grace")
    wait_until(lambda: clustered.alerts.publisher.problem, 120, "a fault")
    assert outbox.size(clustered.door.db) == 20
    cluster.start(NODES[0])
    clustered.catch_up("one of two dead nodes back", time.monotonic())
