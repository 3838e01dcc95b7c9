"""A follower's copy: applying one page of the leader's ledger."""

import json
import logging

from sqlite_utils import Database

from device.base.folder import DataFolder
from device.fleet import dropping, hit_updates, ledger, logins, proofs, rows, rules
from device.fleet.messages import Page, Position, Record, Row, Tables
from device.store import erasure
from device.store.database import has, meta, set_meta
from device.store.following import leader_lacks

log = logging.getLogger(__name__)


def apply(db: Database, folder: DataFolder, page: Page) -> None:
    """Call it inside a transaction, after `dropping`. The watchlist goes on matching throughout a full copy."""
    if page.since == 0:
        set_meta(db, "fleet_mark", ledger.latest(db))
        set_meta(db, "fleet_copying", True)
        hit_updates.send_all_again(db)  # this leader may never have had them
    _put_lists(db, page.lists)
    proofs.keep(db, folder, page.records)
    for record in sorted(page.records, key=lambda one: one.kind != "erased"):  # while the audit can tell whom it meant
        _apply_record(db, folder, record)
    if rules.is_last(page):
        _end_copy(db, page.lists)
    position = rules.position_after(page, lambda: ledger.digest(db))
    if position == Position():
        log.warning("This box's watchlist differs from the leader's, so it takes a full copy")
    ledger.set_position(db, position)


def refused(db: Database) -> list[str]:
    """The leader's people whom this box erased by itself, before it joined, and so will never store."""
    query = """
        SELECT erased.id FROM erased CROSS JOIN ledger ON kind = 'person' AND ledger.id = erased.id
        WHERE ledger.revision > ?
        AND NOT EXISTS (SELECT 1 FROM ledger WHERE kind = 'erased' AND id = erased.id AND proof IS NOT NULL)
    """
    return sorted(person_id for (person_id,) in db.execute(query, [ledger.mark(db)]))


def _apply_record(db: Database, folder: DataFolder, record: Record) -> None:
    if record.kind == "users":
        logins.copy(db, record.tables["users"])
    elif record.kind == "erased" and not has(db, "erased", record.id):
        dropping.forget_alerts(db, record.id)
        erasure.erase(db, folder, record.id, dropping.ACTOR, from_leader=True)
    # Only a tombstone takes someone away. A leader with a torn index also sends no tables for them.
    elif record.kind == "person" and record.tables and not has(db, "erased", record.id):
        if leader_lacks(db, record.id):
            hit_updates.send_again(db, record.id)
        _put_person(db, record.id, record.tables)
    entry = [record.kind, record.id, record.stamp, record.proof]
    db.execute("INSERT OR REPLACE INTO ledger (kind, id, stamp, proof) VALUES (?, ?, ?, ?)", entry)


def _put_person(db: Database, person_id: str, tables: Tables) -> None:
    if (held := ledger.person(db, person_id)) == tables:
        return
    # Whoever had this external id before has a later change on its way.
    taken = [tables["people"][0]["external_id"], person_id]
    db.execute("UPDATE people SET external_id = NULL WHERE external_id = ? AND id != ?", taken)
    rows.put_person(db, person_id, tables["people"][0])
    for table in ledger.FACES:
        if held.get(table, []) != (theirs := tables.get(table, [])):
            if any(row not in theirs for row in held.get(table, ())):
                erasure.note_deletion(db)
            db.execute("DELETE FROM features WHERE person_id = ?", [person_id])
            db.execute(f"DELETE FROM {table} WHERE person_id = ?", [person_id])
            rows.put(db, table, theirs, person_id=person_id)


def _put_lists(db: Database, lists: list[Row]) -> None:
    if ledger.whole(db, "lists") != lists:
        for one in lists:
            db.execute("UPDATE lists SET name = id || ' (old)' WHERE name = :name AND id != :id", one)
            rows.put(db, "lists", [one])


def _end_copy(db: Database, lists: list[Row]) -> None:
    if meta(db, "fleet_copying"):
        gone = "kind = 'person' AND id NOT IN (SELECT id FROM people)"
        db.execute(f"DELETE FROM ledger WHERE revision <= ? AND {gone}", [ledger.mark(db)])
        set_meta(db, "fleet_copying", False)
        set_meta(db, "fleet_replacing", False)
    db.execute(
        "DELETE FROM lists WHERE id NOT IN (SELECT value FROM json_each(?))"
        " AND NOT EXISTS (SELECT 1 FROM people WHERE list_id = lists.id)",
        [json.dumps([one["id"] for one in lists])],
    )
