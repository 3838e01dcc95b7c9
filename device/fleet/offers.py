"""People whom the leader lacks, as after a restore. Followers go on matching them, and offer them back.

An admin decides on each, since a follower's word alone must put nobody on the watchlist.
"""

import logging
import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlite_utils import Database

from device.base.folder import DataFolder
from device.fleet import ledger, rows, rules
from device.fleet.messages import Record, Tables
from device.store import audit, erasure, text
from device.store.database import has, writing
from device.store.following import KEPT, editing, leader_lacks
from models.errors import UserError

log = logging.getLogger(__name__)


def kept(db: Database, after: str, limit: int) -> dict[str, str]:
    """On a follower, their names by their ids, in the order of those."""
    query = f"SELECT id, name FROM people WHERE id IN ({KEPT}) AND id > ? ORDER BY id LIMIT ?"
    return dict(db.execute(query, [after, limit]).fetchall())


def count_kept(db: Database) -> int:
    return db.table("people").count_where(f"id IN ({KEPT})")


def ringing(db: Database) -> str | None:
    """The newest hit on one of them that nobody has acknowledged. The leader has nobody to file it under."""
    query = f"""
        SELECT id FROM hits INDEXED BY hits_by_person
        WHERE person_id IN ({KEPT}) AND alerts AND NOT acknowledged AND verdict IS NULL ORDER BY time DESC LIMIT 1
    """
    return next((str(id) for (id,) in db.execute(query).fetchall()), None)


def returned(db: Database, person_ids: list[str]) -> list[Record]:
    """What the leader has asked for. One with no tables is no longer on offer."""

    def tables(person_id: str) -> Tables:
        if not leader_lacks(db, person_id) or not (held := ledger.person(db, person_id)):
            return {}
        return held | {"lists": rows.read(db, "lists", "id", str(held["people"][0]["list_id"]))}

    records = (Record(kind="person", id=id, stamp=0, tables=tables(id)) for id in person_ids)
    return rules.pageful(records, lambda record: record.tables)


@dataclass(frozen=True)
class Offer:
    id: str
    name: str
    boxes: list[str]
    accepted: bool
    """If so, none of those boxes has answered yet."""


def everyone(db: Database) -> list[Offer]:
    query = "SELECT id, min(name), group_concat(box), max(wanted) FROM offers GROUP BY id ORDER BY 2, 1"
    return [Offer(id, name, sorted(boxes.split(",")), bool(wanted)) for id, name, boxes, wanted in db.execute(query)]


def find(db: Database, name_or_id: str) -> str:
    if has(db, "offers", name_or_id):
        return name_or_id
    found = [one.id for one in everyone(db) if text.folded(name_or_id) == text.folded(one.name)]
    if len(found) != 1:
        how_many = f"{len(found)} people on offer have" if found else "Nobody on offer has"
        raise UserError(f"{how_many} the name or id {name_or_id!r}. `doorsight fleet offers` lists their ids.")
    return found[0]


def count_undecided(db: Database) -> int:
    return int(db.execute("SELECT count(DISTINCT id) FROM offers WHERE NOT wanted").fetchone()[0])


def accept(db: Database, person_ids: Collection[str], actor: str) -> None:
    with editing(db):
        for person_id in _checked(db, person_ids):
            db.execute("UPDATE offers SET wanted = 1 WHERE id = ?", [person_id])
            audit.record(db, actor, "take person back", person_id)


def decline(db: Database, folder: DataFolder, person_ids: Collection[str], actor: str) -> None:
    """They are erased on every box."""
    with editing(db):
        for person_id in _checked(db, person_ids):
            erasure.erase(db, folder, person_id, actor)
    erasure.finish(db, erasure.WAIT_SECONDS)


def _checked(db: Database, person_ids: Collection[str]) -> Collection[str]:
    if not all(has(db, "offers", person_id) for person_id in person_ids):
        raise UserError("That person is no longer on offer. Someone may have just decided.")
    return person_ids


def note(db: Database, box: str, offered: Mapping[str, str]) -> None:
    statement = """
        INSERT OR IGNORE INTO offers SELECT ?1, ?2, ?3, EXISTS (SELECT 1 FROM offers WHERE id = ?1 AND wanted)
        WHERE ?1 NOT IN (SELECT id FROM people) AND ?1 NOT IN (SELECT id FROM erased)
        AND ?1 NOT IN (SELECT id FROM users)
    """
    db.conn.executemany(statement, [(person_id, box, name) for person_id, name in offered.items()])


def wanted(db: Database, box: str) -> list[str]:
    query = "SELECT id FROM offers WHERE box = ? AND wanted LIMIT ?"
    return [person_id for (person_id,) in db.execute(query, [box, rules.PAGE_RECORDS])]


def boxes_wanted(db: Database) -> dict[str, int]:
    return dict(db.execute("SELECT box, count(*) FROM offers WHERE wanted GROUP BY box").fetchall())


def take(db: Database, box: str, record: Record) -> None:
    """Only someone who was asked for. One who can never be stored is logged, and holds up nothing."""
    if (
        db.execute("DELETE FROM offers WHERE id = ? AND box = ? AND wanted", [record.id, box]).rowcount
        and record.tables
    ):
        try:
            with writing(db):
                _enrol(db, record.id, record.tables)
        except (LookupError, OverflowError, sqlite3.IntegrityError) as error:
            log.warning("Could not take person %.32s back from %s: %s", record.id, box, type(error).__name__)


def _enrol(db: Database, person_id: str, tables: Tables) -> None:
    person, their_list = tables["people"][0], tables["lists"][0]
    if not has(db, "lists", str(their_list["id"])):
        rows.put(db, "lists", [their_list])
    if db.table("people").count_where("external_id = ?", [person["external_id"]]):
        person = person | {"external_id": None}
    rows.put_person(db, person_id, person)
    for table in ledger.FACES:
        new = [row for row in tables.get(table, ()) if not has(db, table, str(row["id"]))]
        rows.put(db, table, new, person_id=person_id)
