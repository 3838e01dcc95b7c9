from pathlib import Path

import click

from doorsight.context import Context, with_context
from doorsight.output import json_option, listing

ACTOR = "command line"


@click.group()
def people() -> None:
    """Enrol, list and erase the people on the watchlist."""


@people.command()
@click.argument("name")
@click.argument("photos", nargs=-1, required=True, type=click.Path(path_type=Path))
@with_context
def add(context: Context, name: str, photos: tuple[Path, ...]) -> None:
    """Enrol someone from their photos."""
    from device.watchlist.enrol import add_person

    with context.database() as db:
        report = add_person(db, context.models, context.matcher(db), name, photos, ACTOR)
    click.echo("\n".join(map(str, [*report.refusals, report])))
    raise SystemExit(bool(report.refusals))


@people.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@with_context
def import_(context: Context, path: Path) -> None:
    """Enrol everyone in a folder."""
    from device.watchlist.importing import import_people

    with context.database() as db:
        report = import_people(db, context.models, context.matcher(db), path, ACTOR)
    click.echo("\n".join(map(str, [*report.refusals, report])))
    raise SystemExit(bool(report.refusals))


@people.command("list")
@json_option
@with_context
def list_(context: Context, as_json: bool) -> None:
    """Show who is enrolled."""
    from device.store.people import everyone

    with context.database() as db:
        listing((person.as_json() for person in everyone(db)), ("id", "name", "list", "photos"), as_json)


@people.command()
@click.argument("who", metavar="NAME_OR_ID")
@click.confirmation_option()
@with_context
def remove(context: Context, who: str) -> None:
    """Erase someone."""
    from device.store.people import erase, find

    with context.database() as db:
        erase(db, context.folder, find(db, who).id, ACTOR)
