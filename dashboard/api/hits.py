"""The routes for hits, reviews and passes. Each docstring is its summary in the OpenAPI document."""

from flask import Blueprint, Response, abort

from dashboard import hits as hit_pages
from dashboard.api import schemas
from dashboard.api.openapi import operation
from dashboard.api.schemas import Json, dumped
from dashboard.current import database, found
from dashboard.inputs import HitQuery, PassQuery, json_body, query
from dashboard.permissions import reviewer, user
from device.review import verdicts
from device.review.hit_json import HitJson
from device.store import passes, reviews
from device.store.following import follows

blueprint = Blueprint("hits_api", __name__, url_prefix="/api/v1")


@blueprint.get("/hits")
@reviewer
@operation(schemas.Hits, query=HitQuery)
def list_hits() -> Json:
    """List hits, the newest first."""
    hits, older = query(HitQuery).hits()
    return dumped(schemas.Hits, {"hits": hits, "next": older})


@blueprint.get("/hits/<hit_id>")
@reviewer
@operation(HitJson)
def get_hit(hit_id: str) -> Json:
    """Read one hit."""
    return dumped(HitJson, hit_pages.stored_hit(hit_id))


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
    return dumped(schemas.Reviews, {"reviews": reviews.of(database(), hit_pages.stored_hit(hit_id).id)})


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
    return dumped(HitJson, hit), 201


@blueprint.get("/passes")
@reviewer
@operation(schemas.Passes, query=PassQuery)
def list_passes() -> Json:
    """List the passes that are still kept, the newest first."""
    shown, older = query(PassQuery).passes()
    return dumped(schemas.Passes, {"passes": shown, "next": older})


@blueprint.get("/passes/<pass_id>")
@reviewer
@operation(schemas.PassJson)
def get_pass(pass_id: str) -> Json:
    """Read one pass."""
    return dumped(schemas.PassJson, found(passes.get(database(), pass_id), "pass"))
