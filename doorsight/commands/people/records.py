"""The commands that enrol, show, edit and erase one person."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.commands.people.common import editing_matcher, face_option, show_report
from doorsight.context import Context, with_context, with_context_to_edit
from doorsight.output import json_option, listing, printable

who_argument = click.argument("who", metavar="NAME_OR_ID")
photos_argument = click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=click.Path(path_type=Path))


def detail_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--expires", metavar="YYYY-MM-DD", help="The last day on which they match, or 'never'."),
        click.option("--notes", help="Anything else to know."),
        click.option("--reason", help="Why they are listed."),
        click.option("--external-id", help="Their key in another system, such as a badge number."),
        click.option("--list", help="The list that they are on."),
    ):
        command = option(command)
    return command


def _given(context: Context, options: dict[str, Any]) -> dict[str, Any]:
    from device.watchlist.dates import parse_date

    read: dict[str, Callable[[str], Any]] = {
        "expires": parse_date,
        "list": partial(store.lists.unambiguous, context.db),
    }
    return {key: read.get(key, str)(text) for key, text in options.items() if text is not None}


@click.command()
@click.argument("name")
@photos_argument
@detail_options
@face_option
@json_option
@with_context_to_edit
def add(context: Context, name: str, photos: tuple[Path, ...], face: int | None, as_json: bool, **details: Any) -> None:
    """Enrol someone from their photos.

    If someone of this name has the same face, they get the photos, and keep their details. With another face, this
    is a second person.
    """
    from device.search.held import among_held
    from device.watchlist.enrol import add_person

    given, pictures = store.people.Details(**_given(context, details)), _pictures(photos, face)
    report = add_person(
        context.db, context.models, matcher := editing_matcher(context), name, pictures, COMMAND_LINE, given
    )
    held = (
        report.new_people
        and report.person_id
        and among_held(context.db, context.models.embedder, matcher, report.person_id)
    )
    if held and held.news:
        click.echo(held.news + " `doorsight search PHOTO` lists them." * bool(held.matches), err=True)
    show_report(report, as_json)


@click.command("add-photo")
@who_argument
@photos_argument
@face_option
@json_option
@with_context_to_edit
def add_photo(context: Context, who: str, photos: tuple[Path, ...], face: int | None, as_json: bool) -> None:
    """Add photos to someone, even ones that look unlike them."""
    from device.watchlist.enrol import add_photos

    person, pictures = store.people.find(context.db, who), _pictures(photos, face)
    report = add_photos(context.db, context.models, editing_matcher(context), person.id, pictures, COMMAND_LINE)
    show_report(report, as_json)


def _pictures(photos: tuple[Path, ...], face: int | None) -> list[Any]:
    from device.watchlist.enrol import Upload

    return [Upload(str(path), path, face and face - 1) for path in photos]


@click.command("list")
@click.argument("words", nargs=-1)
@click.option("--list", "list_name", help="Only those on this list.")
@json_option
@with_context
def list_(context: Context, words: tuple[str, ...], list_name: str | None, as_json: bool) -> None:
    """Show who is enrolled, or only those with all these WORDS in their name or external id."""
    list_id = list_name and store.lists.id_of(context.db, store.lists.unambiguous(context.db, list_name))
    found = store.people.everyone(context.db, " ".join(words), list_id)
    empty = "Nobody matches." if words or list_name else "Nobody is enrolled. Try `doorsight people add`."
    listing(map(_row, found), ("id", "name", "list", "photos", "external_id", "expires"), as_json, empty)


def _row(person: store.people.Person) -> dict[str, Any]:
    return {key: value for key, value in person.as_json().items() if key not in ("list_id", "photo_id")}


@click.command()
@who_argument
@json_option
@with_context
def show(context: Context, who: str, as_json: bool) -> None:
    """Show someone's details, with the ids of their photos and exclusions."""
    person = store.people.find(context.db, who)
    row = _row(person) | {
        "photo_ids": [photo.id for photo in store.photos.of(context.db, person.id)],
        "exclusion_ids": [exclusion.id for exclusion in store.exclusions.of(context.db, person.id)],
    }
    shown = {key: " ".join(value) if isinstance(value, list) else value for key, value in row.items()}
    lines = (f"{key + ':':15}{printable(value)}".rstrip() for key, value in shown.items() if key != "created")
    click.echo(json.dumps(row) if as_json else "\n".join(lines))


@click.command()
@who_argument
@click.option("--name", help="Their new name. Their hits stay theirs.")
@detail_options
@with_context_to_edit
def edit(context: Context, who: str, **options: Any) -> None:
    """Rename someone, or change their details. An empty value clears one."""
    if not (changes := _given(context, options)):
        raise click.UsageError("Say what to change, such as --name or --list.")
    saved = store.people.edit(context.db, store.people.find(context.db, who).id, COMMAND_LINE, **changes)
    click.echo(f"Saved {printable(saved.name)}.")


@click.command()
@who_argument
@click.option("--yes", is_flag=True, help="Do not ask first.")
@with_context_to_edit
def remove(context: Context, who: str, yes: bool) -> None:
    """Erase someone for good, with their photos, features, hits and queued messages."""
    person = store.people.find(context.db, who)
    if not yes:
        question = f"Erase {printable(person.name)}, with their photos, passes and hits, those on hold too?"
        click.confirm(question, abort=True, err=True)
    if not store.erasure.erase(context.db, context.folder, person.id, COMMAND_LINE):
        raise click.ClickException(store.erasure.NOT_SCRUBBED)
    _erased(context, f"Erased {printable(person.name)}.")


def _erased(context: Context, done: str) -> None:
    click.echo(done)
    if left := store.erasure.unreached(context.folder):
        raise click.ClickException(printable(left))


@click.command("remove-photo")
@click.argument("photo_id")
@with_context_to_edit
def remove_photo(context: Context, photo_id: str) -> None:
    """Remove one photo. `people show` lists their ids."""
    store.photos.remove(context.db, photo_id, COMMAND_LINE)
    _erased(context, "Removed the photo.")


@click.command("remove-exclusion")
@click.argument("exclusion_id")
@with_context_to_edit
def remove_exclusion(context: Context, exclusion_id: str) -> None:
    """Let an excluded look-alike match again. `people show` lists their ids."""
    store.exclusions.remove(context.db, exclusion_id, COMMAND_LINE)
    _erased(context, "Removed the exclusion.")
