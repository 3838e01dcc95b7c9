"""Making a fleet, and changing who is in it. The daemon picks up each change by itself."""

import secrets
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass

from sqlite_utils import Database

from device.alerts.access import FILE as ACCOUNT_FILE
from device.alerts.access import Access, Account, access_with, require_access, save_account
from device.alerts.accounts import LEADER, Accounts, checked_name, claim_name
from device.alerts.connection import Connection, briefly
from device.base.folder import DataFolder
from device.base.settings import Settings
from device.fleet import crypto, ledger, proofs, published, recovery, rules
from device.fleet import membership as memberships
from device.fleet.brokers import Brokers, accesses
from device.fleet.credentials import JoinToken, RecoveryKey
from device.fleet.membership import Identity, Membership
from device.fleet.messages import Position
from device.store import COMMAND_LINE, audit
from device.store.database import meta, set_meta, writing
from device.store.following import follows, is_editable, replaced
from models.errors import UserError


@dataclass(frozen=True)
class Admin:
    db: Database
    folder: DataFolder
    settings: Settings

    def init(self, keep: Callable[[RecoveryKey], None]) -> None:
        """`keep` is given the recovery key, which this box does not store, before anything rests on it."""
        if memberships.load(self.folder):
            raise UserError("This box is already in a fleet. To add a box, run `doorsight fleet invite` on the leader.")
        access, private = self._access(), crypto.new_key()
        claim_name(access)
        identity = Identity(box=access.device_id, root=crypto.signing_public(private))
        with briefly(access) as connection:
            account = access.account
            if account.managed:
                account = Accounts(connection, access).add(recovery.first_name(identity), [LEADER])
            keep(RecoveryKey(account=account, private=private))
            save_account(self.folder, access.account)
            self._lead(connection, memberships.appoint(identity, private, None, time.time()), "make fleet")

    def check_invitation(self, box: str | None, login: tuple[str, str] | None) -> None:
        access, membership = self._access(), memberships.load(self.folder)
        if box == access.device_id:
            raise UserError(f"{box} is this box, the leader. Give the name of the follower that is to join it.")
        if box is not None and checked_name(box) in (membership.roster.members if membership else ()):
            raise UserError(f"The fleet already has a box named {box}. Choose another name, or remove that one first.")
        if access.account.broker.user and not access.account.managed and not login:
            raise UserError("Each box needs an account of its own. Make one on the broker, and give it with --user.")

    def invite(self, box: str | None, login: tuple[str, str] | None = None) -> JoinToken:
        """`login` is the box's account on a broker whose accounts are not ours to make."""
        membership, access = self._leading(), self._access()
        self.check_invitation(box := f"box-{secrets.token_hex(4)}" if box is None else box, login)
        identity, account = Identity(box=box, root=membership.identity.root), access.account
        with briefly(access) as connection:
            if login:
                account = account.with_login(*login)
            elif account.managed:
                account = Accounts(connection, access).add_box(box)
            recovery.keep_account(connection, access, membership.identity)
            with writing(self.db):
                membership = self._leading()
                membership = membership.with_members(membership.roster.members | {box: identity.public}, time.time())
                self._save(membership, "invite box", box)
            connection.deliver(identity.topic(f"at/{box}"), b"", retain=True)  # that of an earlier box of this name
            published.publish_roster(connection, membership)
        return JoinToken(account=account, identity=identity, leader_url=self.settings.dashboard_url)

    def remove(self, box: str) -> None:
        """The key changes first, so the box is shut out even if the broker cannot be reached."""
        with writing(self.db):
            membership = self._leading()
            if box == membership.identity.box:
                raise UserError("The leader cannot remove itself. Run `doorsight fleet promote` on another box.")
            if was_member := box in (members := membership.roster.members):
                membership = membership.with_members({id: members[id] for id in members.keys() - {box}}, time.time())
                self._save(membership, "remove box", box)
                self.db.execute("DELETE FROM unsent_hits WHERE box = ?", [box])
                self.db.execute("DELETE FROM boxes WHERE id = ?", [box])
                self.db.execute("DELETE FROM offers WHERE box = ?", [box])
        try:
            with briefly(access := self._access()) as connection:
                published.publish_roster(connection, membership)
                had_account = access.account.managed and Accounts(connection, access).remove_box(box)
        except UserError as error:
            raise UserError(f"{box} has no key to the fleet, but may still log in; run this again. {error}") from None
        if not was_member and not had_account:
            raise UserError(f"The fleet has no box named {box!r}. `doorsight fleet status` lists them.")

    def has_joined(self, token: JoinToken) -> bool:
        """Raises UserError if the box is not free to join with this token."""
        identity, settings, membership = token.identity, self.settings, memberships.load(self.folder)
        if membership and membership.identity == identity and membership.is_member:
            return True
        leads = membership and membership.leads and not replaced(self.db)
        if membership and membership.is_member and (leads or membership.identity.root != identity.root):
            raise UserError("This box is already in a fleet. Run `doorsight fleet leave` first.")
        if settings.device_id not in ("", identity.box):
            raise UserError(f"The token is for a box named {identity.box}. Remove the device_id setting first.")
        own, fleets = Account(url=settings.mqtt).broker if settings.mqtt else None, token.account.broker
        if own and (str(own) != str(fleets) or (own.user and token.account.managed)):
            raise UserError(f"The token has this box's account at {fleets}. Remove the mqtt setting first.")
        return False

    def loss_on_joining(self, token: JoinToken) -> str | None:
        """What the box holds that joining takes away, in words."""
        membership = memberships.load(self.folder)
        if membership and membership.identity.root == token.identity.root and not is_editable(self.db):
            return None  # all that it holds is a copy, or will be offered to the leader
        people, users = self.db.table("people").count, self.db.table("users").count
        if not people and not users:
            return None
        return (
            f"Joining replaces this box's people ({people:,}) and users ({users:,}) with the leader's, and drops the "
            "hits of those people, but for a backup that it makes first. "
            "To keep the people, run `doorsight people export` here and import on the leader."
        )

    def join(self, token: JoinToken) -> None:
        """This box's people and users give way to the leader's when the first copy is complete."""
        identity = token.identity
        access = access_with(token.account, self.settings, identity.box)  # as the daemon will
        assert access
        with briefly(access) as connection:
            if not (membership := published.newer_membership(connection, identity, None)):
                raise UserError("The broker knows nothing of this fleet. Start the leader, and try again.")
            if not membership.is_member:
                raise UserError("This token has been withdrawn. Make another with `doorsight fleet invite`.")
            topic = identity.topic(f"at/{identity.box}")
            if dict(connection.retained(topic)).get(topic):
                raise UserError("This token has been used. Each box needs its own, from `doorsight fleet invite`.")
            with writing(self.db):
                replacing = bool(self.loss_on_joining(token))
                if (former := memberships.load(self.folder)) and former.has_led(membership.roster):
                    proofs.sign_own(self.db, self.folder, former)
                save_account(self.folder, token.account)
                set_meta(self.db, "device_id", identity.box)
                ledger.follow(self.db, token.leader_url, replacing=replacing)
                self._save(membership, "join fleet", identity.fleet)
            connection.deliver(topic, identity.write(topic, Position()), retain=True)

    def promote(self, key: RecoveryKey, force: bool = False) -> str:
        """Returns the old leader's name."""
        old = memberships.load(self.folder)
        if not old or old.leads:
            raise UserError("Only a follower can be promoted. Run this on the box that is to lead.")
        if crypto.signing_public(key.private) != (identity := old.identity).root:
            raise UserError("That is the recovery key of another fleet.")
        entitled = own = self._access()
        if own.account.managed:
            with suppress(UserError), briefly(own) as connection:  # the key's account may be a later leader's
                old = published.newer_membership(connection, identity, old) or old
            entitled = recovery.log_in(key, own, old)
        with briefly(entitled) as connection:
            old = published.newer_membership(connection, identity, old) or old
            if not old.is_member:
                raise UserError("This box has been removed from the fleet. Promote one that is in it, or join again.")
            if not force:
                self._check_complete(connection, old)
            if own.account.managed:  # first, so that a failure leaves the old leader as it was
                Accounts(connection, entitled).make_leader(identity.box)
        with briefly(own) as connection:
            self._lead(connection, memberships.appoint(identity, key.private, old.roster, time.time()), "promote box")
            recovery.keep_account(connection, own, identity)
            if own.account.managed:  # last, so that an old leader that still runs has read that it is replaced
                Accounts(connection, own).remove_box(old.roster.leader)
        return old.roster.leader

    def leave(self) -> None:
        """The box keeps its copy of the watchlist and the users, as its own."""
        with writing(self.db):
            membership = memberships.load(self.folder)
            if not membership and not follows(self.db):
                raise UserError("This box is in no fleet, so there is nothing to leave.")
            (self.folder.path / memberships.FILE).unlink(missing_ok=True)
            if membership and not membership.leads:
                (self.folder.path / ACCOUNT_FILE).unlink(missing_ok=True)
            self.db.execute("DELETE FROM boxes")
            ledger.lead(self.db, self.folder)
            audit.record(self.db, COMMAND_LINE, "leave fleet")

    def _check_complete(self, connection: Connection, membership: Membership) -> None:
        own, head = ledger.position(self.db), published.head(connection, membership)
        if ahead := rules.ahead_of(own, published.positions(connection, membership), head.epoch if head else None):
            raise UserError(
                f"This box lacks changes that these have: {', '.join(ahead)}. "
                "Promote one of them, or give --force to lose those changes."
            )
        if not own.revision or meta(self.db, "fleet_copying"):
            raise UserError(
                "This box has not finished copying the watchlist, and what it has would become every box's. "
                "Let it finish, promote another follower, or give --force."
            )

    def _access(self) -> Access:
        """To the broker that the fleet is on."""
        membership, wanted = memberships.load(self.folder), accesses(self.db, self.folder, self.settings)
        if not membership or len(wanted) < 2:
            return require_access(self.db, self.folder, self.settings)
        with closing(Brokers(wanted)) as brokers:
            brokers.connect()
            return brokers.home(membership) or wanted[0]

    def _leading(self) -> Membership:
        if not (membership := memberships.load(self.folder)):
            raise UserError("This box is in no fleet. Make one with `doorsight fleet init`.")
        if not membership.leads:
            raise UserError(f"Only the leader can do that. Run it on {membership.roster.leader}.")
        if why := replaced(self.db):
            raise UserError(why)
        return membership

    def _lead(self, connection: Connection, membership: Membership, action: str) -> None:
        with writing(self.db):
            ledger.lead(self.db, self.folder)
            self._save(membership, action, membership.identity.box)
        published.publish_roster(connection, membership)

    def _save(self, membership: Membership, action: str, subject: str) -> None:
        audit.record(self.db, COMMAND_LINE, action, subject)
        memberships.save(self.folder, membership)
