"""The Search page, a search's candidates, and enrolling one from a clip."""

from flask import Blueprint, Response, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dashboard import search_job, search_request
from dashboard.answers import done, jpeg_response
from dashboard.current import appliance, database, found
from dashboard.passes import enrolment_choices, stored_faces
from dashboard.people import after_enrolling, enrol_more, enrol_new_person, portrait, stored_person
from dashboard.permissions import upload
from dashboard.search_job import Searches
from dashboard.search_request import kept_search, searches, start_search
from device.search.ranking import COMPANION_SECONDS, Passer, Ranking, offset
from device.store import passes
from device.store.pictures import crop_from
from device.watchlist.choice import SeveralFaces
from device.watchlist.enrolment_report import EnrolmentReport
from device.watchlist.pass_faces import faces_to_enrol

blueprint = Blueprint("search", __name__, url_prefix="/search")
blueprint.record(lambda state: state.app.extensions.update(searches=Searches(state.app.extensions["appliance"])))
blueprint.add_app_template_filter(offset)


@blueprint.get("")
def index() -> str:
    db, person_id, pass_id = database(), request.args.get("person_id"), request.args.get("pass_id")
    return render_template(
        "search.html",
        person=person_id and stored_person(person_id),
        record=pass_id and found(passes.get(db, pass_id), "pass"),
        cameras=passes.cameras(db),
        earliest=passes.earliest(db, unmatched=False),
        earliest_unmatched=passes.earliest(db, unmatched=True),
        searches=searches().everyone(db),
        max_bytes=search_request.MAX_BYTES,
        max_hours=search_request.MAX_HOURS,
        kept_minutes=search_job.KEPT_MINUTES,
    )


@blueprint.post("")
@upload(search_request.MAX_BYTES)
def start() -> ResponseReturnValue:
    try:
        return redirect(url_for(".show", search_id=start_search(ask=True).id))
    except SeveralFaces as several:
        return jsonify(result=render_template("_which_face.html", several=several))


@blueprint.get("/<search_id>")
def show(search_id: str) -> str:
    search = kept_search(search_id)
    return render_template(
        "search_result.html",
        search=search,
        running=not search.finished.is_set(),
        ranking=search.ranking(database()),
        companion_seconds=COMPANION_SECONDS,
        kept_minutes=search_job.KEPT_MINUTES,
    )


@blueprint.get("/<search_id>/progress")
def progress(search_id: str) -> str:
    return render_template("_search_progress.html", search=searches().get(database(), search_id))


@blueprint.post("/<search_id>/forget")
def forget(search_id: str) -> ResponseReturnValue:
    if search := searches().get(database(), search_id):
        searches().forget(search)
    return done("The search is gone, with whatever was uploaded for it.")


@blueprint.get("/<search_id>/query.jpg")
def query_face(search_id: str) -> Response:
    query = kept_search(search_id).query
    if query.person_id:
        return portrait(query.person_id)
    return jpeg_response(passes.best_face(database(), query.pass_id) if query.pass_id else query.picture)


@blueprint.get("/<search_id>/passes/<pass_id>/face.jpg")
def face(search_id: str, pass_id: str) -> Response:
    if not kept_search(search_id).in_clip:
        return jpeg_response(passes.best_face(database(), pass_id))
    return jpeg_response(_in_clip(search_id, pass_id).faces[0]["picture"])


@blueprint.get("/<search_id>/passes/<pass_id>")
def show_pass(search_id: str, pass_id: str) -> ResponseReturnValue:
    if not kept_search(search_id).in_clip:
        return redirect(url_for("passes.show", pass_id=pass_id))
    passer = _in_clip(search_id, pass_id)
    return render_template("search_pass.html", search_id=search_id, passer=passer, **enrolment_choices())


@blueprint.post("/<search_id>/passes/<pass_id>/enrol")
def enrol_new(search_id: str, pass_id: str) -> ResponseReturnValue:
    return after_enrolling(enrol_from(search_id, pass_id))


@blueprint.post("/<search_id>/passes/<pass_id>/add")
def add_to_person(search_id: str, pass_id: str) -> ResponseReturnValue:
    return after_enrolling(enrol_from(search_id, pass_id, request.form["person_id"]))


def enrol_from(search_id: str, pass_id: str, person_id: str | None = None) -> EnrolmentReport:
    """As a new person, under the name and details in the request's form, or as more photos of this one."""
    if kept_search(search_id).in_clip:
        passer = _in_clip(search_id, pass_id)
        faces = faces_to_enrol(appliance().models.embedder, passer.width, [crop_from(one) for one in passer.faces])
    else:
        faces = stored_faces(pass_id)
    return enrol_new_person(faces) if person_id is None else enrol_more(person_id, faces)


def _in_clip(search_id: str, pass_id: str) -> Passer:
    result = kept_search(search_id).result
    return found(result.passers.get(pass_id) if isinstance(result, Ranking) else None, "pass")
