from dataclasses import asdict

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.context import Context, with_context, with_context_to_edit
from doorsight.output import json_option, listing


@click.group()
def lists() -> None:
    """Group people into lists, each of which alerts or only logs."""


@lists.command("list")
@json_option
@with_context
def list_(context: Context, as_json: bool) -> None:
    """Show the lists, and how many people each has."""
    listing(map(asdict, store.lists.everyone(context.db)), ("name", "alerts", "people"), as_json)


@lists.command()
@click.argument("name")
@click.option("--alerts/--log-only", default=True, help="Whether its hits raise an alert, as they do by default.")
@with_context_to_edit
def add(context: Context, name: str, alerts: bool) -> None:
    """Add a list."""
    store.lists.add(context.db, name, alerts, COMMAND_LINE)
    click.echo(f"Added the list. It {'alerts' if alerts else 'only logs'}.")


@lists.command()
@click.argument("which", metavar="LIST")
@click.option("--name", help="Its new name.")
@click.option("--alerts/--log-only", default=None, help="Whether its hits raise an alert.")
@with_context_to_edit
def edit(context: Context, which: str, name: str | None, alerts: bool | None) -> None:
    """Rename a list, or change whether it alerts."""
    if name is None and alerts is None:
        raise click.UsageError("Say what to change: --name, --alerts or --log-only.")
    store.lists.edit(context.db, store.lists.unambiguous(context.db, which), COMMAND_LINE, name=name, alerts=alerts)
    click.echo("Saved the list.")


@lists.command()
@click.argument("which", metavar="LIST")
@with_context_to_edit
def remove(context: Context, which: str) -> None:
    """Remove an empty list."""
    store.lists.remove(context.db, store.lists.unambiguous(context.db, which), COMMAND_LINE)
    click.echo("Removed the list.")
