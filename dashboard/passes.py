"""Passes, their templates, and enrolling from them."""

from itertools import pairwise
from typing import Any

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from dashboard.answers import jpeg_response
from dashboard.current import appliance, database, found
from dashboard.inputs import PassQuery, query
from dashboard.people import after_enrolling, enrol_more, enrol_new_person, list_choices
from dashboard.permissions import reviewer
from device.recognition.faces.crop import Crop
from device.recognition.templates.template import YAW_EDGES
from device.store import passes, people
from device.watchlist.pass_faces import faces_to_enrol

blueprint = Blueprint("passes", __name__, url_prefix="/passes")

ANGLES = [f"{low}–{high}°" for low, high in pairwise((0, *YAW_EDGES, 90))]
QUALITIES = ["Poorest", "Poor", "Fair", "Good", "Best"]
CANDIDATES = 6


@blueprint.get("")
@reviewer
def index() -> str:
    shown, older = query(PassQuery).passes()
    return render_template("passes.html", passes=shown, older=older)


@blueprint.get("/<pass_id>")
@reviewer
def show(pass_id: str) -> str:
    db = database()
    return render_template(
        "pass.html",
        record=found(passes.get(db, pass_id), "pass"),
        faces=passes.faces(db, pass_id),
        angles=ANGLES,
        qualities=QUALITIES,
        **enrolment_choices(),
    )


@blueprint.get("/<pass_id>/face.jpg")
@reviewer
def best_face(pass_id: str) -> Response:
    return jpeg_response(passes.best_face(database(), pass_id))


@blueprint.post("/<pass_id>/enrol")
def enrol_new(pass_id: str) -> ResponseReturnValue:
    return after_enrolling(enrol_new_person(stored_faces(pass_id)))


@blueprint.post("/<pass_id>/add")
def add_to_person(pass_id: str) -> ResponseReturnValue:
    return after_enrolling(enrol_more(request.form["person_id"], stored_faces(pass_id)))


def enrolment_choices() -> dict[str, Any]:
    words = request.args.get("q", "")
    return {
        "lists": list_choices(),
        "candidates": people.search(database(), words, size=CANDIDATES).people if words else [],
    }


def stored_faces(pass_id: str) -> list[Crop]:
    db = database()
    return faces_to_enrol(
        appliance().models.embedder, found(passes.get(db, pass_id), "pass").width, passes.pooled(db, pass_id)
    )
