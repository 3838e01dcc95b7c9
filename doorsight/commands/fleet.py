from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.commands.mqtt import broker_option
from doorsight.context import Context, with_context, with_context_to_edit
from doorsight.output import json_option, listing, printable
from models.errors import UserError

if TYPE_CHECKING:
    from device.fleet.admin import Admin
    from device.fleet.credentials import JoinToken, RecoveryKey, S

secret_file = click.argument("file", required=False, type=click.Path(path_type=Path, exists=True, dir_okay=False))
user_option = click.option(
    "--user", help="The new box's account, on a broker that you run yourself. Its password is asked for."
)


@click.group()
def fleet() -> None:
    """Share one watchlist between boxes."""


@fleet.command()
@click.argument("name", metavar="[FOLLOWER]", required=False)
@click.option("--follower", metavar="NAME", help="The name of the first follower. It may also be given as FOLLOWER.")
@click.option("--recovery-file", type=click.Path(path_type=Path, dir_okay=False), help="Write the recovery key here.")
@user_option
@broker_option
@with_context
def init(
    context: Context,
    name: str | None,
    follower: str | None,
    recovery_file: Path | None,
    user: str | None,
    mqtt: str | None,
) -> None:
    """Make this box a fleet's leader, and print a join token for its first follower.

    The leader keeps its own name, the device_id setting. The recovery key is shown only this once. Keep it offline: it
    is what replaces a dead or stolen leader.
    """
    from device.alerts.access import device_id
    from device.base.private_files import write_private

    if name is not None and follower is not None:
        raise click.UsageError("Name one follower here, and the others with `doorsight fleet invite`.")
    name = follower if name is None else name
    if recovery_file and (recovery_file.exists() or not recovery_file.absolute().parent.is_dir()):
        raise UserError(f"{recovery_file} exists, or its folder does not. Give a new file for the recovery key.")

    def keep(key: RecoveryKey) -> None:
        if recovery_file:
            write_private(recovery_file, key.text() + "\n")
        click.echo(f"The recovery key, to keep offline and off this box:\n\n{recovery_file or key.text()}\n", err=True)

    context.options = {"mqtt": mqtt}
    admin, login = _admin(context), _login(user)
    admin.check_invitation(name, login)
    admin.init(keep)
    click.echo(f"This box, {device_id(context.db, context.settings)}, is the fleet's leader.", err=True)
    _print_token(admin.invite(name, login))


@fleet.command()
@click.argument("name", required=False)
@user_option
@with_context_to_edit
def invite(context: Context, name: str | None, user: str | None) -> None:
    """On the leader: print a join token for one more box, called NAME."""
    _print_token(_admin(context).invite(name, _login(user)))


@fleet.command()
@secret_file
@click.option("--replace", is_flag=True, help="Agree that this box's own people and users give way to the leader's.")
@with_context
def join(context: Context, file: Path | None, replace: bool) -> None:
    """Follow a leader. The token is read from FILE, or asked for."""
    from device.fleet.credentials import JoinToken

    token = _read(file, JoinToken)
    context.check_leadership()
    with _telling_where_alerts_go(admin := _admin(context)):
        if not admin.has_joined(token):
            if not replace and (loss := admin.loss_on_joining(token)):
                raise UserError(f"{loss} Then run this again with --replace.")
            admin.join(token)
    click.echo(f"This box is {token.identity.box}, and follows {token.leader_url}. The daemon copies the watchlist.")


@fleet.command()
@click.argument("name")
@with_context_to_edit
def remove(context: Context, name: str) -> None:
    """On the leader: shut a box out, and change the key for the rest."""
    _admin(context).remove(name)
    click.echo(f"{name} is shut out. It still holds its last copy, so if it was stolen, change users' passwords.")


@fleet.command()
@secret_file
@click.option("--force", is_flag=True, help="Go on even if this box's copy is unfinished, or behind another's.")
@with_context
def promote(context: Context, file: Path | None, force: bool) -> None:
    """On a follower: take over from the leader, and shut it out. The recovery key is read from FILE, or asked for."""
    from device.fleet.credentials import RecoveryKey

    key = _read(file, RecoveryKey)
    old = _admin(context).promote(key, force)
    click.echo(
        f"This box leads the fleet, and {old} is shut out. If it was stolen, look for strangers in "
        "`doorsight fleet status` and `doorsight mqtt account`, and change users' passwords."
    )


@fleet.command()
@click.confirmation_option("--yes", prompt="This box will get no more changes, not even erasures. Leave the fleet?")
@with_context
def leave(context: Context) -> None:
    """Stand alone again, keeping the present watchlist and users."""
    with _telling_where_alerts_go(admin := _admin(context)):
        admin.leave()
    click.echo("This box stands alone. If its fleet goes on, run `doorsight fleet remove` for it on the leader.")


@fleet.command()
@json_option
@with_context
def status(context: Context, as_json: bool) -> None:
    """List the boxes. The leader knows each one's health and revision, and who has yet to apply an erasure."""
    from device.fleet import boxes, membership, notes

    context.check_leadership()
    own = membership.load(context.folder)
    found = boxes.everyone(context.db, own) if own else []
    rows = [one.as_json() for one in found]
    empty = "This box is in no fleet. Make one with `doorsight fleet init`."
    listing(rows, ("id", "state", "revision", "erasures_pending", "faults", "seen"), as_json, empty)
    faults = [f"{box.id}: {text}" for box in found if box.vitals for text in box.vitals.faults]
    for line in [*faults, *notes.for_command(context.db, context.folder, context.settings, found)]:
        click.echo(printable(line), err=True)


@fleet.command()
@click.argument("who", metavar="[NAME_OR_ID]...", nargs=-1)
@click.option("--accept", is_flag=True, help="Put them back on the watchlist, with their hits.")
@click.option("--erase", is_flag=True, help="Erase them for good on every box, with their hits.")
@click.option("--all", "everyone", is_flag=True, help="Decide on everyone who is on offer.")
@click.option("--yes", is_flag=True, help="Do not ask before erasing.")
@json_option
@with_context_to_edit
def offers(
    context: Context, who: tuple[str, ...], accept: bool, erase: bool, everyone: bool, yes: bool, as_json: bool
) -> None:
    """On the leader: list the people whom it lacks and followers still match, as after a restore, or decide on them."""
    from device.fleet import offers, rules

    if accept + erase != bool(who) + everyone or (accept and erase):
        raise click.UsageError("To decide, give --accept or --erase, and either names or --all.")
    store.following.check_editable(db := context.db, "Only the leader has offers. Run this there: {}")
    if not accept and not erase:
        rows = [vars(one) | ({} if as_json else {"boxes": " ".join(one.boxes)}) for one in offers.everyone(db)]
        return listing(rows, ("id", "name", "boxes", "accepted"), as_json, "Nobody is on offer.")
    ids = {one.id for one in offers.everyone(db)} if everyone else {offers.find(db, one) for one in who}
    if not ids:
        raise UserError("Nobody is on offer. Followers make their offers once the leader's daemon runs.")
    if accept:
        offers.accept(db, ids, COMMAND_LINE)
        return click.echo(f"Accepted {rules.people(len(ids))}. The daemon fetches them from the followers.")
    if not yes:
        click.confirm(f"Erase {rules.people(len(ids))} on every box, with all their hits?", abort=True, err=True)
    offers.decline(db, context.folder, ids, COMMAND_LINE)
    return click.echo(f"Erased {rules.people(len(ids))}. Each follower does so when it is next in touch.")


def _admin(context: Context) -> Admin:
    from device.fleet.admin import Admin

    return Admin(context.db, context.folder, context.settings)


@contextmanager
def _telling_where_alerts_go(admin: Admin) -> Iterator[None]:
    """Whatever listened to this box would otherwise fall silent with no word."""
    from device.alerts.access import find_access

    def destination() -> str | None:
        access = find_access(admin.db, admin.folder, admin.settings)
        return f"{access.topic('hit')} at {access.account.broker}" if access else None

    before = destination()
    yield
    if before and (now := destination()) != before:
        advice = f"They go to {now}." if now else "Set mqtt, or run `doorsight mqtt setup`: until then none is sent."
        click.echo(f"Hits no longer go to {before}. {advice}", err=True)


def _ask(what: str) -> str:
    """Never from an argument, which other users and the shell's history would see."""
    return str(click.prompt(what, hide_input=True, err=True)) if sys.stdin.isatty() else sys.stdin.read().rstrip("\r\n")


def _login(user: str | None) -> tuple[str, str] | None:
    return (user, _ask(f"Password of {user}")) if user else None


def _read(file: Path | None, kind: type[S]) -> S:
    from device.fleet.credentials import MAX_BYTES, parse

    if not file:
        return parse(_ask(kind.noun.capitalize()), kind)
    with file.open("rb") as opened:
        # A token is ASCII, so this reads it from UTF-16 too, as PowerShell saves it.
        return parse(opened.read(MAX_BYTES).replace(b"\0", b"").decode("ascii", "ignore"), kind)


def _print_token(token: JoinToken) -> None:
    from urllib.parse import urlsplit

    from device.base.addresses import is_loopback

    click.echo(f"This token is for the follower {token.identity.box}. Run `doorsight fleet join` there:\n", err=True)
    click.echo(token.text())
    click.echo("\nEach further follower needs its own, from `doorsight fleet invite NAME`.", err=True)
    if is_loopback(token.account.broker.host):
        click.echo("Only this machine can reach that broker: see --host in `doorsight mqtt setup`.", err=True)
    if is_loopback(urlsplit(token.leader_url).hostname or ""):
        click.echo("Links in followers' hits will work only on this machine until public_url is set.", err=True)
