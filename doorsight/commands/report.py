import click

from doorsight.context import Context, with_context
from doorsight.output import json_option, listing

_SHORT = {"median_seconds_to_review": "review_s", "rejected_per_1000": "per_1000", "set_per_1000": "rate_set"}


@click.command()
@click.option("--since", metavar="WHEN", help="The first day, or a time: 2027-01-31T14:30. [default: 30 days in all]")
@click.option("--until", metavar="WHEN", help="The last day, or the time before which to stop. [default: today]")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@json_option
@with_context
def report(context: Context, since: str | None, until: str | None, as_csv: bool, as_json: bool) -> None:
    """Count a period's passes, hits and verdicts, in all and by day, camera and list. It names nobody.

    Days and times are the site's. What a reader should know of the figures goes to standard error.
    """
    from device.base.periods import parse_period
    from device.base.spreadsheets import csv_lines
    from device.review.period_report import COLUMNS, period_report

    if as_csv and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    made = period_report(context.db, parse_period(since, until))
    if as_csv:
        click.echo("".join(csv_lines(COLUMNS, made.rows())).encode(), nl=False)
    elif as_json:
        listing(made.rows(), COLUMNS, as_json)
    else:
        rows = [_for_a_terminal(row) for row in made.rows()]
        listing(rows, list(rows[0]), as_json)
    for note in made.notes if made.tables["day"] else ["Nothing was counted in this period."]:
        click.echo(note, err=True)


def _for_a_terminal(row: dict[str, object]) -> dict[str, object]:
    shown = {_SHORT.get(key, key): f"{value:.10g}" if isinstance(value, float) else value for key, value in row.items()}
    if shown.pop("rejected_is_lower_bound"):
        shown["per_1000"] = f">={shown['per_1000']}"
    return {key: "-" if value is None else value for key, value in shown.items()}
