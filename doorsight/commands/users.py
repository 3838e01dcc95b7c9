from __future__ import annotations

import sys

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.context import Context, with_context, with_context_to_edit
from doorsight.output import json_option, listing
from models.errors import UserError

ROLE = click.Choice(["admin", "reviewer"], case_sensitive=False)


@click.group()
def users() -> None:
    """Manage who can log in to the dashboard."""


@users.command("list")
@json_option
@with_context
def list_users(context: Context, as_json: bool) -> None:
    """List the users and their roles."""
    rows = [{"id": user.id, "name": user.name, "role": user.role} for user in store.users.everyone(context.db)]
    listing(rows, ("name", "role", "id"), as_json, "There are no users. Add one with `doorsight users add NAME`.")


@users.command()
@click.argument("name")
@click.option("--role", type=ROLE, help="[default: admin while there is none, then reviewer]")
@with_context_to_edit
def add(context: Context, name: str, role: str | None) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    role = role or (store.users.ADMIN if store.users.needs_setup(context.db) else store.users.REVIEWER)
    user = store.users.add(context.db, name, role, _new_password(), COMMAND_LINE)
    click.echo(f"Added {user.name} as {user.role}.")


@users.command()
@click.argument("name")
@with_context_to_edit
def password(context: Context, name: str) -> None:
    """Set a user's password, which logs them out everywhere. It is asked for, or read from standard input."""
    user = named_user(context, name)
    store.users.set_password(context.db, user, _new_password(), COMMAND_LINE)
    click.echo(f"Changed the password of {user.name}.")


@users.command()
@click.argument("name")
@click.argument("role", type=ROLE)
@with_context_to_edit
def role(context: Context, name: str, role: str) -> None:
    """Make a user an admin or a reviewer."""
    user = named_user(context, name)
    store.users.set_role(context.db, user, role, COMMAND_LINE)
    click.echo(f"The role of {user.name} is now {role}.")


@users.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_context_to_edit
def remove(context: Context, name: str, yes: bool) -> None:
    """Remove a user and their API tokens. Their reviews stay."""
    user = named_user(context, name)
    if not yes:
        click.confirm(f"Remove {user.name}?", abort=True, err=True)
    store.users.remove(context.db, user, COMMAND_LINE)
    click.echo(f"Removed {user.name}.")


@users.command("setup-code")
@with_context
def setup_code(context: Context) -> None:
    """Print the one-time code with which the dashboard makes the first admin. It fails once there is one."""
    if not (code := store.users.setup_code(context.db)):
        raise UserError("Doorsight is already set up. For a lost password, run `doorsight users password NAME`.")
    click.echo(code)


def named_user(context: Context, name: str) -> store.users.User:
    if user := store.users.get(context.db, name) or store.users.named(context.db, name):
        return user
    raise UserError(f"There is no user called {name!r}. See `doorsight users list`.")


def _new_password() -> str:
    """Never an option, which other users of the box could read in the list of processes."""
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline(store.users.MAX_PASSWORD + 2).rstrip("\r\n")
