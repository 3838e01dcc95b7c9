"""Health and statistics."""

import time
from importlib.metadata import version

from flask import Blueprint, render_template

from dashboard.charts import Bar
from dashboard.current import appliance, database
from dashboard.permissions import reviewer
from dashboard.wording import local
from device.store import statistics

blueprint = Blueprint("system", __name__, url_prefix="/system")

VERSION = version("doorsight")
CALIBRATION = {
    "cautious": "Not calibrated yet, so the threshold is cautious and more people are missed",
    "site": "Measured on this site's watchlist and traffic",
    "profile": "From the model's profile, until enough strangers have passed to check it",
    "profile and site": "From the model's profile, checked against this site's traffic",
}


@blueprint.get("")
@reviewer
def index() -> str:
    box, db, now = appliance(), database(), time.time()
    hours, week = statistics.by_hour(db, now), statistics.last_week(db, now)
    return render_template(
        "system.html",
        health=box.health(db),
        pauses={id: one.record.pause for id, one in box.cameras.watched.items()},
        passes=[Bar(f"{local(hour.start):%H:%M}", hour.passes) for hour in hours],
        hits=[Bar(f"{local(hour.start):%H:%M}", hour.hits) for hour in hours],
        week=week,
        false_alerts=week.false_alerts_a_day(box.settings.false_alerts_per_1000),
        calibration=CALIBRATION[box.matcher.state],
        device_id=box.device_id,
        version=VERSION,
    )
