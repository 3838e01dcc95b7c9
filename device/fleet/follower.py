"""A follower's side of the exchange. It uses the database, but not the network, and is given the monotonic time."""

import secrets
from collections.abc import Callable

from sqlite_utils import Database

from device.base.folder import DataFolder
from device.base.wall_clock import utc_offset
from device.fleet import clocks, copying, dropping, hit_updates, ledger, logins, offers, proofs, rules
from device.fleet.messages import EDITION, HitUpdate, Page, Request, Roster, Vitals
from device.store import erasure
from device.store.ages import SLACK
from device.store.database import meta, reading, set_meta, writing
from device.store.following import follows, leader_url, set_leader_url

VITALS_SECONDS = 1
"""A change of health is told no sooner than this after the last answer."""
STEP_SECONDS = 5
"""After a step of the clock, hits wait this long for their ages to be brought into line."""


def leader_edition(db: Database) -> int | None:
    """None until it has answered."""
    return meta(db, "fleet_leader_edition") or None


class Follower:
    def __init__(
        self, db: Database, folder: DataFolder, vitals: Callable[[], Vitals], back_up: dropping.BackUp, now: float
    ) -> None:
        proofs.recall(db, folder)
        self.asking = rules.Asking()
        self.heard = now
        """When the leader last answered."""
        self.lead = 0.0
        """Seconds by which this box's clock is ahead of the leader's."""
        self.refused = copying.refused(db)
        self._db, self._folder, self._vitals, self._back_up = db, folder, vitals, back_up
        self._ticket = b""
        self._got: list[int] = []
        self._told = Vitals()
        self._wanted: list[str] = []
        self._offered, self._offering = "", ""
        """The last id that the leader has been offered, and the last in the open request."""
        self._offset, self._steady = utc_offset(), now

    def request(self, now: float) -> Request | None:
        """The one that is due, if any."""
        db = self._db
        if abs(utc_offset() - self._offset) > SLACK:
            self._offset, self._steady = utc_offset(), now + STEP_SECONDS
        if not self.asking.should_ask(now, lambda: self._has_news(now)):
            return None
        self.asking.asked(nonce := secrets.token_bytes(16), now)
        self._told = self._health()
        with reading(db):
            offered = offers.kept(db, self._offered, rules.PAGE_RECORDS)
            self._offering = max(offered, default="")
            return Request(
                nonce=nonce,
                ticket=self._ticket,
                position=ledger.position(db),
                vitals=self._told.model_copy(update={"dropped": self._notice(), "edition": EDITION}),
                erasures=proofs.forgotten(db, rules.PAGE_RECORDS),
                updates=self._updates() if self._ticket and now >= self._steady else [],
                got=self._got,
                offers=offered,
                returned=offers.returned(db, self._wanted),
                users=logins.newer(db),
            )

    def _updates(self) -> list[HitUpdate]:
        waiting = hit_updates.waiting(self._db, hit_updates.TO_LEADER)
        return [clocks.ageless(one, self.lead) for one in waiting] if leader_edition(self._db) == 1 else waiting

    def _health(self) -> Vitals:
        vitals = self._vitals()
        if not (hit := offers.ringing(self._db)):
            return vitals
        text = f"It has a hit on someone whom the leader lacks. Review it at {vitals.url}/hits/{hit}"
        return vitals.with_fault(f"hit:{hit}", text)

    def _notice(self) -> str:
        if leader_edition(self._db) == 1 and (count := offers.count_kept(self._db)):
            return (
                f"It still matches {rules.people(count)} whom the leader lacks. Upgrade the leader to decide on them."
            )
        return dropping.notice(self._db)

    def _has_news(self, now: float) -> bool:
        changed = now - self.heard >= VITALS_SECONDS and self._health() != self._told
        return changed or (now >= self._steady and bool(hit_updates.due(self._db, hit_updates.TO_LEADER, 1)))

    def take(self, page: Page, roster: Roster, now: float) -> None:
        """All of it or none."""
        db = self._db
        self.asking.check(page, ledger.position(db))
        self.lead = clocks.lead_over(page, roster)
        if page.records or page.updates or page.got or (page.url, page.edition) != (leader_url(db), leader_edition(db)):
            self._write(page)
        elif rules.position_after(page, lambda: ledger.digest(db)) != ledger.position(db):
            self._write(page)
            self.asking.again = True
        self._ticket, self._got, self.heard = page.ticket, [one.number for one in page.updates], now
        self._wanted = page.wanted
        if not page.heard or not page.since:  # it may be a leader that has heard none of the offers
            self._offered = ""
        elif self._offering:
            self._offered, self.asking.again = self._offering, True
        self.asking.answered(page, now)

    def _write(self, page: Page) -> None:
        db = self._db
        extra = dropping.not_copied(db, page) if follows(db) else []
        told = dropping.keep_a_copy(db, self._folder, self._back_up, page.head.epoch, len(extra)) if extra else ""
        with writing(db):
            if not follows(db):
                return  # a command has just made this box the leader, or taken it out of the fleet
            set_leader_url(db, page.url)
            set_meta(db, "fleet_leader_edition", page.edition)
            hit_updates.delivered(db, hit_updates.TO_LEADER, page.got)
            if extra:
                dropping.drop_all(db, extra, told)
            copying.apply(db, self._folder, page)
            clocks.time_exclusions(db, page, self.lead)
            for update in page.updates:
                hit_updates.take_from_leader(db, update)
        if rules.is_last(page):
            self.refused = copying.refused(db)
            erasure.finish(db, seconds=1)  # before the leader is told that an erasure is applied
