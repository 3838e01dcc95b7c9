"""Starting and ending a walk test, and saying who made its passes. The camera's page shows it."""

import sqlite3

from flask import Blueprint, Response, jsonify, request
from flask.typing import ResponseReturnValue

from dashboard.answers import jpeg_response
from dashboard.cameras import known_camera
from dashboard.current import appliance, database
from dashboard.permissions import user
from device.store import audit, people
from models.errors import UserError

blueprint = Blueprint("walk_tests", __name__, url_prefix="/cameras/<camera_id>/walk-test")


@blueprint.post("")
def start(camera_id: str) -> ResponseReturnValue:
    box, db, camera = appliance(), database(), known_camera(camera_id)
    if camera.pause:
        raise UserError("This camera is paused. Resume it first.")
    box.survey.walk_tests.start(db, camera.id, _walker(request.form["walker"]).id, box.matcher)
    try:
        audit.record(db, user().id, "start walk test", camera.id)
    except sqlite3.DatabaseError:
        box.survey.walk_tests.stop(camera.id)  # no door goes silent unrecorded
        raise
    return jsonify(saved=True)


@blueprint.post("/end")
def end(camera_id: str) -> ResponseReturnValue:
    appliance().survey.walk_tests.stop(known_camera(camera_id).id)
    audit.record(database(), user().id, "end walk test", camera_id)
    return jsonify()


@blueprint.post("/unseen")
def count_unseen(camera_id: str) -> ResponseReturnValue:
    appliance().survey.walk_tests.count_unseen(camera_id, -1 if "undo" in request.form else 1)
    return jsonify()


@blueprint.post("/passes/<walk_id>")
def mark(camera_id: str, walk_id: str) -> ResponseReturnValue:
    appliance().survey.walk_tests.mark(camera_id, walk_id, "walker" in request.form)
    return jsonify()


@blueprint.get("/passes/<walk_id>.jpg")
def face(camera_id: str, walk_id: str) -> Response:
    test = appliance().survey.walk_tests.latest(database(), camera_id)
    return jpeg_response(next((one.face for one in test.walks if one.id == walk_id), None) if test else None)


def _walker(words: str) -> people.Person:
    """A part of a name will do, if it is only one person's."""
    page = people.search(database(), words, size=1)
    return page.people[0] if page.total == 1 and words.strip() else people.find(database(), words)
