from dataclasses import asdict

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.commands.users import ROLE, named_user
from doorsight.context import Context, with_context
from doorsight.output import json_option, listing, printable
from models.errors import UserError


@click.group()
def tokens() -> None:
    """Make and revoke tokens for this box's API."""


@tokens.command("list")
@json_option
@with_context
def list_(context: Context, as_json: bool) -> None:
    """Show the tokens, each with the role that it has now."""
    rows = map(asdict, store.tokens.everyone(context.db))
    listing(rows, ("name", "role", "user", "id"), as_json, "There are no tokens. Try `doorsight tokens add NAME`.")


@tokens.command()
@click.argument("name")
@click.option("--user", "user_name", metavar="NAME", help="Whom it acts as. [default: the admin, if there is only one]")
@click.option("--role", type=ROLE, default="reviewer", show_default=True, help="What it may do.")
@with_context
def add(context: Context, name: str, user_name: str | None, role: str) -> None:
    """Make a token and print it. It is not shown again. NAME says what will use it."""
    users = store.users
    admins = [one for one in users.everyone(context.db) if one.role == users.ADMIN]
    if not user_name and len(admins) != 1:
        fix = "Say which with --user." if admins else "First add one with `doorsight users add NAME`."
        raise UserError(f"A token acts as a user. {fix}")
    user = named_user(context, user_name) if user_name else admins[0]
    if role == users.ADMIN and user.role != users.ADMIN:
        raise UserError(f"{user.name} is not an admin, and a token may do no more than its user. Leave out --role.")
    click.echo(store.tokens.add(context.db, user, name, role, COMMAND_LINE))


@tokens.command()
@click.argument("token", metavar="NAME_OR_ID")
@with_context
def revoke(context: Context, token: str) -> None:
    """Revoke a token. Whatever uses it stops working at once."""
    found = store.tokens.find(context.db, token)
    store.tokens.revoke(context.db, found.id, COMMAND_LINE)
    click.echo(printable(f"Revoked {found.name}."))
