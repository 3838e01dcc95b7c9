"""Destinations: adding, testing and editing them."""

from typing import Any

from flask import Blueprint, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.answers import done
from dashboard.current import appliance, database, found
from dashboard.permissions import user
from device.alerts.notify import managing
from device.store import cameras, destinations, lists, outbox
from device.store.destinations import Choices, Destination

blueprint = Blueprint("destinations", __name__, url_prefix="/system/destinations")


@blueprint.get("")
def index() -> str:
    return _render("destinations.html")


@blueprint.post("")
def add() -> ResponseReturnValue:
    made = managing.add(database(), request.form["name"], request.form["url"], user().id, **_choices())
    if made.secret:
        return jsonify(result=_render("_destinations.html", secret=made.secret))
    return done("Destination added. Press Test to try it.")


@blueprint.get("/<destination_id>")
def show(destination_id: str) -> str:
    return _render("destination.html", destination=_destination(destination_id))


@blueprint.post("/<destination_id>")
def edit(destination_id: str) -> ResponseReturnValue:
    name, url = request.form["name"], request.form["url"].strip() or None
    managing.edit(database(), _destination(destination_id).id, user().id, name, url, **_choices())
    return done("Destination saved.")


@blueprint.post("/<destination_id>/test")
def test(destination_id: str) -> ResponseReturnValue:
    managing.try_out(database(), _destination(destination_id), appliance().letterhead(), user().id)
    return jsonify(result=_render("_destination_list.html", tested=destination_id))


@blueprint.post("/<destination_id>/secret")
def renew_secret(destination_id: str) -> ResponseReturnValue:
    secret = destinations.renew_secret(database(), _destination(destination_id).id, user().id)
    return jsonify(result=render_template("_signing_secret.html", secret=secret))


@blueprint.post("/<destination_id>/remove")
def remove(destination_id: str) -> ResponseReturnValue:
    destinations.remove(database(), _destination(destination_id).id, user().id)
    return done("Destination removed.")


def _destination(destination_id: str) -> Destination:
    return found(destinations.get(database(), destination_id), "destination")


def _choices() -> dict[str, Any]:
    form = request.form
    chosen = {key: form.getlist(key) if f"some_{key}" in form else None for key in ("lists", "cameras")}
    return chosen | {key: key in form for key in ("faults", "reviews", "names", "faces")}


def _render(template: str, **more: Any) -> str:
    db, box = database(), appliance()
    return render_template(
        template,
        destinations=[(one, outbox.size(db, one.id)) for one in destinations.everyone(db)],
        lists={one.id: one.name + ("" if one.alerts else " (only logs)") for one in lists.everyone(db)},
        cameras={one.id: one.name for one in [*box.given_cameras, *cameras.everyone(db)]},
        defaults=Choices(),
        links_are_local=managing.is_unreachable(box.settings.dashboard_url),
        **more,
    )
