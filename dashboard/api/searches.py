"""The routes for searching. Each docstring is its summary in the OpenAPI document."""

from datetime import datetime, timezone
from typing import Literal

from flask import Blueprint, Response
from pydantic import Field

from dashboard import search as search_pages
from dashboard import search_request
from dashboard.api import people, schemas
from dashboard.api.openapi import operation
from dashboard.api.schemas import Json, dumped
from dashboard.current import database
from dashboard.inputs import PersonFields
from dashboard.permissions import upload
from dashboard.search_job import Search
from dashboard.search_request import SearchFields, kept_search, searches
from device.review.hit_json import Output
from device.search.ranking import Passer
from device.watchlist.choice import SeveralFaces
from models.errors import UserError

blueprint = Blueprint("search_api", __name__, url_prefix="/api/v1/searches")


class NewSearch(SearchFields, schemas.Multipart):
    reason: str
    """Such as a case number. It goes into the audit trail."""
    photo: bytes = b""
    clip: bytes = b""
    """A video to search, in place of the passes that the box holds."""


class NamedPerson(PersonFields, schemas.Multipart):
    name: str


class SeenPass(Output):
    id: str
    camera: str | None
    """Null in a clip."""
    started: datetime | float
    """A time, or in a clip the seconds from its start."""
    ended: datetime | float
    name: str | None
    """Who the box took it for."""


class SearchCandidate(SeenPass):
    score: float
    match: bool
    companions: list[SeenPass]
    """Those whom the same camera saw within a few seconds."""


class SearchJson(Output, title="Search"):
    id: str
    status: Literal["running", "done", "failed"]
    progress: float = Field(ge=0, le=1)
    problem: str | None
    remarks: list[str]
    searched: int | None
    unsearched: int | None
    """Passes with no usable face."""
    threshold: float | None
    """Also null if the face is too poor for any pass to be a match."""
    candidates: list[SearchCandidate]
    """The best first."""


@blueprint.post("")
@upload(search_request.MAX_BYTES)
@operation(SearchJson, body=NewSearch, status=201)
def start_search() -> tuple[Json, int]:
    """Search the held passes, or a clip, for a face. While its status is `running`, read it again."""
    try:
        return _json(search_request.start_search()), 201
    except SeveralFaces as several:
        count = len(several.choices)
        raise UserError(f"The photo shows {count} faces. Send `face`, from 0 at the left, to choose one.") from None


@blueprint.get("/<search_id>")
@operation(SearchJson)
def get_search(search_id: str) -> Json:
    """Read a search's progress and candidates."""
    return _json(kept_search(search_id))


@blueprint.delete("/<search_id>")
@operation(None)
def forget_search(search_id: str) -> Response:
    """Cancel a search, or forget its result."""
    searches().forget(kept_search(search_id))
    return Response(status=204)


@blueprint.get("/<search_id>/passes/<pass_id>/face.jpg")
@operation("image/jpeg")
def get_candidate_face(search_id: str, pass_id: str) -> Response:
    """The best face of a candidate or a companion."""
    return search_pages.face(search_id, pass_id)


@blueprint.post("/<search_id>/passes/<pass_id>/enrol")
@operation(schemas.Enrolment, body=NamedPerson, status=201)
def enrol_candidate(search_id: str, pass_id: str) -> tuple[Json, int]:
    """Enrol a candidate or a companion as a new person."""
    return people.enrolment(search_pages.enrol_from(search_id, pass_id))


def _json(search: Search) -> Json:
    def seen(passer: Passer) -> Json:
        if search.in_clip:
            return vars(passer) | {"camera": None}
        times = {key: datetime.fromtimestamp(getattr(passer, key), timezone.utc) for key in ("started", "ended")}
        return vars(passer) | {"camera": passer.place} | times

    status = search.status  # first, so that `done` never comes without its result
    ranking = search.ranking(database())
    record = vars(search) | {"status": status, "progress": 1 if ranking else search.progress}
    record |= {key: ranking and getattr(ranking, key) for key in ("searched", "unsearched", "threshold")}
    record["candidates"] = [
        seen(one.passer) | {"score": one.score, "match": one.match, "companions": list(map(seen, one.companions))}
        for one in (ranking.candidates if ranking else ())
    ]
    return dumped(SearchJson, record)
