"""People and their photos."""

from collections.abc import Sequence

from flask import Blueprint, Response, flash, jsonify, render_template, request, url_for
from flask.typing import ResponseReturnValue

from dashboard.answers import done, download, jpeg_response
from dashboard.current import appliance, database, found
from dashboard.inputs import (
    MAX_PHOTOS,
    PHOTOS_BYTES,
    Model,
    PeopleQuery,
    PersonEdit,
    PersonFields,
    parsed,
    query,
    uploaded_photos,
)
from dashboard.permissions import reviewer, upload, user
from dashboard.way_back import remember_filter, remembered_filter
from dashboard.wording import counted
from device.search.held import HeldScores, among_held
from device.store import erasure, exclusions, hit_search, lists, people, photos
from device.store.people import Details, Person
from device.watchlist import enrol, exporting
from device.watchlist.enrolment_report import EnrolmentReport
from device.watchlist.live_gallery import site_today

blueprint = Blueprint("people", __name__, url_prefix="/people")
remember_filter(blueprint, ("show", "edit", "add_photos", "erase"))

LATEST_HITS = 8


@blueprint.get("")
@reviewer
def index() -> str:
    return render_template("people.html", page=query(PeopleQuery).people(), lists=list_choices(), today=site_today())


@blueprint.get("/new")
def new() -> str:
    return render_template("person_new.html", lists=list_choices(), limits=(PHOTOS_BYTES, MAX_PHOTOS))


@blueprint.post("")
@upload(PHOTOS_BYTES)
def add() -> ResponseReturnValue:
    """If a face has to be chosen, nobody is enrolled until the same photos come again with the answer."""
    uploads = uploaded_photos(ask=True)
    return after_enrolling(enrol_new_person(uploads), uploads)


@blueprint.get("/<person_id>")
@reviewer
def show(person_id: str) -> str:
    db = database()
    return render_template(
        "person.html",
        person=stored_person(person_id),
        photos=photos.of(db, person_id),
        exclusions=exclusions.of(db, person_id),
        hits=hit_search.find(db, hit_search.HitFilter(person_id=person_id), LATEST_HITS),
        lists=list_choices(),
        today=site_today(),
        limits=(PHOTOS_BYTES, MAX_PHOTOS),
    )


@blueprint.post("/<person_id>")
def edit(person_id: str) -> ResponseReturnValue:
    people.edit(database(), person_id, user().id, **_fields(PersonEdit).model_dump())
    return _back_to(person_id, "Saved.")


@blueprint.post("/<person_id>/photos")
@upload(PHOTOS_BYTES)
def add_photos(person_id: str) -> ResponseReturnValue:
    uploads = uploaded_photos(ask=True)
    return after_enrolling(enrol_more(person_id, uploads), uploads)


@blueprint.post("/<person_id>/erase")
def erase(person_id: str) -> ResponseReturnValue:
    return done(erase_person(person_id) or "Erased, with their photos and hits.", **remembered_filter(PeopleQuery))


@blueprint.post("/<person_id>/export")
def export(person_id: str) -> Response:
    person = stored_person(person_id)
    return download(
        f"person-{person.id}.zip", lambda file: exporting.export_person(database(), person.id, file, user().id)
    )


@blueprint.get("/<person_id>/portrait.jpg")
@reviewer
def portrait(person_id: str) -> Response:
    return photo(stored_person(person_id).photo_id or "")


@blueprint.get("/photos/<photo_id>.jpg")
@reviewer
def photo(photo_id: str) -> Response:
    return jpeg_response(photos.picture(database(), photo_id))


@blueprint.post("/photos/<photo_id>/remove")
def remove_photo(photo_id: str) -> ResponseReturnValue:
    return _back_to(photos.remove(database(), photo_id, user().id), "Photo removed.")


@blueprint.get("/exclusions/<exclusion_id>.jpg")
@reviewer
def exclusion(exclusion_id: str) -> Response:
    return jpeg_response(exclusions.picture(database(), exclusion_id))


@blueprint.post("/exclusions/<exclusion_id>/remove")
def remove_exclusion(exclusion_id: str) -> ResponseReturnValue:
    return _back_to(exclusions.remove(database(), exclusion_id, user().id), "Exclusion removed.")


def stored_person(person_id: str) -> Person:
    return found(people.get(database(), person_id), "person")


def erase_person(person_id: str) -> str | None:
    """Returns what to tell the user, if some of their bytes may be left."""
    if not erasure.erase(database(), folder := appliance().folder, stored_person(person_id).id, user().id):
        return erasure.NOT_SCRUBBED
    return (left := erasure.unreached(folder)) and f"Erased from the box. {left}"


def list_choices() -> list[tuple[str, str]]:
    return [(one.id, one.name) for one in lists.everyone(database())]


def enrol_new_person(pictures: Sequence[enrol.Picture]) -> EnrolmentReport:
    """Under the name and details in the request's form."""
    box, fields = appliance(), _fields(PersonFields)
    details = Details(**fields.model_dump(exclude={"name"}))
    return enrol.add_person(database(), box.models, box.matcher, fields.name, pictures, user().id, details)


def enrol_more(person_id: str, pictures: Sequence[enrol.Picture]) -> EnrolmentReport:
    box = appliance()
    return enrol.add_photos(database(), box.models, box.matcher, stored_person(person_id).id, pictures, user().id)


def newcomers_passes(report: EnrolmentReport) -> HeldScores | None:
    if not (report.new_people and report.person_id):
        return None
    return among_held(database(), appliance().models.embedder, appliance().matcher, report.person_id)


def after_enrolling(report: EnrolmentReport, uploads: Sequence[enrol.Upload] = ()) -> ResponseReturnValue:
    """Once anyone is enrolled the form is finished, so any refusals and warnings are read on the person's page."""
    positions = {one.name: index for index, one in enumerate(uploads)}
    remarks = report.refusals or report.warnings
    result = render_template("_enrolled.html", report=report, positions=positions) if remarks else None
    if not report.person_id:
        return jsonify(result=result)
    added = f"{counted(report.new_photos, 'photo')} added." if report.new_photos else "Already enrolled."
    flash("Enrolled." if report.new_people else added)
    if (held := newcomers_passes(report)) and held.news:
        flash(held.news + " “Search for this face” shows them." * bool(held.matches))
    return jsonify(result=result, location=url_for("people.show", person_id=report.person_id))


def _fields(model: type[Model]) -> Model:
    """Any other field is refused: a misspelt `expires` would otherwise list someone for ever."""
    sent = {key: value for key, value in request.form.items() if not key.startswith(("face-", "photos"))}
    return parsed(model, sent | {"expires": sent.get("expires") or None})


def _back_to(person_id: str, message: str) -> ResponseReturnValue:
    return done(message, "people.show", person_id=person_id)
