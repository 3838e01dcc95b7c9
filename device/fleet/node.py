"""One box in a fleet: messages in and messages out, for the life of one connection. It is given the time."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlite_utils import Database

from device.base.folder import DataFolder
from device.base.settings import LiveSettings
from device.fleet import clocks, ledger, offers, rules, troubles
from device.fleet import membership as memberships
from device.fleet.dropping import BackUp
from device.fleet.follower import Follower
from device.fleet.leader import Leader
from device.fleet.membership import Membership
from device.fleet.messages import PAGE, REQUEST, Announcement, Position, Rejected, Roster, Sealed, Vitals, unpack
from device.fleet.troubles import FleetTrouble
from device.store.database import meta, set_meta, writing
from device.store.following import follows, leader_url
from models.errors import UserError

log = logging.getLogger(__name__)

QUIET_SECONDS = 60
"""The same reason for ignoring a message is logged no more often than this."""


@dataclass(frozen=True)
class Publication:
    topic: str
    payload: bytes
    retain: bool = False


class Node:
    def __init__(
        self,
        db: Database,
        folder: DataFolder,
        settings: LiveSettings,
        membership: Membership,
        vitals: Callable[[], Vitals],
        back_up: BackUp,
        now: float,
    ) -> None:
        self.membership = membership
        """Once it is no longer `fit`, the caller makes a new node."""
        self.ignored = 0
        self._db, self._folder, self._identity = db, folder, membership.identity
        self._retained: dict[str, object] = {}
        self._logged: dict[str, float] = {}
        _align(db, folder, membership, settings.current.dashboard_url)
        leads = membership.leads
        self.role = Leader(db, folder, settings, now) if leads else Follower(db, folder, vitals, back_up, now)

    @property
    def fit(self) -> bool:
        same_role = self.membership.leads == isinstance(self.role, Leader)
        return self.membership.is_member and same_role and self.membership.identity == self._identity

    @property
    def topics(self) -> list[str]:
        own = ["at/+", "from/+"] if isinstance(self.role, Leader) else ["head", f"to/{self._identity.box}"]
        return [self._identity.topic(last) for last in ["roster", *own]]

    @property
    def unanswered(self) -> int:
        return self.role.asking.unanswered if isinstance(self.role, Follower) else 0

    def tick(self, now: float) -> list[Publication]:
        """What is due to be said."""
        if not self.fit:
            return []
        role, box = self.role, self._identity.box
        if isinstance(role, Leader):
            role.contacts.tend(self.membership, now)
            announcement = role.announcement(self.membership.roster.members)
            return [*self._retain("roster", self.membership.signed_roster), *self._retain("head", announcement)]
        if request := role.request(now):
            topic = self._identity.topic(f"from/{box}")
            sealed = self.membership.seal(topic, request)
            return [Publication(topic, sealed), *self._retain(f"at/{box}", request.position)]
        return []

    def retain_again(self) -> None:
        """For a broker that has just been reached."""
        self._retained.clear()

    def _retain(self, last: str, content: bytes | Announcement | Position) -> Iterator[Publication]:
        if self._retained.get(last) != content:
            self._retained[last], topic = content, self._identity.topic(last)
            yield Publication(
                topic, content if isinstance(content, bytes) else self._identity.write(topic, content), True
            )

    def receive(self, topic: str, message: bytes, now: float) -> list[Publication]:
        try:
            return self._receive(topic, message, now) if message and self.fit else []
        except Rejected as why:
            self.ignored += 1
            if now - self._logged.get(str(why), -math.inf) >= QUIET_SECONDS:
                self._logged[str(why)] = now
                log.warning("Ignored a message on %.120r: %s", topic, why)
            return []

    def _receive(self, topic: str, message: bytes, now: float) -> list[Publication]:
        roster, role = self.membership.roster, self.role
        if (box := topic.removeprefix(self._identity.topic("at/"))) != topic and box not in roster.members:
            return []  # a removed box's stays on the broker
        signed = self._identity.read(topic, message, roster.members)
        content, sender = signed.content, signed.sender
        if isinstance(content, Roster):
            return self._compare_rosters(content, message)
        if isinstance(content, Position) and topic == self._identity.topic(f"at/{sender}"):
            if isinstance(role, Leader) and sender != roster.leader:
                role.contacts.expect(sender, content, now)
            return []
        if isinstance(role, Follower) and sender != roster.leader:
            raise Rejected("its sender is not the leader")
        if isinstance(role, Leader) and topic != self._identity.topic(f"from/{sender}"):
            raise Rejected("it is on another box's topic")
        if isinstance(content, Announcement) and isinstance(role, Follower):
            role.asking.hear(content, ledger.position(self._db), self._identity.box)
        if not isinstance(content, Sealed):
            return []
        if content.roster != roster.version:
            return [self._own_roster(sender)]  # whichever of the two is behind then catches up
        text = self.membership.unseal(topic, content)
        if isinstance(role, Follower):
            role.take(unpack(text, PAGE), roster, now)
            return []
        page = role.answer(self.membership, sender, unpack(text, REQUEST), now)
        topic = self._identity.topic(f"to/{sender}")
        return [Publication(topic, self.membership.seal(topic, page))]

    def _compare_rosters(self, theirs: Roster, message: bytes) -> list[Publication]:
        if theirs.version > self.membership.roster.version:
            newer = Membership(identity=self._identity, signed_roster=message)
            with writing(self._db):
                memberships.advance(self._folder, newer)
            self.membership = newer
            if isinstance(self.role, Follower):
                self.role.asking.start_over()
        elif theirs.version < self.membership.roster.version:
            if isinstance(self.role, Follower):
                return [self._own_roster(theirs.leader)]
            self._retained.pop("roster", None)
        return []

    def _own_roster(self, reader: str) -> Publication:
        last = f"to/{reader}" if isinstance(self.role, Leader) else f"from/{self._identity.box}"
        return Publication(self._identity.topic(last), self.membership.signed_roster)

    def lost(self, now: float) -> list[str]:
        """The boxes that this one should have heard from by now."""
        if isinstance(self.role, Leader):
            return [box for box, one in self.role.contacts.known.items() if one.lost]
        return [self.membership.roster.leader] if now - self.role.heard > rules.LOST_SECONDS else []

    def misses_a_box(self, now: float) -> bool:
        if isinstance(self.role, Leader):
            return self.role.contacts.quiet(now)
        return now - self.role.heard > rules.QUIET_SECONDS

    def troubles(self, now: float, brokers: str) -> Iterator[FleetTrouble]:
        yield from (troubles.silence(box, brokers) for box in self.lost(now))
        if isinstance(self.role, Leader):
            yield from troubles.of_followers(self.role.contacts.known)
            if count := offers.count_undecided(self._db):
                yield troubles.undecided(count)
            return
        if self.role.lead:
            yield FleetTrouble("clock", "clock", clocks.warning(self.role.lead))
        if self.role.refused:
            yield troubles.unmatched(self.role.refused, leader_url(self._db) or "")


def _align(db: Database, folder: DataFolder, membership: Membership, own_url: str) -> None:
    """The database may be older than the box's place in the fleet, or a blank one."""
    if meta(db, "device_id") != membership.identity.box:
        set_meta(db, "device_id", membership.identity.box)
    if membership.leads and follows(db):
        ledger.lead(db, folder)
    elif not membership.leads and not follows(db):
        ledger.follow(db, own_url)  # until the first page says better
    elif membership.leads and not ledger.position(db).epoch:
        raise UserError(
            "this leader's database has been replaced, and copying it would empty every follower. "
            "Run `doorsight restore` here, or `doorsight fleet promote` on a follower"
        )
    ledger.recall_erasures(db, folder)
