"""The leader's side of the exchange. It uses the database, but not the network, and is given the monotonic time."""

import logging
import secrets
import time
from collections.abc import Container

from sqlite_utils import Database

from device.base.folder import DataFolder
from device.base.settings import LiveSettings
from device.fleet import hit_updates, ledger, logins, offers, rules
from device.fleet.boxes import Contacts
from device.fleet.membership import Membership
from device.fleet.messages import EDITION, Announcement, Head, Page, Request
from device.store import erasure
from device.store.database import has, reading, writing

log = logging.getLogger(__name__)


class Leader:
    def __init__(self, db: Database, folder: DataFolder, settings: LiveSettings, now: float) -> None:
        self.contacts = Contacts(db, now)
        self._db, self._folder, self._settings = db, folder, settings
        self._session = secrets.token_bytes(8)
        self._tickets: dict[str, bytes] = {}
        self._head: Head | None = None

    def announcement(self, members: Container[str]) -> Announcement:
        with reading(self._db):
            self._head = ledger.head(self._db, self._head)
            numbers = offers.boxes_wanted(self._db) | hit_updates.boxes_waiting(self._db)
        waiting = {box: number for box, number in numbers.items() if box in members}
        return Announcement(head=self._head, session=self._session, waiting=waiting)

    def answer(self, membership: Membership, box: str, request: Request, now: float) -> Page:
        """A request is acted on once: its ticket is then used up, so a replay gets a page and nothing more."""
        db = self._db
        if heard := secrets.compare_digest(request.ticket, self._tickets.setdefault(box, secrets.token_bytes(16))):
            self._act(membership, box, request)
            self.contacts.note(box, request.position, request.vitals, now)
            self._tickets[box] = secrets.token_bytes(16)
        with reading(db):
            self._head = head = ledger.head(db, self._head)
            since = rules.page_start(request.position, head)
            changes = ledger.changes(db, since, rules.PAGE_RECORDS, membership)
            records = dict(rules.pageful(changes, lambda change: change[1].tables))
            return Page(
                nonce=request.nonce,
                ticket=self._tickets[box],
                heard=heard,
                url=self._settings.current.dashboard_url,
                head=head,
                since=since,
                until=max(records, default=since),
                lists=ledger.whole(db, "lists"),
                records=list(records.values()),
                updates=hit_updates.waiting(db, box) if heard else [],
                got=[one.number for one in request.updates] if heard else [],
                wanted=offers.wanted(db, box) if heard else [],
                clock=time.time(),
                edition=EDITION,
            )

    def _act(self, membership: Membership, box: str, request: Request) -> None:
        db = self._db
        # Only what a leader once signed, or one stolen follower could erase the whole watchlist for ever.
        proven = [id for id, proof in request.erasures.items() if membership.proves(id, proof)]
        forgotten = [id for id in proven if not has(db, "erased", id)]
        if forgotten or request.got or request.offers or request.returned or request.users:
            with writing(db):
                hit_updates.delivered(db, box, request.got)
                for person_id in forgotten:
                    erasure.erase(db, self._folder, person_id, box)
                logins.take(db, membership, box, request.users)
                offers.note(db, box, request.offers)
                for record in request.returned:
                    offers.take(db, box, record)
        if forgotten:
            log.warning("Erased %d people or users again, as %s remembered and this box did not", len(forgotten), box)
        hit_updates.take_from_follower(db, box, request.updates, self._settings.current.two_person_review)
        if forgotten or request.updates:
            erasure.finish(db)
