import os
import pwd
from pathlib import Path

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.context import Context, with_context
from doorsight.output import json_option, listing
from models.errors import UserError

broker_option = click.option("--mqtt", metavar="mqtt://HOST:PORT", help="The broker. [default: the one that is set]")


@click.group()
def mqtt() -> None:
    """Set up a broker, issue accounts on it, and send a test hit."""


@mqtt.command()
@broker_option
@with_context
def test(context: Context, mqtt: str | None) -> None:
    """Send a hit on nobody to the `test` topic, and read it back to prove that the broker passes it on."""
    from device.alerts.access import require_access
    from device.alerts.trial import send_test_hit

    context.options = {"mqtt": mqtt}
    access = require_access(context.db, context.folder, context.settings)
    hit_id, doubt = send_test_hit(access, context.settings.dashboard_url)
    click.echo(f"Sent test hit {hit_id} on {access.topic('test')} at {access.account.broker}")
    click.echo(doubt or "It was read back, so the broker delivers it.", err=True)


@mqtt.command()
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False))
@click.option(
    "--host", "hosts", multiple=True, help="The broker's name or address, as others reach it. Can be repeated."
)
@click.option("--port", type=click.IntRange(1, 65535), default=8883, show_default=True, help="The broker's TLS port.")
@click.option("--owner", metavar="USER", help="Who Mosquitto runs as. [default: mosquitto, if this is run as root]")
@with_context
def setup(context: Context, folder: Path, hosts: tuple[str, ...], port: int, owner: str | None) -> None:
    """Write a Mosquitto configuration into FOLDER, with TLS, persistence, accounts and topic rules.

    This box uses that broker from then on. With no --host it listens on loopback alone. Run it again to change the
    hosts or the port: the accounts stay. Prints the configuration file's path.
    """
    from device.alerts.access import device_id
    from device.alerts.mosquitto import hand_over, set_up

    users = {user.pw_name for user in pwd.getpwall()}
    if owner and owner not in users:
        raise UserError(f"This machine has no user named {owner!r}. Give the one that Mosquitto runs as.")
    if store.following.follows(context.db):
        raise UserError("This box follows a fleet, and uses its broker. Run this on the leader.")
    account = set_up(folder, context.folder, device_id(context.db, context.settings), hosts, port)
    if owner or (os.geteuid() == 0 and "mosquitto" in users):
        hand_over(folder, owner or "mosquitto")
    click.echo(folder.absolute() / "mosquitto.conf")
    click.echo(f"Start Mosquitto with that file. This box's account at {account.broker} is saved.", err=True)
    if context.settings.mqtt:
        click.echo("Remove the mqtt setting, which comes before that account.", err=True)


@mqtt.command()
@click.argument("name", required=False)
@click.option("--home-assistant", is_flag=True, help="Also let it say that Home Assistant is online.")
@click.option("--remove", is_flag=True, help="Remove the account, and throw out whoever is using it.")
@json_option
@with_context
def account(context: Context, name: str | None, home_assistant: bool, remove: bool, as_json: bool) -> None:
    """Issue a read-only account, as for the alarm system. With no NAME, list the broker's accounts.

    It can read every box's alerts, and nothing of a fleet's watchlist. The password is shown only this once.
    """
    from device.alerts.access import require_access
    from device.alerts.accounts import HOME_ASSISTANT, READER, Accounts
    from device.alerts.connection import briefly

    if remove and not name:
        raise click.UsageError("Give the NAME of the account to remove.")
    with briefly(access := require_access(db := context.db, context.folder, context.settings)) as connection:
        accounts = Accounts(connection, access)
        if name is None:
            rows = [{"user": user, "roles": " ".join(roles)} for user, roles in accounts.roles().items()]
            listing(rows, ("user", "roles"), as_json)
        elif remove:
            if not accounts.remove_reader(name):
                raise UserError(f"There is no read-only account named {name!r}. `doorsight mqtt account` lists them.")
            store.audit.record(db, COMMAND_LINE, "remove broker account", name)
        else:
            made = accounts.add(name, [READER, HOME_ASSISTANT] if home_assistant else [READER])
            store.audit.record(db, COMMAND_LINE, "add broker account", name)
            row = {"broker": str(made.broker), "user": name, "password": made.broker.password, "ca": made.ca}
            listing([row], ("broker", "user", "password"), as_json)
            if not as_json:
                click.echo(f"\n{made.ca}", nl=False)
