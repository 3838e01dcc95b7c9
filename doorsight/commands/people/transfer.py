"""The commands that import and export people."""

from pathlib import Path

import click

from device.store import COMMAND_LINE
from doorsight import store
from doorsight.commands.people.common import editing_matcher, show_report
from doorsight.context import Context, with_context, with_context_to_edit
from doorsight.output import json_option, listing, printable, progress_bar

path_argument = click.argument("path", type=click.Path(path_type=Path))


@click.command("import")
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
        db, matcher = context.db, editing_matcher(context)
        outcome = import_people(db, context.models, matcher, source, COMMAND_LINE, dry_run=dry_run, progress=progress)
    for line in () if as_json else outcome.changes:
        click.echo(printable(f"{line.kind.capitalize()}: {line.name}: {line.text}."))
    show_report(outcome.report, as_json, dry_run, outcome.extras)


@click.command("imports")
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


@click.command()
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
