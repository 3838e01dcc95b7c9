"""The routes for people. Each docstring is its summary in the OpenAPI document."""

from flask import Blueprint, Response

from dashboard import people as people_pages
from dashboard.api import schemas
from dashboard.api.openapi import operation
from dashboard.api.schemas import Json, dumped
from dashboard.current import database
from dashboard.inputs import PHOTOS_BYTES, PeopleQuery, PersonEdit, json_body, query, uploaded_photos
from dashboard.permissions import reviewer, upload, user
from device.store import people
from device.watchlist.enrolment_report import EnrolmentReport

blueprint = Blueprint("people_api", __name__, url_prefix="/api/v1")


@blueprint.get("/people")
@reviewer
@operation(schemas.People, query=PeopleQuery)
def list_people() -> Json:
    """List or search the watchlist, by name."""
    return dumped(schemas.People, query(PeopleQuery).people())


@blueprint.post("/people")
@upload(PHOTOS_BYTES)
@operation(schemas.Enrolment, body=schemas.NewPerson, status=201)
def add_person() -> tuple[Json, int]:
    """Enrol a person from their photos."""
    return enrolment(people_pages.enrol_new_person(uploaded_photos()))


@blueprint.get("/people/<person_id>")
@reviewer
@operation(schemas.PersonJson)
def get_person(person_id: str) -> Json:
    """Read one person."""
    return dumped(schemas.PersonJson, people_pages.stored_person(person_id))


@blueprint.patch("/people/<person_id>")
@operation(schemas.PersonJson, body=PersonEdit)
def edit_person(person_id: str) -> Json:
    """Change the fields that are sent, and leave the rest."""
    person, changes = people_pages.stored_person(person_id), json_body(PersonEdit)
    edited = people.edit(database(), person.id, user().id, **changes.model_dump(exclude_unset=True))
    return dumped(schemas.PersonJson, edited)


@blueprint.delete("/people/<person_id>")
@operation(None)
def erase_person(person_id: str) -> Response:
    """Erase a person, with their photos and hits. 202 means that some of their bytes may be left."""
    return Response(status=202 if people_pages.erase_person(person_id) else 204)


@blueprint.post("/people/<person_id>/photos")
@upload(PHOTOS_BYTES)
@operation(schemas.Enrolment, body=schemas.Photos, status=201)
def add_photos(person_id: str) -> tuple[Json, int]:
    """Add photos to a person."""
    return enrolment(people_pages.enrol_more(person_id, uploaded_photos()))


@blueprint.get("/people/<person_id>/portrait.jpg")
@reviewer
@operation("image/jpeg")
def get_portrait(person_id: str) -> Response:
    """The face from a person's first photo."""
    return people_pages.portrait(person_id)


def enrolment(report: EnrolmentReport) -> tuple[Json, int]:
    record = vars(report) | {
        "person": people.get(database(), report.person_id or ""),
        "held_matches": (held := people_pages.newcomers_passes(report)) and held.matches,
        "refusals": [{"photo": one.photo, "text": one.cause, "faces": len(one.choices)} for one in report.refusals],
    }
    answer = dumped(schemas.Enrolment, record)
    if report.refusals and not report.new_photos + report.known_photos:
        return answer | {"error": f"No photo could be used. {report.refusals[0]}"}, 400
    return answer, 201
