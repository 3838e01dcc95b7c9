"""Queries and uploads, as pages and the API both read them."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Annotated, Any, Literal, TypeVar

from flask import request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.json_schema import SkipJsonSchema
from werkzeug.exceptions import BadRequest

from dashboard.current import database, is_api
from device.base.periods import Period, parse_period
from device.store import hit_search, lists, passes, people
from device.store.hit_search import Cursor, HitFilter, StoredHit
from device.store.passes import StoredPass
from device.store.people import PeoplePage
from device.watchlist.enrol import Upload
from models.errors import UserError

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

PHOTOS_BYTES = 50_000_000
MAX_PHOTOS = 20


def _iso_only(value: Any) -> Any:
    """Left to itself, pydantic takes a bare number such as 20270131 for seconds since 1970."""
    return date.fromisoformat(value) if isinstance(value, str) else value


Day = Annotated[date, BeforeValidator(_iso_only), Field(strict=True)]


def _one_list(key: str) -> str:
    """Pages send ids. A program may send either, and spells it exactly."""
    return lists.unambiguous(database(), key, exactly=True) if is_api() else key


ListKey = Annotated[str, AfterValidator(_one_list)]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Paged(Input):
    before: str = Field("", pattern=r"^(-?[0-9]+(\.[0-9]+)?_[\w-]+)?$")
    """The `next` of the page before."""
    limit: int = Field(48, ge=1, le=500)

    @property
    def cursor(self) -> Cursor | None:
        seconds, _, record_id = self.before.partition("_")
        return (float(seconds), record_id) if self.before else None

    def page(self, rows: Sequence[T], key: Callable[[T], Cursor]) -> tuple[Sequence[T], str | None]:
        """Of up to `limit` + 1 rows: the page, and the cursor of the next if there is one."""
        shown = rows[: self.limit]
        return shown, "{!r}_{}".format(*key(shown[-1])) if len(rows) > self.limit else None


class Timed(Input):
    since: str = ""
    """A day, or a time as in RFC 3339. With no offset it is in site time."""
    until: str = ""
    """The last day, or the time before which to stop."""
    since_time: SkipJsonSchema[str] = ""
    until_time: SkipJsonSchema[str] = ""
    """A page has a field for the day and another for the time."""

    @property
    def ends(self) -> tuple[str, str]:
        return f"{self.since} {self.since_time}".strip(), f"{self.until} {self.until_time}".strip()

    @property
    def period(self) -> Period:
        return parse_period(*self.ends)


class HitQuery(Paged, Timed):
    q: str = Field("", max_length=200)
    """Parts of the person's name."""
    status: Literal["", "unreviewed", "confirmed", "rejected", "held"] = ""
    person_id: str = ""
    external_id: str = ""
    """The person's, exactly."""
    camera_id: str = ""
    list: str = ""
    """The name that the person's list had at the time."""
    alerts: bool | None = None
    """True for hits that alerted, and false for those that were only logged."""

    @property
    def filter(self) -> HitFilter:
        alike = self.model_dump(include={"status", "camera_id", "list", "person_id", "external_id", "alerts"})
        return HitFilter(**alike, **vars(self.period), name=self.q)

    def hits(self) -> tuple[Sequence[StoredHit], str | None]:
        rows = hit_search.find(database(), self.filter, self.limit + 1, self.cursor)
        return self.page(rows, lambda hit: (hit.time, hit.id))


class PassQuery(Paged, Timed):
    camera_id: str = ""
    unmatched: bool = False
    """Only those that were taken for nobody."""

    def passes(self) -> tuple[Sequence[StoredPass], str | None]:
        rows = passes.latest(database(), self.limit + 1, self.cursor, self.unmatched, self.period, self.camera_id)
        return self.page(rows, lambda one: (one.ended, one.id))


class PeopleQuery(Input):
    q: str = Field("", max_length=200)
    """Parts of the name or external id, or the id."""
    list: ListKey = ""
    """A list's name or id."""
    external_id: str = ""
    """Exactly."""
    page: int = Field(1, ge=1)
    limit: int = Field(48, ge=1, le=500)

    def people(self) -> PeoplePage:
        list_id = lists.id_of(database(), self.list) if self.list else None
        return people.search(database(), self.q, list_id, self.page, self.limit, self.external_id)


class PersonFields(Input):
    name: str = ""
    list: ListKey = ""
    """A list's name or id. Empty for the first list."""
    external_id: str | None = None
    """Their key in another system. No two people share one."""
    reason: str = ""
    notes: str = ""
    expires: Day | None = None
    """The last day on which they match, in site time."""


class PersonEdit(PersonFields):
    version: str | None = None
    """The person's, as you read it. If they have been changed since, the answer is 409 and nothing is saved."""


def parsed(model: type[Model], values: Any) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "request"
        raise UserError(f"Cannot use {field!r}: {problem['msg'].removeprefix('Value error, ')}.") from None


def query(model: type[Model]) -> Model:
    """An empty value, as a form sends for a field left blank, is no value."""
    return parsed(model, {key: value for key, value in request.args.items() if value})


def json_body(model: type[Model]) -> Model:
    try:
        return parsed(model, request.get_json())
    except BadRequest:
        raise UserError("The body is not valid JSON. Check its quotes and commas.") from None
    except RecursionError:
        raise UserError("The body's JSON is nested too deeply. Send one object of plain values.") from None


def uploaded_photos(ask: bool = False) -> list[Upload]:
    """The files sent as `photos`. A field `face-N` picks a face in the Nth, both counted from 0."""
    files = [file for file in request.files.getlist("photos") if file.filename]
    if not 0 < len(files) <= MAX_PHOTOS:
        raise UserError(f"Choose at least one photo, and at most {MAX_PHOTOS} at a time.")
    names = [str(file.filename) for file in files]
    # Phones give every picture the same name, and a refusal has to say which one it means.
    labels = [name if names.count(name) == 1 else f"{name} ({index + 1})" for index, name in enumerate(names)]
    fields = [f"face-{index}" for index in range(len(files))]
    for key, value in request.form.items():
        if key.startswith("face-") and not (key in fields and value.isdecimal() and len(value) < 9):
            raise UserError(f"Cannot use {key!r}: send face-N=M for the Mth face of the Nth photo, both from 0.")
    return [
        Upload(label, file.read(), request.form.get(field, type=int), ask)
        for label, file, field in zip(labels, files, fields, strict=True)
    ]
