"""Queries and uploads, as pages and the API both read them."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from typing import Annotated, Any, Literal, TypeVar

from flask import request
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from werkzeug.exceptions import BadRequest

from dashboard.current import database, is_api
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
FilterDay = Annotated[Day, Field(ge=date(1971, 1, 1), le=date(2999, 12, 31))]
"""One that has a timestamp in every time zone."""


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


class HitQuery(Paged):
    q: str = Field("", max_length=200)
    """Parts of the person's name."""
    status: Literal["", "unreviewed", "confirmed", "rejected", "held"] = ""
    person_id: str = ""
    camera_id: str = ""
    list: str = ""
    """The name that the person's list had at the time."""
    since: FilterDay | None = None
    """The first day, in site time."""
    until: FilterDay | None = None
    """The last day, in site time."""

    @property
    def filter(self) -> HitFilter:
        since = datetime.combine(self.since, time.min).timestamp() if self.since else None
        until = datetime.combine(self.until, time.max).timestamp() if self.until else None
        alike = self.model_dump(include={"status", "camera_id", "list", "person_id"})
        return HitFilter(**alike, name=self.q, since=since, until=until)

    def hits(self) -> tuple[Sequence[StoredHit], str | None]:
        rows = hit_search.find(database(), self.filter, self.limit + 1, self.cursor)
        return self.page(rows, lambda hit: (hit.time, hit.id))


class PassQuery(Paged):
    unmatched: bool = False
    """Only those that were taken for nobody."""

    def passes(self) -> tuple[Sequence[StoredPass], str | None]:
        rows = passes.latest(database(), self.limit + 1, self.cursor, self.unmatched)
        return self.page(rows, lambda one: (one.ended, one.id))


class PeopleQuery(Input):
    q: str = Field("", max_length=200)
    """Parts of the name or external id, or the id."""
    list: ListKey = ""
    """A list's name or id."""
    page: int = Field(1, ge=1)
    limit: int = Field(48, ge=1, le=500)

    def people(self) -> PeoplePage:
        list_id = lists.id_of(database(), self.list) if self.list else None
        return people.search(database(), self.q, list_id, self.page, self.limit)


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
