"""The reasons for searches, which are the only text in the audit trail that a user has typed. Ids stand for names."""

import re
from collections.abc import Collection, Iterable

from sqlite_utils import Database

from device.store import text
from device.store.mentions import ID

Stated = tuple[str, int, float]
"""A reason, and the number and time of its entry."""


def without_names(db: Database, reason: str) -> str:
    query = "SELECT id, name FROM people WHERE instr(?, folded) ORDER BY length(name) DESC"
    return _unnamed(reason, db.execute(query, [text.folded(reason)]))


def forget_name(db: Database, person_id: str) -> None:
    """Before they are erased. They may have been enrolled, or given this name, after the search."""
    person = db.execute("SELECT id, name FROM people WHERE id = ?", [person_id]).fetchall()
    reword(db, [(_unnamed(reason, person), number, time) for reason, number, time in stated(db)])


def stated(db: Database) -> list[Stated]:
    return db.execute("SELECT subject, number, time FROM audit WHERE action GLOB 'search*'").fetchall()


def reword(db: Database, entries: Iterable[Stated]) -> bool:
    """Also in a backup. Returns whether any changed."""
    statement = "UPDATE audit SET subject = ?1 WHERE number = ?2 AND time = ?3 AND subject != ?1"
    return db.conn.executemany(statement, entries).rowcount > 0


def mentioning(db: Database, ids: Collection[str]) -> list[str]:
    return [reason for reason, *_ in stated(db) if any(piece in ids for piece in pieces(reason))]


def pieces(reason: str) -> list[str]:
    """Its ids, and the text around them."""
    return [piece for piece in re.split(rf"\b({ID})\b", reason) if piece]


def _unnamed(reason: str, people: Iterable[tuple[str, str]]) -> str:
    for person_id, name in people:
        reason = re.sub(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", person_id, reason)
    return reason
