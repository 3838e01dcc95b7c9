from __future__ import annotations

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from device.store import COMMAND_LINE
from doorsight.context import Context, with_context
from doorsight.output import json_option, listing, printable
from models.errors import UserError

if TYPE_CHECKING:
    from device.base.settings import Settings
    from device.store.settings_trail import Started

yes_option = click.option("--yes", is_flag=True, help="Do not ask before a shorter retention erases records.")


@click.group()
def settings() -> None:
    """Show and change the settings. A running daemon takes up a change within 2 s."""


@settings.command("list")
@json_option
@with_context
def list_(context: Context, as_json: bool) -> None:
    """Show each setting, where its value comes from, and what it is waiting for. No password is shown."""
    from device.base.settings import RETENTION, awaiting_restart
    from device.store.settings_trail import known

    file, daemon, values = context.settings_file, _daemon(context), context.settings.shown()
    sources, waiting = dict.fromkeys(file.written(), "file") | file.overrides(), {}
    if daemon:
        waiting = dict.fromkeys(awaiting_restart(daemon.values, context.settings), "restart")
        in_force = known(context.db)
        waiting |= {name: "confirmation" for name in RETENTION if values[name] < in_force.get(name, 0)}
        values |= {name: daemon.values[name] for name in daemon.overrides}
        sources |= daemon.overrides
    rows = [
        {
            "name": name,
            "value": value if as_json else _text(value),
            "source": (source := sources.get(name, "default")),
            "waits_for": waiting.get(name) if source in ("file", "default") else None,
        }
        for name, value in values.items()
    ]
    listing(rows, ("name", "value", "source", "waits_for"), as_json)


@settings.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, required=True, metavar="NAME VALUE [NAME VALUE]...")
@yes_option
@with_context
def set_(context: Context, words: tuple[str, ...], yes: bool) -> None:
    """Write settings to the file, and keep its comments. It says first what a shorter retention would erase.

    A VALUE of - is asked for unseen, or read from standard input, which keeps a password out of the shell's history.
    Write a list as a,b.
    """
    from device.base.settings_file import within

    if len(words) % 2:
        raise click.UsageError("Give a VALUE after each NAME, as in: settings set keep_hits_days 14")
    given = {name: _value(name, text) for name, text in zip(words[::2], words[1::2], strict=True)}
    _change(context, within(Path.cwd(), given), yes)


@settings.command()
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@yes_option
@with_context
def unset(context: Context, names: tuple[str, ...], yes: bool) -> None:
    """Take settings out of the file, so that they have their defaults."""
    _change(context, dict.fromkeys(names), yes)


def _change(context: Context, changes: dict[str, Any], yes: bool) -> None:
    from device.base.settings import awaiting_restart
    from device.service.settings_edit import SettingsEdit, about_saved_account

    file, daemon = context.settings_file, _daemon(context)
    locks = file.overrides() | (daemon.overrides if daemon else {})
    edit = SettingsEdit(context.folder, file, _in_force(context), changes, locks)
    if question := edit.question(context.db):
        click.echo(question, err=True)
        if not yes:
            click.confirm("Erase and save?", abort=True, err=True)
    edit.save(context.db, COMMAND_LINE)
    values, waiting = edit.after.shown(), awaiting_restart(daemon.values, edit.after) if daemon else []
    for name in changes:
        said = f"{name} is {_text(values[name]) or 'not set'}" if name in values else f"{name} is removed"
        click.echo(printable(said + (". That waits for a restart of Doorsight." if name in waiting else ".")))
    if "mqtt" in changes and (note := about_saved_account(context.folder)):
        click.echo(note, err=True)


def _daemon(context: Context) -> Started | None:
    """What the running daemon was started with. Its variables and options need not be this command's."""
    from device.base.lock import is_running
    from device.store.settings_trail import last_start

    daemon = last_start(context.db) if is_running(context.folder) else None
    if daemon and Path(daemon.file) != context.settings_file.path.resolve():
        raise UserError(f"The running daemon has its settings in {daemon.file}. Give that file with --config.")
    return daemon


def _in_force(context: Context) -> Settings:
    """The file may be ahead of the retention that the daemon keeps to, or wrong in a way that this change mends."""
    from device.base.settings import RETENTION, Settings
    from device.store.settings_trail import known

    found = Settings.model_construct()
    with suppress(UserError):
        found = context.settings
    return found.model_copy(update={name: value for name, value in known(context.db).items() if name in RETENTION})


def _value(name: str, text: str) -> str | list[str]:
    if text == "-":
        text = click.prompt(name, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline().strip()
        if not text:
            raise UserError(f"Standard input has no value for {name}. To have its default, use `settings unset`.")
    if not text.isprintable():
        raise UserError(f"The value for {name} is not one line of UTF-8 text. Type it again.")
    if name == "accepted_licences":  # also as the file and the variable write it
        return [word for part in text.split(",") if (word := part.strip("[]\"' "))]
    return text


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
