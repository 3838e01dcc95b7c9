"""The fleet: each box's health and revision, and who has yet to apply an erasure."""

from dataclasses import replace

from flask import Blueprint, render_template

from dashboard.current import appliance, database
from device.fleet import boxes

blueprint = Blueprint("fleet", __name__, url_prefix="/fleet")


@blueprint.get("")
def index() -> str:
    box = appliance()
    if not (membership := box.fleet.membership):
        return render_template("fleet.html", boxes=[])
    own = membership.identity.box
    found = [
        replace(one, vitals=box.vitals()) if one.id == own else one for one in boxes.everyone(database(), membership)
    ]
    return render_template("fleet.html", boxes=found, own=own, leads=membership.leads, problem=box.fleet.problem)
