"""What the API takes and gives. The OpenAPI document is made from these."""

from datetime import date, datetime
from typing import Any, Literal

from pydantic import Field, computed_field

from dashboard.inputs import Input, PersonFields
from device.recognition.faces.flaws import Flaw
from device.review.hit_json import HitJson, Output, ReviewJson, Verdict
from device.service.unjudged import REMEDIES
from device.store.exclusions import MAX_DAYS

Json = dict[str, Any]


class PersonJson(Output, title="Person"):
    id: str
    name: str
    list: str
    list_id: str
    alerts: bool
    photos: int
    """How many."""
    external_id: str | None
    reason: str
    notes: str
    expires: date | None
    created: datetime
    version: str
    """Send it with an edit, so that the edit cannot undo someone else's."""


class People(Output):
    people: list[PersonJson]
    total: int
    page: int = Field(validation_alias="number")
    pages: int


class Remark(Output):
    photo: str
    text: str
    faces: int = 0
    """How many faces there are to choose from, when the photo has several and none was chosen."""
    face: int | None = None
    """Which of them was taken, from 0 at the left."""
    other_id: str | None = None
    """The other person that a warning is about."""


class Enrolment(Output):
    person: PersonJson | None
    """Null when every photo was refused."""
    new_photos: int
    known_photos: int
    refusals: list[Remark]
    warnings: list[Remark]
    held_matches: int | None
    """For a new person: how many of the passes that the box still holds they match."""


class Hits(Output):
    hits: list[HitJson]
    next: str | None
    """Send it as `before` to get the next page. Null on the last."""


class PassJson(Output, title="Pass"):
    id: str
    camera: str
    started: datetime
    ended: datetime
    person_id: str | None
    name: str | None
    is_hit: bool
    """Its hit has the same id."""
    score: float | None
    threshold: float | None
    width: float
    """Of the face at its largest, in pixels."""
    unjudged: Flaw | None
    """Why the face was too poor to tell whether the person is listed."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def remedy(self) -> str | None:
        """What an installer can do about `unjudged`."""
        return self.unjudged and REMEDIES[self.unjudged]


class Passes(Output):
    passes: list[PassJson]
    next: str | None
    """Send it as `before` to get the next page. Null on the last."""


class ListJson(Output, title="List"):
    id: str
    name: str
    alerts: bool
    """False if it only logs."""
    people: int
    """How many."""


class Lists(Output):
    lists: list[ListJson]


class CameraJson(Output, title="Camera"):
    id: str
    name: str
    status: str
    """As in health."""
    problem: str | None
    paused_until: datetime | None
    """Null unless it is paused, and resumes by itself."""
    address: str | None
    """Without its password. Null unless the token is an admin's."""
    zone: list[tuple[float, float]] | None
    """Its corners as x, y, from 0 to 1. Null for the whole picture."""


class NewPause(Input):
    until: str | None = None
    """A time, in the forms that filters take. Without one, it is paused until it is resumed."""


class CameraList(Output):
    cameras: list[CameraJson]


class Reviews(Output):
    reviews: list[ReviewJson]


class Error(Output):
    error: str


class Multipart(Input):
    """A body that is sent as a form, and not as JSON."""


class Photos(Multipart):
    photos: list[bytes]
    """To pick among several faces in the Nth photo, add a field `face-N` with the face's place from the left.
    Both count from 0."""


class NewPerson(PersonFields, Photos):
    name: str


class NewReview(Input):
    verdict: Verdict
    note: str = ""
    exclude_days: float | None = Field(None, gt=0, le=MAX_DAYS, strict=True)
    """With a rejection: keep this face from matching this person for so many days."""
    reviews_seen: int | None = Field(None, ge=0, strict=True)
    """How many of the hit's reviews you have read. If a later one disagrees, the answer is 409 and nothing changes."""


class HitErasure(Input):
    exclusion: Literal["erase", "keep"] | None = None
    """What becomes of an exclusion that was made from the hit. It holds a look-alike's face, and protects them.

    By default it is erased, except on a follower, which cannot do that.
    """


class HitChange(Input):
    held: bool


def dumped(schema: type[Output], record: Any) -> Json:
    return schema.model_validate(record).model_dump(mode="json")
