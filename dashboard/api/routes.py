"""The API's routes. Each docstring is its summary in the OpenAPI document."""

from typing import Any

from flask import Blueprint, Response, abort, current_app

from dashboard import cameras as camera_pages
from dashboard import hits as hit_pages
from dashboard import people as people_pages
from dashboard.api import schemas
from dashboard.api.openapi import document_of, operation
from dashboard.current import appliance, database, found
from dashboard.inputs import (
    PHOTOS_BYTES,
    HitQuery,
    PassQuery,
    PeopleQuery,
    PersonEdit,
    json_body,
    query,
    uploaded_photos,
)
from dashboard.permissions import is_admin, reviewer, upload, user
from dashboard.system import VERSION
from device.review import verdicts
from device.review.hit_json import HitJson, Output
from device.store import lists, passes, pauses, people, reviews
from device.store.following import follows
from device.watchlist.enrolment_report import EnrolmentReport

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")

Json = dict[str, Any]


@blueprint.get("/openapi.json")
@reviewer
def document() -> Json:
    return document_of(current_app, VERSION)


@blueprint.get("/people")
@reviewer
@operation(schemas.People, query=PeopleQuery)
def list_people() -> Json:
    """List or search the watchlist, by name."""
    return _json(schemas.People, query(PeopleQuery).people())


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
    return _json(schemas.PersonJson, people_pages.stored_person(person_id))


@blueprint.patch("/people/<person_id>")
@operation(schemas.PersonJson, body=PersonEdit)
def edit_person(person_id: str) -> Json:
    """Change the fields that are sent, and leave the rest."""
    person, changes = people_pages.stored_person(person_id), json_body(PersonEdit)
    edited = people.edit(database(), person.id, user().id, **changes.model_dump(exclude_unset=True))
    return _json(schemas.PersonJson, edited)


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


@blueprint.get("/hits")
@reviewer
@operation(schemas.Hits, query=HitQuery)
def list_hits() -> Json:
    """List hits, the newest first."""
    hits, older = query(HitQuery).hits()
    return _json(schemas.Hits, {"hits": hits, "next": older})


@blueprint.get("/hits/<hit_id>")
@reviewer
@operation(HitJson)
def get_hit(hit_id: str) -> Json:
    """Read one hit."""
    return _json(HitJson, hit_pages.stored_hit(hit_id))


@blueprint.patch("/hits/<hit_id>")
@operation(HitJson, body=schemas.HitChange)
def hold_hit(hit_id: str) -> Json:
    """Put a hit on hold, or release it."""
    verdicts.hold(database(), hit_pages.stored_hit(hit_id).id, json_body(schemas.HitChange).held, user().id)
    return get_hit(hit_id)


@blueprint.delete("/hits/<hit_id>")
@operation(None, query=schemas.HitErasure)
def erase_hit(hit_id: str) -> Response:
    """Erase a hit, unless it is on hold. If it had an exclusion, the header Doorsight-Exclusion says erased or kept."""
    hit, asked = hit_pages.stored_hit(hit_id), query(schemas.HitErasure).exclusion
    both = asked == "erase" if asked else not follows(database())
    had_one = verdicts.erase(database(), hit.id, user().id, with_exclusion=both)
    return Response(status=204, headers={"Doorsight-Exclusion": "erased" if both else "kept"} if had_one else {})


@blueprint.get("/hits/<hit_id>/face.jpg")
@reviewer
@operation("image/jpeg")
def get_face(hit_id: str) -> Response:
    """The face that the camera saw."""
    return hit_pages.picture(hit_id, "face")


@blueprint.get("/hits/<hit_id>/best.jpg")
@reviewer
@operation("image/jpeg")
def get_best_face(hit_id: str) -> Response:
    """The best view of that face in its whole pass."""
    return hit_pages.picture(hit_id, "best")


@blueprint.get("/hits/<hit_id>/scene.jpg")
@reviewer
@operation("image/jpeg")
def get_scene(hit_id: str) -> Response:
    """The camera's picture, with all but the person's head and body blurred."""
    return hit_pages.picture(hit_id, "scene")


@blueprint.get("/hits/<hit_id>/reviews")
@reviewer
@operation(schemas.Reviews)
def list_reviews(hit_id: str) -> Json:
    """List a hit's reviews, the oldest first."""
    return _json(schemas.Reviews, {"reviews": reviews.of(database(), hit_pages.stored_hit(hit_id).id)})


@blueprint.post("/hits/<hit_id>/reviews")
@reviewer
@operation(HitJson, body=schemas.NewReview, status=201)
def add_review(hit_id: str) -> tuple[Json, int]:
    """Confirm or reject a hit, as the token's user."""
    hit, given = hit_pages.stored_hit(hit_id), json_body(schemas.NewReview)
    try:
        hit = hit_pages.add_review(hit.id, given.verdict, given.note, given.exclude_days, given.reviews_seen)
    except verdicts.Overruling as conflict:
        abort(409, str(conflict))
    return _json(HitJson, hit), 201


@blueprint.get("/passes")
@reviewer
@operation(schemas.Passes, query=PassQuery)
def list_passes() -> Json:
    """List the passes that are still kept, the newest first."""
    shown, older = query(PassQuery).passes()
    return _json(schemas.Passes, {"passes": shown, "next": older})


@blueprint.get("/passes/<pass_id>")
@reviewer
@operation(schemas.PassJson)
def get_pass(pass_id: str) -> Json:
    """Read one pass."""
    return _json(schemas.PassJson, found(passes.get(database(), pass_id), "pass"))


@blueprint.get("/lists")
@reviewer
@operation(schemas.Lists)
def list_lists() -> Json:
    """List the lists that people are on."""
    return _json(schemas.Lists, {"lists": lists.everyone(database())})


@blueprint.get("/cameras")
@reviewer
@operation(schemas.CameraList)
def list_cameras() -> Json:
    """List this box's cameras, and how each is doing."""
    withheld = {} if is_admin() else {"address": None}
    shown = [
        camera.as_json() | {"status": state.status, "problem": state.problem} | withheld
        for camera, state in camera_pages.with_states()
    ]
    return _json(schemas.CameraList, {"cameras": shown})


@blueprint.put("/cameras/<camera_id>/pause")
@operation(None, body=schemas.NewPause)
def pause_camera(camera_id: str) -> Response:
    """Pause a camera, or give its pause another end."""
    pauses.pause(database(), camera_pages.stored_camera(camera_id).id, user().id, json_body(schemas.NewPause).until)
    return Response(status=204)


@blueprint.delete("/cameras/<camera_id>/pause")
@operation(None)
def resume_camera(camera_id: str) -> Response:
    """Watch a paused camera again."""
    pauses.resume(database(), camera_pages.stored_camera(camera_id).id, user().id)
    return Response(status=204)


@blueprint.get("/health")
@reviewer
@operation("application/json")
def get_health() -> Json:
    """How the box is doing. It is the payload of the MQTT topic `health`."""
    return appliance().health(database())


def _json(schema: type[Output], record: Any) -> Json:
    return schema.model_validate(record).model_dump(mode="json")


def enrolment(report: EnrolmentReport) -> tuple[Json, int]:
    record = vars(report) | {
        "person": people.get(database(), report.person_id or ""),
        "held_matches": (held := people_pages.newcomers_passes(report)) and held.matches,
        "refusals": [{"photo": one.photo, "text": one.cause, "faces": len(one.choices)} for one in report.refusals],
    }
    answer = _json(schemas.Enrolment, record)
    if report.refusals and not report.new_photos + report.known_photos:
        return answer | {"error": f"No photo could be used. {report.refusals[0]}"}, 400
    return answer, 201
