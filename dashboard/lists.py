"""Lists of people."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.answers import done
from dashboard.current import database
from dashboard.permissions import reviewer, user
from device.store import lists

blueprint = Blueprint("lists", __name__, url_prefix="/lists")


@blueprint.get("")
@reviewer
def index() -> str:
    return render_template("lists.html", lists=lists.everyone(database()))


@blueprint.post("")
def add() -> ResponseReturnValue:
    lists.add(database(), request.form["name"], _alerts(), user().id)
    return done("List added.")


@blueprint.post("/<list_id>")
def edit(list_id: str) -> ResponseReturnValue:
    form = request.form
    lists.edit(database(), list_id, user().id, name=form["name"], alerts=_alerts(), version=form.get("version"))
    return done("List saved.")


@blueprint.post("/<list_id>/remove")
def remove(list_id: str) -> ResponseReturnValue:
    lists.remove(database(), list_id, user().id)
    return done("List removed.")


def _alerts() -> bool:
    return request.form["on_hit"] != "log"
