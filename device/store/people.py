"""People: who is on the watchlist, and what is noted about them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from sqlite_utils import Database

from device.store import audit, lists, revisions, text
from device.store.database import is_id, new_id, reading
from device.store.following import editing
from device.store.versions import Outdated, version_of
from models.errors import UserError

PAGE_SIZE = 48
MAX_REASON = 500


@dataclass(frozen=True)
class Details:
    """What may be noted about a person, besides their name."""

    list: str = ""
    """A list's name or id. Empty for the first list."""
    external_id: str | None = None
    """Their key in another system, such as a badge number. No two people share one."""
    reason: str = ""
    notes: str = ""
    expires: date | None = None
    """The last day on which they match, in site time."""


NO_DETAILS = Details()


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    list: str
    alerts: bool
    photos: int
    list_id: str
    external_id: str | None
    reason: str
    notes: str
    expires: date | None
    created: float
    photo_id: str | None
    """Their first photo."""

    @property
    def details(self) -> Details:
        return Details(self.list_id, self.external_id, self.reason, self.notes, self.expires)

    @property
    def version(self) -> str:
        return version_of(self.name, vars(self.details))

    def has_expired(self, today: date) -> bool:
        return self.expires is not None and self.expires < today

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"expires": self.expires and self.expires.isoformat()}


@dataclass(frozen=True)
class PeoplePage:
    people: list[Person]
    total: int
    """On all pages."""
    number: int
    """From 1."""
    pages: int


def get(db: Database, person_id: str) -> Person | None:
    return next(iter(list(_select(db, "WHERE people.id = ?", [person_id]))), None)


def require(db: Database, person_id: str) -> Person:
    if not (person := get(db, person_id)):
        raise UserError("That person is not on the watchlist. They may have just been erased.")
    return person


def everyone(db: Database, words: str = "", list_id: str | None = None) -> Iterator[Person]:
    """By name. `words` and `list_id` narrow it as they do a search."""
    matching, values = _matching(words, list_id)
    return _select(db, f"WHERE people.id IN (SELECT id {matching}) ORDER BY folded, people.id", values)


def named(db: Database, name: str, limit: int = -1) -> list[Person]:
    """Those whose name is this one, but for case, accents, punctuation and spacing."""
    return list(_select(db, "WHERE folded = ? LIMIT ?", [text.folded(name), limit]))


def with_external_id(db: Database, external_id: str) -> Person | None:
    return next(iter(list(_select(db, "WHERE external_id = ?", [external_id]))), None)


def find(db: Database, name_or_id: str) -> Person:
    """The one person that a user means."""
    wanted = text.line(name_or_id, "name")
    if person := get(db, wanted):
        return person
    alike = named(db, wanted)
    found = [person for person in alike if person.name == wanted]
    found = found or [person for person in alike if person.name.casefold() == wanted.casefold()]
    if not found:
        if is_id(wanted):
            raise UserError("Nobody has that id. They may have been erased; `doorsight people list` shows who is left.")
        hint = f"Did you mean {alike[0].name!r}?" if alike else "`doorsight people list` shows who is enrolled."
        raise UserError(f"Nobody has the name or id {wanted!r}. {hint}")
    if len(found) > 1:
        ids = ", ".join(f"{person.id} ({_marks(person)})" for person in found)
        raise UserError(f"{len(found)} people are named {wanted!r}. Give one of their ids: {ids}.")
    return found[0]


def _marks(person: Person) -> str:
    """What tells one from their namesakes."""
    key = f", external id {person.external_id}" if person.external_id else ""
    return f"on {person.list}{key}, enrolled {time.strftime('%Y-%m-%d %H:%M', time.localtime(person.created))}"


def search(
    db: Database,
    words: str = "",
    list_id: str | None = None,
    page: int = 1,
    size: int = PAGE_SIZE,
    external_id: str = "",
) -> PeoplePage:
    """By name. Each word must be part of the name or the external id, or be the id. A page past the end is the last."""
    matching, values = _matching(words, list_id, external_id)
    with reading(db):
        (total,) = db.execute(f"SELECT count(*) {matching}", values).fetchone()
        pages = max(1, -(-total // size))
        page = min(max(page, 1), pages)
        # The page is picked from an index alone, so the rows that it skips are never read.
        chosen = f"WHERE people.id IN (SELECT id {matching} ORDER BY folded, id LIMIT ? OFFSET ?)"
        found = _select(db, f"{chosen} ORDER BY folded, people.id", [*values, size, (page - 1) * size])
        return PeoplePage(list(found), total, page, pages)


def add(
    db: Database,
    name: str,
    actor: str,
    details: Details = NO_DETAILS,
    *,
    person_id: str | None = None,
    created: float | None = None,
) -> str:
    """Someone with no photo yet. Enrolment adds the two together."""
    person_id = person_id or new_id()
    with editing(db):
        row = _columns(db, name, details) | {
            "id": person_id,
            "created": created or time.time(),
            "revision": revisions.advance(db),
        }
        db.execute(f"INSERT INTO people ({', '.join(row)}) VALUES ({', '.join(f':{key}' for key in row)})", row)
        audit.record(db, actor, "add person", person_id)
    return person_id


def edit(db: Database, person_id: str, actor: str, *, version: str | None = None, **changes: Any) -> Person:
    """Change `name` or any of Details' fields. The rest stay as they are."""
    with editing(db):
        before = require(db, person_id)
        if version not in (None, before.version):
            raise Outdated("person")
        name = changes.pop("name", before.name)
        row = _columns(db, name, replace(before.details, **changes), person_id)
        if row != _columns(db, before.name, before.details, person_id):
            db.table("people").update(person_id, row)
            revisions.touch(db, person_id)
            audit.record(db, actor, "edit person", person_id)
        return require(db, person_id)


def tidied(name: str, details: Details) -> tuple[str, Details]:
    """As they would be stored, or a UserError that says what is wrong with them."""
    return text.line(name, "name"), Details(
        details.list.strip() and text.line(details.list, "list's name", lists.MAX_NAME),
        text.paragraph(details.external_id or "", "external id", text.MAX_NAME) or None,
        text.paragraph(details.reason, "reason", MAX_REASON),
        text.paragraph(details.notes, "note"),
        details.expires,
    )


def check_free(db: Database, external_id: str | None, person_id: str | None = None) -> None:
    if external_id and (holder := with_external_id(db, external_id)) and holder.id != person_id:
        raise UserError(f"The external id {external_id!r} already belongs to {holder.name}. Give another.")


def _columns(db: Database, name: str, details: Details, person_id: str | None = None) -> dict[str, Any]:
    name, details = tidied(name, details)
    check_free(db, details.external_id, person_id)
    return {
        "name": name,
        "folded": text.folded(name),
        "list_id": lists.id_of(db, details.list) if details.list else lists.FIRST,
        "external_id": details.external_id,
        "reason": details.reason,
        "notes": details.notes,
        "expires": details.expires and details.expires.isoformat(),
    }


def _matching(words: str, list_id: str | None, external_id: str = "") -> tuple[str, list[str]]:
    conditions, values = ["1"], []
    words = text.paragraph(words, "search", text.MAX_NAME)
    wanted = set(text.terms(words))
    for word in words.split():
        if terms := wanted.intersection(text.terms(word)):  # a lone comma or dash asks for nothing
            in_name = " AND ".join("instr(folded, ?)" for _ in terms)
            conditions.append(f"({in_name} OR instr(lower(external_id), lower(?)) OR id = ?)")
            values += [*terms, word, word]
    for column, value in (("list_id", list_id), ("external_id", external_id)):
        if value:
            conditions.append(f"{column} = ?")
            values.append(value)
    return f"FROM people WHERE {' AND '.join(conditions)}", values


def _select(db: Database, clause: str, values: Sequence[Any]) -> Iterator[Person]:
    query = f"""
        SELECT people.id, people.name, lists.name AS list, alerts, list_id,
            external_id, reason, notes, expires, created,
            (SELECT count(*) FROM photos WHERE person_id = people.id) AS photos,
            (SELECT id FROM photos WHERE person_id = people.id ORDER BY added LIMIT 1) AS photo_id
        FROM people JOIN lists ON lists.id = list_id {clause}
    """
    for row in db.query(query, values):
        expires = row["expires"] and date.fromisoformat(row["expires"])
        row.update(alerts=bool(row["alerts"]), expires=expires)
        yield Person(**row)
