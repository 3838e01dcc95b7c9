"""The report for a period. It names nobody, so any user may read it and take it away."""

import time
from datetime import date, timedelta

from flask import Blueprint, Response, render_template

from dashboard.answers import csv_download
from dashboard.current import appliance, database
from dashboard.inputs import Timed, query
from dashboard.permissions import reviewer
from dashboard.wording import local
from device.base.spreadsheets import csv_lines
from device.review.period_report import COLUMNS, period_report

blueprint = Blueprint("reports", __name__, url_prefix="/report")


@blueprint.get("")
@reviewer
def index() -> str:
    report, now = period_report(database(), query(Timed).period), time.time()
    return render_template(
        "report.html",
        report=report,
        ends=(_end(report.since, 0), _end(report.until, 1)),
        shortcuts=_shortcuts(local(now).date()),
        device_id=appliance().device_id,
        made=local(now),
    )


@blueprint.get("/export")
@reviewer
def export() -> Response:
    report = period_report(database(), query(Timed).period)
    name = f"report-{local(report.since).date()}-{local(report.until - 1).date()}.csv"
    return csv_download(name, csv_lines(COLUMNS, report.rows()))


def _end(seconds: float, days_back: int) -> str:
    """As a user would give it: a day, if it falls between two."""
    moment = local(seconds)
    between_days = local(seconds - 1).date() != moment.date()
    return str(moment.date() - timedelta(days_back)) if between_days else f"{moment:%Y-%m-%d %H:%M}"


def _shortcuts(today: date) -> dict[str, tuple[date, date]]:
    month_before = today.replace(day=1) - timedelta(1)
    return {
        "Last 7 days": (today - timedelta(6), today),
        "This month": (today.replace(day=1), today),
        "Last month": (month_before.replace(day=1), month_before),
        "This year": (today.replace(month=1, day=1), today),
    }
