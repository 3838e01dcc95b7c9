import sys
from collections.abc import Callable
from typing import Any

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.context import Context, with_context
from doorsight.output import json_option, listing
from models.errors import UserError

_CHOICES = (
    click.option("--list", "lists", multiple=True, metavar="LIST", help="Only hits on this list. Can be repeated."),
    click.option("--camera", "cameras", multiple=True, metavar="CAMERA", help="Only this camera. Can be repeated."),
    click.option("--faults/--no-faults", default=None, help="Also send faults. Off at first."),
    click.option("--reviews/--no-reviews", default=None, help="Also send verdicts. Off at first."),
    click.option(
        "--names/--no-names",
        default=None,
        help="Send the person's name and reason to a service. Off at first. A webhook always gets them.",
    ),
    click.option("--faces/--no-faces", default=None, help="Send the face. Off at first."),
)


def choice_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_CHOICES):
        command = option(command)
    return command


@click.group()
def notify() -> None:
    """Send alerts to webhooks, and to phones through services such as ntfy, Telegram or mail."""


@notify.command()
@click.argument("name")
@click.argument("url")
@choice_options
@with_context
def add(context: Context, name: str, url: str, **options: Any) -> None:
    """Add a destination, which gets the hits of every list that alerts.

    An http or https URL is a webhook, and its signing secret is printed this once. Any other is an Apprise URL, such
    as ntfys://ntfy.sh/TOPIC. Other users can read a command line, so give - to type or pipe in the URL.
    """
    from device.alerts.notify import managing

    url, address = _read(url), context.settings.dashboard_url
    _refuse_nameless_webhook(url, options["names"])
    made = managing.add(context.db, name, url, COMMAND_LINE, **_choices(context, **options))
    if made.secret:
        click.echo(made.secret)
        click.echo("Added the webhook, which gets names. That is its signing secret, shown only now.", err=True)
    else:
        click.echo("Added the destination.", err=True)
    if managing.is_unreachable(address):
        click.echo(f"Links lead to {address}, which opens only on this box. Set public_url.", err=True)


@notify.command("list")
@json_option
@with_context
def list_(context: Context, as_json: bool) -> None:
    """Show the destinations, without their secrets, and each one's last delivery or error."""
    from device.alerts.events import timestamp
    from device.store import outbox

    rows = [
        one.as_json()
        | {"delivered": one.delivered and timestamp(one.delivered), "waiting": outbox.size(context.db, one.id)}
        for one in store.destinations.everyone(context.db)
    ]
    empty = "There are no destinations. Add one with `doorsight notify add NAME URL`."
    listing(rows, ("name", "url", "waiting", "delivered", "problem"), as_json, empty)


@notify.command()
@click.argument("name")
@with_context
def test(context: Context, name: str) -> None:
    """Send a test message now. Exits 1, with the reason, if the destination does not take it."""
    from device.alerts.access import device_id
    from device.alerts.notify import managing
    from device.alerts.notify.senders import Letterhead

    letterhead = Letterhead(device_id(context.db, context.settings), context.settings.dashboard_url)
    if problem := managing.try_out(context.db, store.destinations.find(context.db, name), letterhead, COMMAND_LINE):
        raise UserError(f"The test did not reach the destination: {problem}.")
    click.echo("The destination took the test message.")


@notify.command()
@click.argument("which", metavar="NAME")
@click.option("--name", help="Its new name.")
@click.option("--url", help="Its new URL, or - to type or pipe that in.")
@choice_options
@click.option("--all-lists", is_flag=True, help="Every list that alerts, now and later.")
@click.option("--all-cameras", is_flag=True, help="Every camera, now and later.")
@click.option("--new-secret", is_flag=True, help="Replace a webhook's signing secret, and print the new one.")
@with_context
def edit(context: Context, which: str, name: str | None, url: str | None, new_secret: bool, **options: Any) -> None:
    """Change a destination. What is not given stays as it is."""
    from device.alerts.notify import managing

    widened = {key: None for key in ("lists", "cameras") if options.pop(f"all_{key}")}
    if any(options[key] for key in widened):
        raise click.UsageError("Give either some lists or cameras, or all of them.")
    _refuse_nameless_webhook(store.destinations.find(context.db, which).url, options["names"])
    choices = _choices(context, **options) | widened
    if changes := choices or name is not None or url is not None:
        managing.edit(context.db, which, COMMAND_LINE, name, url and _read(url), **choices)
    if new_secret:
        click.echo(store.destinations.renew_secret(context.db, name or which, COMMAND_LINE))
    elif not changes:
        raise click.UsageError("Say what to change. --help lists the options.")
    click.echo("Saved the destination.", err=True)


@notify.command()
@click.argument("name")
@with_context
def remove(context: Context, name: str) -> None:
    """Remove a destination, and the messages that wait for it."""
    store.destinations.remove(context.db, name, COMMAND_LINE)
    click.echo("Removed the destination.")


def _read(url: str) -> str:
    if url != "-":
        return url
    return str(click.prompt("URL", hide_input=True, err=True)) if sys.stdin.isatty() else sys.stdin.readline()


def _refuse_nameless_webhook(url: str, names: bool | None) -> None:
    if names is False and store.destinations.is_webhook(url.strip()):
        raise UserError(
            "An http or https URL is a webhook, which always gets names. "
            "To keep them back, add the service by its own URL, such as ntfys://ntfy.sh/TOPIC."
        )


def _choices(context: Context, lists: tuple[str, ...], cameras: tuple[str, ...], **switches: Any) -> dict[str, Any]:
    """Those that were given."""
    ids = {
        "lists": [store.lists.id_of(context.db, store.lists.unambiguous(context.db, one)) for one in lists] or None,
        "cameras": [store.cameras.find(context.db, one).id for one in cameras] or None,
    }
    return {key: value for key, value in (ids | switches).items() if value is not None}
