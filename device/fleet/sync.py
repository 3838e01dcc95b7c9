"""The fleet thread: it carries a node's messages, on a connection of their own so that no page delays a hit."""

import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from sqlite_utils import Database

from device.alerts.access import Access
from device.base.folder import DataFolder
from device.base.settings import LiveSettings
from device.base.worker import Worker
from device.fleet import ledger, recovery, rules, standing
from device.fleet import membership as memberships
from device.fleet.brokers import Brokers, accesses
from device.fleet.dropping import BackUp
from device.fleet.membership import Membership
from device.fleet.messages import Vitals
from device.fleet.node import Node
from device.fleet.troubles import FleetTrouble
from device.store.following import follows, replaced
from models.errors import UserError, in_words

log = logging.getLogger(__name__)

POLL_SECONDS = 0.15
RELOAD_SECONDS = 1
REMOVED = "this box has been removed from the fleet. Join it again, or run `doorsight fleet leave`"


class FleetSync(Worker):
    def __init__(
        self, folder: DataFolder, settings: LiveSettings, vitals: Callable[[], Vitals], back_up: BackUp
    ) -> None:
        super().__init__()
        self.membership: Membership | None = None
        self.problem: str | None = None
        """Why nothing is being synced."""
        self.replaced: str | None = None
        """Why this box, which led, takes no edits."""
        self.ignored = 0
        self._seen: list[FleetTrouble] = []
        self._folder, self._settings, self._vitals, self._back_up = folder, settings, vitals, back_up

    def troubles(self) -> list[FleetTrouble]:
        """Besides `problem`."""
        return [FleetTrouble("fleet", "leader", why)] if (why := self.replaced) else self._seen

    def health(self, db: Database) -> dict[str, Any] | None:
        if not (membership := self.membership):
            return None
        position = ledger.position(db)
        return {
            "id": membership.identity.fleet,
            "leader": membership.roster.leader,
            "epoch": position.epoch,
            "revision": ledger.latest(db) if membership.leads else position.revision,
            "problem": self.problem,
            "ignored_messages": self.ignored,
        }

    def run(self, db: Database) -> None:
        while not self._stopping.is_set():
            try:
                self._connect(db)
            except (OSError, UserError, sqlite3.DatabaseError) as error:
                self._report(in_words(error).rstrip("."))
            self._stopping.wait(RELOAD_SECONDS if self.problem else 0.3)

    def _reload(self) -> Membership | None:
        saved = memberships.load(self._folder)
        if not (saved and self.membership and saved.model_dump() == self.membership.model_dump()):
            self.membership = saved
        return self.membership

    def _connect(self, db: Database) -> None:
        self.replaced = replaced(db)
        if not (membership := self._reload()):
            self._seen = []
            if follows(db):
                raise UserError(f"{memberships.FILE} is missing. Join again, or run `doorsight fleet leave`")
            return self._report(None)
        if not membership.is_member:
            self._seen = []
            standing.note_removal(db, self._folder, membership)
            raise UserError(REMOVED)
        if not (wanted := accesses(db, self._folder, self._settings.current)):
            raise UserError("no broker is set")
        with closing(Brokers(wanted, self.wake, "fleet")) as brokers:
            self._reach(db, brokers, membership)
            if self._reload() is membership:  # a command may have come between
                node = Node(db, self._folder, self._settings, membership, self._vitals, self._back_up, time.monotonic())
                self._serve(db, brokers, node)
        return None

    def _reach(self, db: Database, brokers: Brokers, membership: Membership) -> list[Access]:
        """Connect to those that are not open, and return them."""
        opened = brokers.connect()
        if membership.leads and self._reload() is membership:
            standing.review(db, self._folder, membership, brokers)
            self.replaced = replaced(db)
            for access in [access for access in opened if access in brokers.open and self._reload() is membership]:
                with brokers.using(access):
                    recovery.keep_account(brokers.open[access], access, membership.identity)
        brokers.check()
        return [access for access in opened if access in brokers.open]

    def _serve(self, db: Database, brokers: Brokers, node: Node) -> None:
        messages = _arrive(brokers, list(brokers.open), node)
        began = reloaded = tried = time.monotonic()
        ignored, places = self.ignored, " or ".join(str(access.account.broker) for access in brokers.wanted)
        while node.fit and not self._stopping.is_set():
            if time.monotonic() - reloaded >= RELOAD_SECONDS or (messages and node.membership.leads):
                # Before any page, so that a removed box gets none from the moment of the command.
                reloaded, saved = time.monotonic(), self._reload()
                if not saved or accesses(db, self._folder, self._settings.current) != brokers.wanted:
                    return
                node.membership, self.replaced = saved, replaced(db)  # a command may have been refused
            for way, topic, message in messages:
                brokers.publish(node.receive(topic, message, time.monotonic()), way)
            brokers.publish(node.tick(now := time.monotonic()), brokers.way(node.unanswered))
            self._seen, self.ignored = list(node.troubles(now, places)), ignored + node.ignored
            self._sleep(POLL_SECONDS)
            if not (messages := brokers.received()):
                brokers.check()
            if now - tried >= rules.QUIET_SECONDS and (self.replaced or (brokers.failed and node.misses_a_box(now))):
                messages += _arrive(brokers, self._reach(db, brokers, node.membership), node)
                tried = time.monotonic()
            if now - began >= RELOAD_SECONDS:  # a full disk shows only with the first page
                self._report(brokers.problem() if node.lost(now) else None)

    def _report(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.warning("The fleet is not syncing: %s", problem)
        self.problem = problem


def _arrive(brokers: Brokers, opened: list[Access], node: Node) -> list[tuple[Access, str, bytes]]:
    """What a broker holds is read first, or a leader put back from a backup would overwrite a newer roster."""
    messages = []
    for access in opened:
        with brokers.using(access):
            connection = brokers.open[access]
            messages += [(access, *message) for topic in node.topics for message in connection.retained(topic)]
            node.retain_again()
    return messages
