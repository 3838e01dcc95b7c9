"""Named groups of people, each of which alerts or only logs."""

from dataclasses import dataclass

from sqlite_utils import Database

from device.store import audit, revisions, text
from device.store.database import has, is_id, new_id
from device.store.following import editing
from device.store.versions import Outdated, version_of
from models.errors import UserError

FIRST = "watchlist"
"""The id of the list that people join unless another is named."""
MAX_NAME = 60


@dataclass(frozen=True)
class PeopleList:
    id: str
    name: str
    alerts: bool
    people: int

    @property
    def version(self) -> str:
        return version_of(self.name, self.alerts)


def everyone(db: Database) -> list[PeopleList]:
    query = """
        SELECT id, name, alerts, (SELECT count(*) FROM people WHERE list_id = lists.id) FROM lists
        ORDER BY id != ?, name COLLATE NOCASE
    """
    return [PeopleList(id, name, bool(alerts), people) for id, name, alerts, people in db.execute(query, [FIRST])]


def lookup(db: Database, name_or_id: str) -> str | None:
    """An id comes first, so that no list's name can capture what a page or a program sends."""
    return name_or_id if has(db, "lists", name_or_id) else named(db, name_or_id)


def named(db: Database, name: str) -> str | None:
    """The id of the list that has this name, in any case."""
    wanted = text.line(name, "list's name", MAX_NAME).casefold()
    return next(
        (id for id, known in db.execute("SELECT id, name FROM lists").fetchall() if known.casefold() == wanted), None
    )


def unambiguous(db: Database, typed: str, *, exactly: bool = False) -> str:
    """For what may well be meant as a name. Refuses one list's id that is another's name: in any case, or `exactly`."""
    if has(db, "lists", typed := typed.strip()) and (other := named(db, typed)) and other != typed:
        names = {one.id: one.name for one in everyone(db)}
        if names[other] == typed or not exactly:
            spelling = typed.upper() if names[other] == typed else names[other]
            raise UserError(
                f"{typed!r} is the name of one list and the id of another. Give {spelling!r} or {names[typed]!r}."
            )
    return typed


def id_of(db: Database, name_or_id: str) -> str:
    if found := lookup(db, name_or_id):
        return found
    names = ", ".join(one.name for one in everyone(db))
    if is_id(name_or_id):
        raise UserError(f"That list has been removed. Choose one of: {names}.")
    raise UserError(
        f"There is no list named {name_or_id!r}. Choose one of: {names}; or add it first, saying whether it alerts."
    )


def add(db: Database, name: str, alerts: bool, actor: str) -> str:
    list_id = new_id()
    with editing(db):
        db.execute("INSERT INTO lists VALUES (?, ?, ?)", [list_id, _unused(db, name), alerts])
        _changed(db, actor, "add list", list_id)
    return list_id


def edit(
    db: Database,
    name_or_id: str,
    actor: str,
    *,
    name: str | None = None,
    alerts: bool | None = None,
    version: str | None = None,
) -> None:
    """What is None stays as it is."""
    with editing(db):
        list_id = id_of(db, name_or_id)
        if version not in (None, *(one.version for one in everyone(db) if one.id == list_id)):
            raise Outdated("list")
        values = [None if name is None else _unused(db, name, list_id), alerts, list_id]
        db.execute("UPDATE lists SET name = coalesce(?, name), alerts = coalesce(?, alerts) WHERE id = ?", values)
        _changed(db, actor, "edit list", list_id)


def remove(db: Database, name_or_id: str, actor: str) -> None:
    with editing(db):
        if (list_id := id_of(db, name_or_id)) == FIRST:
            raise UserError("The first list cannot be removed, since new people join it. Rename it instead.")
        if people := db.table("people").count_where("list_id = ?", [list_id]):
            raise UserError(f"The list is not empty. First move or erase the people on it ({people:,}).")
        db.execute("DELETE FROM lists WHERE id = ?", [list_id])
        _changed(db, actor, "remove list", list_id)


def _unused(db: Database, name: str, own_id: str | None = None) -> str:
    if named(db, name) not in (None, own_id):
        raise UserError(f"There is already a list named {name!r}. Choose another name.")
    return text.line(name, "list's name", MAX_NAME)


def _changed(db: Database, actor: str, action: str, list_id: str) -> None:
    revisions.advance(db)
    audit.record(db, actor, action, list_id)
