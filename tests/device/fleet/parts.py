"""Boxes with real databases and keys, joined by a network that the test controls."""

import shutil
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager
from unittest.mock import patch

import numpy as np
from paho.mqtt.client import topic_matches_sub

from device.backup.making import back_up
from device.base.folder import DataFolder
from device.base.settings import LiveSettings, Settings
from device.fleet import crypto, ledger, membership, proofs
from device.fleet.membership import Identity, Membership
from device.fleet.messages import Vitals
from device.fleet.node import Node
from device.review import verdicts
from device.service.hit_record import hit_record
from device.store import ages, hits, passes, people, photos, retention
from device.store.database import new_id, writing
from device.store.pictures import StoredCrop
from device.store.users import User
from tests.device.alerts.parts import a_hit
from tests.support.database import open_database


def a_crop(picture=None):
    return StoredCrop(np.zeros((1, 1, 3), np.uint8), np.zeros((5, 2)), 0.9, picture or new_id().encode() * 10)


def enrol(db, name, picture=None, **details):
    with writing(db):
        person = people.add(db, name, "test", people.Details(**details))
        photos.add(db, person, a_crop(picture), new_id())
    return person


def store_hit(db, person, face=b"face"):
    hit = a_hit(person)
    with writing(db):
        passes.save(db, hit.record, "Door", 0)
        hits.add(db, hit_record(db, hit, "Door")[0], face, b"scene")
    return hit.record.id


def store_hit_now(box, person):
    """By the box's own clock."""
    with box.clock():
        hit, now = store_hit(box.db, person), time.time()
    with writing(box.db):
        box.db.execute("UPDATE passes SET started = ?1 - 1, ended = ?1 WHERE id = ?2", [now, hit])
        box.db.execute("UPDATE hits SET time = ?1, last_seen = ?1 WHERE id = ?2", [now, hit])
    return hit


def sweep(box, days):
    """Retention, now and as it will be after so many days."""
    with writing(box.db):
        ages.adopt(box.db, time.time() + box.skew)
    retention.sweep(box.db, box.settings, time.time() + box.skew + days * ages.DAY)


def judge(box, hit, name, verdict, note=""):
    user = User(name, name, "reviewer", "")
    verdicts.review(box.db, hit, user, verdict, note, two_person=box.settings.two_person_review, publish=True)


def watchlist(db):
    """All that a follower copies, read without the fleet's own code."""
    rows = {table: list(db.query(f"SELECT * FROM {table} ORDER BY id")) for table in TABLES}
    return {table: [row | {"revision": None} for row in found] for table, found in rows.items()}


TABLES = ("people", "photos", "exclusions", "lists", "users")


def names(box):
    return [person.name for person in people.everyone(box.db)]


def bytes_in(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir() if path.is_file())


class SimulatedBox:
    def __init__(self, fleet, name):
        self.name, self.folder = name, DataFolder(fleet.path / name)
        self.db = fleet.stack.enter_context(open_database(self.folder))
        self.db.execute("PRAGMA synchronous = OFF")
        self.settings = Settings(public_url=f"https://{name}.example", **fleet.settings)
        self.identity = Identity(box=name, root=crypto.signing_public(fleet.recovery))
        self.node = None
        self.cut_off = False
        self.vitals = Vitals(url=self.settings.dashboard_url)
        self.skew = 0
        """Seconds by which its wall clock is fast."""

    @contextmanager
    def clock(self):
        true_time = time.time
        with patch("time.time", lambda: true_time() + self.skew):
            yield

    @property
    def membership(self):
        return membership.load(self.folder)

    def back_up(self):
        copy = self.folder.path.with_name(f"backup-{new_id()}")
        copy.mkdir()
        with closing(sqlite3.connect(copy / "db")) as target:
            self.db.conn.backup(target)
        shutil.copy(self.folder.path / membership.FILE, copy)
        return copy

    def restore(self, copy, *, blank=False, told=True):
        """On a `blank` box the keys come from the backup too, and the list of erased people is lost."""
        with closing(sqlite3.connect(copy / "db")) as source:
            source.backup(self.db.conn)
        if blank:
            self.folder.erased.unlink(missing_ok=True)
            (self.folder.path / proofs.FILE).unlink(missing_ok=True)
            shutil.copy(copy / membership.FILE, self.folder.path)
        if told:
            ledger.new_epoch(self.db, self.folder)
        self.node = None


class SimulatedFleet:
    """`air` holds the messages on their way, as (box, topic, payload). `heard` is all that was ever published."""

    def __init__(self, path, followers=2, **settings):
        self.path, self.settings, self.stack = path, settings, ExitStack()
        self.now, self.air, self.heard, self.retained = 1000.0, [], [], {}
        self.recovery = crypto.new_key()
        self.leader = SimulatedBox(self, "leader")
        self.boxes = [self.leader]
        ledger.lead(self.leader.db, self.leader.folder)
        membership.save(self.leader.folder, membership.appoint(self.leader.identity, self.recovery, None, self.now))
        for number in range(followers):
            self.add(f"door-{number}")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stack.close()

    @property
    def followers(self):
        return [box for box in self.boxes if box is not self.leader]

    def add(self, name):
        box = SimulatedBox(self, name)
        new = self._change_members(self.leader.membership.roster.members | {name: box.identity.public})
        membership.save(box.folder, Membership(identity=box.identity, signed_roster=new.signed_roster))
        ledger.follow(box.db, self.leader.settings.dashboard_url)
        self.boxes.append(box)
        return box

    def remove(self, box):
        """It stays on the network."""
        self._change_members({id: one for id, one in self.leader.membership.roster.members.items() if id != box.name})

    def _change_members(self, members):
        membership.save(self.leader.folder, new := self.leader.membership.with_members(members, self.now))
        if self.leader.node:
            self.leader.node.membership = new
        return new

    def promote(self, box):
        roster = self.leader.membership.roster
        membership.save(box.folder, membership.appoint(box.identity, self.recovery, roster, self.now))
        self.leader, box.node = box, None

    def publish(self, publications):
        for publication in publications:
            self.heard.append(publication)
            if publication.retain:
                self.retained[publication.topic] = publication.payload
            self.air += [
                (box, publication.topic, publication.payload)
                for box in self.boxes
                if self._listens(box, publication.topic)
            ]

    def _listens(self, box, topic):
        return box.node and not box.cut_off and any(topic_matches_sub(own, topic) for own in box.node.topics)

    def deliver(self, box, topic, payload):
        if box.node and not box.cut_off:
            with box.clock():
                self.publish(box.node.receive(topic, payload, self.now))

    def tick(self, seconds=0.1):
        self.now += seconds
        for box in self.boxes:
            if box.cut_off or (box.node and not box.node.fit):
                box.node = None
            elif box.node:
                with box.clock():
                    self.publish(box.node.tick(self.now))
            elif box.membership.is_member:
                with box.clock():
                    box.node = self._node(box)
                for topic, payload in list(self.retained.items()):
                    if self._listens(box, topic):
                        self.deliver(box, topic, payload)

    def _node(self, box):
        return Node(
            box.db, box.folder, LiveSettings(box.settings), box.membership, lambda: box.vitals, back_up, self.now
        )

    def troubles(self, box):
        return {(one.kind, one.subject): one.text for one in box.node.troubles(self.now, "mqtt://broker:1883")}

    def settle(self, waits=(0, 31, 11)):
        """Run a perfect network until it falls silent, and again after each wait for the boxes' timers."""
        for wait in waits:
            self.now += wait
            silent, turns = 0, 0
            while silent < 3:
                assert (turns := turns + 1) < 500, "the boxes never stop talking"
                self.tick(0.001)
                silent = 0 if self.air else silent + 1
                while self.air:
                    self.deliver(*self.air.pop(0))
