from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.context import Context, with_context, with_context_to_edit
from doorsight.output import json_option, listing, printable, progress_bar

if TYPE_CHECKING:
    from device.recognition.matching.matcher import Matcher
    from device.watchlist.enrolment_report import EnrolmentReport

who_argument = click.argument("who", metavar="NAME_OR_ID")
path_argument = click.argument("path", type=click.Path(path_type=Path))
photos_argument = click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=click.Path(path_type=Path))
face_option = click.option(
    "--face", type=click.IntRange(1), help="Of several faces, take this one, from 1 at the left."
)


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


@click.group()
def people() -> None:
    """Enrol, edit and erase the people on the watchlist."""


@people.command()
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
    report = add_person(context.db, context.models, matcher := _matcher(context), name, pictures, COMMAND_LINE, given)
    held = (
        report.new_people
        and report.person_id
        and among_held(context.db, context.models.embedder, matcher, report.person_id)
    )
    if held and held.news:
        click.echo(held.news + " `doorsight search PHOTO` lists them." * bool(held.matches), err=True)
    _show(report, as_json)


@people.command("add-photo")
@who_argument
@photos_argument
@face_option
@json_option
@with_context_to_edit
def add_photo(context: Context, who: str, photos: tuple[Path, ...], face: int | None, as_json: bool) -> None:
    """Add photos to someone, even ones that look unlike them."""
    from device.watchlist.enrol import add_photos

    person, pictures = store.people.find(context.db, who), _pictures(photos, face)
    report = add_photos(context.db, context.models, _matcher(context), person.id, pictures, COMMAND_LINE)
    _show(report, as_json)


def _pictures(photos: tuple[Path, ...], face: int | None) -> list[Any]:
    from device.watchlist.enrol import Upload

    return [Upload(str(path), path, face and face - 1) for path in photos]


@people.command("import")
@path_argument
@click.option("--list", "list_name", default="", help="The list for those who name none. It is made if it is new.")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--enrol-erased", is_flag=True, help="Bring back those in it who have been erased.")
@json_option
@with_context_to_edit
def import_(context: Context, path: Path, list_name: str, dry_run: bool, enrol_erased: bool, as_json: bool) -> None:
    """Enrol everyone in a folder (<name>/<photos> or <name>.jpg), a zip of one, a CSV, a workbook or an export.

    A table has the columns name and photo, and optionally external_id, list, reason, notes and expires. Frigate's and
    Double Take's face folders work as they are. Repeating an import makes no doubles, and undoes no edit or erasure.
    """
    from device.watchlist.importing import import_people
    from device.watchlist.sources import ImportSource

    source = ImportSource(path, store.lists.unambiguous(context.db, list_name), enrol_erased=enrol_erased)
    with progress_bar("Enrolling", "photos") as progress:
        db, matcher = context.db, _matcher(context)
        outcome = import_people(db, context.models, matcher, source, COMMAND_LINE, dry_run=dry_run, progress=progress)
    for line in () if as_json else outcome.changes:
        click.echo(printable(f"{line.kind.capitalize()}: {line.name}: {line.text}."))
    _show(outcome.report, as_json, dry_run, outcome.extras)


@people.command("imports")
@click.argument("report_id", required=False)
@json_option
@with_context
def imports(context: Context, report_id: str | None, as_json: bool) -> None:
    """Show recent imports, and whether each finished. With REPORT_ID, print that one's report as CSV."""
    from device.store import import_reports

    if report_id is None:
        rows = (one.as_json() for one in import_reports.everything(context.db))
        listing(rows, ("id", "started", "source", "state", "done", "total", "notes"), as_json, "No recent imports.")
    elif not (stored := import_reports.get(context.db, report_id)):
        raise click.ClickException("There is no such report. `doorsight people imports` lists them.")
    elif as_json:
        listing(map(vars, import_reports.lines(context.db, stored.id)), (), as_json)
    else:
        click.echo("".join(import_reports.as_csv(context.db, stored, COMMAND_LINE)), nl=False)


@people.command("list")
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


@people.command()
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


@people.command()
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


@people.command()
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


@people.command("remove-photo")
@click.argument("photo_id")
@with_context_to_edit
def remove_photo(context: Context, photo_id: str) -> None:
    """Remove one photo. `people show` lists their ids."""
    store.photos.remove(context.db, photo_id, COMMAND_LINE)
    _erased(context, "Removed the photo.")


@people.command("remove-exclusion")
@click.argument("exclusion_id")
@with_context_to_edit
def remove_exclusion(context: Context, exclusion_id: str) -> None:
    """Let an excluded look-alike match again. `people show` lists their ids."""
    store.exclusions.remove(context.db, exclusion_id, COMMAND_LINE)
    _erased(context, "Removed the exclusion.")


@people.command()
@path_argument
@click.option("--person", metavar="NAME_OR_ID", help="Instead, all that is held on one person, hits included.")
@with_context
def export(context: Context, path: Path, person: str | None) -> None:
    """Write the watchlist to a new .zip file or folder, which `people import` reads back."""
    from device.watchlist.exporting import export_person, export_watchlist

    if person is None:
        export_watchlist(context.db, path, COMMAND_LINE)
    else:
        export_person(context.db, store.people.find(context.db, person).id, path, COMMAND_LINE)
    click.echo(f"Wrote {path}.")


def _matcher(context: Context) -> Matcher:
    store.following.check_editable(context.db)  # before the wait for the models
    return context.watchlist_matcher(context.db)


def _show(report: EnrolmentReport, as_json: bool, dry_run: bool = False, extras: dict[str, Any] | None = None) -> None:
    """Exits with status 1 if anything was refused."""
    if as_json:
        click.echo(json.dumps(report.as_json() | {"dry_run": dry_run} | (extras or {})))
    else:
        for warning in report.warnings:
            hint = " If it is the wrong one, remove it; `people add` takes --face N." if warning.faces else ""
            click.echo(printable(f"Warning: {warning}.{hint}"), err=True)
        for refusal in report.refusals:
            hint = " With `people add`, --face N takes the Nth from the left." if refusal.choices else ""
            click.echo(printable(f"Refused {refusal}.{hint}"), err=True)
        if report.new_photos or report.known_photos or len(report.refusals) != 1:
            click.echo(f"Dry run, so nothing was changed. {report}" if dry_run else report)
    if report.refusals:
        raise click.exceptions.Exit(1)
