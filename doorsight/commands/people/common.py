"""What the commands that enrol share."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import click

from doorsight import store
from doorsight.context import Context
from doorsight.output import printable

if TYPE_CHECKING:
    from device.recognition.matching.matcher import Matcher
    from device.watchlist.enrolment_report import EnrolmentReport

face_option = click.option(
    "--face", type=click.IntRange(1), help="Of several faces, take this one, from 1 at the left."
)


def editing_matcher(context: Context) -> Matcher:
    store.following.check_editable(context.db)  # before the wait for the models
    return context.watchlist_matcher(context.db)


def show_report(
    report: EnrolmentReport, as_json: bool, dry_run: bool = False, extras: dict[str, Any] | None = None
) -> None:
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
