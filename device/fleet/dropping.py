"""The people whom a box had before it joined, and who give way to the leader's."""

import json
import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from sqlite_utils import Database

from device.base.folder import DataFolder
from device.fleet import ledger, rules
from device.fleet.messages import Page
from device.store import audit, erasure, revisions
from device.store.database import meta, new_id, set_meta
from models.errors import UserError, in_words

log = logging.getLogger(__name__)

ACTOR = "fleet"
NOTICE_SECONDS = 7 * 86_400
"""For about this long, daily backups leave the one that was made before a drop."""

BackUp = Callable[[Database, DataFolder], Path]
"""Makes one of the box's own backups."""


def not_copied(db: Database, page: Page) -> list[str]:
    """Whom this page shows the leader to lack, by ending the first copy. Ask before it is applied."""
    if not meta(db, "fleet_replacing") or not rules.is_last(page) or (page.since and not meta(db, "fleet_copying")):
        return []
    query = "SELECT id FROM ledger WHERE revision <= ? AND kind = 'person' AND id IN (SELECT id FROM people)"
    stale = {id for (id,) in db.execute(query, [ledger.mark(db) if page.since else ledger.latest(db)])}
    return sorted(stale - {record.id for record in page.records})


def keep_a_copy(db: Database, folder: DataFolder, back_up: BackUp, epoch: str, count: int) -> str:
    """Returns what to tell the operator. A failure stops no page, since that may hold an erasure."""
    *occasion, kept = json.loads(meta(db, "fleet_kept") or '[""]')
    if occasion != [epoch, count]:  # a page that is tried again and again must not push out every older backup
        try:
            kept = f"They are in its backup {back_up(db, folder)}."
        except (OSError, UserError, sqlite3.OperationalError) as error:
            kept = f"It could not make a backup first: {in_words(error).rstrip('.')}."
        set_meta(db, "fleet_kept", json.dumps([epoch, count, kept]))
    return f"It dropped {rules.people(count)} whom the leader does not have, with their hits. {kept}"


def drop_all(db: Database, person_ids: list[str], told: str) -> None:
    """Their alerts were rightly raised, so those that still wait are sent all the same."""
    hits = "SELECT id FROM hits WHERE person_id IN (SELECT value FROM json_each(?))"
    db.execute(f"UPDATE outbox SET hit_id = NULL WHERE topic = 'hit' AND hit_id IN ({hits})", [json.dumps(person_ids)])
    for person_id in person_ids:
        _drop(db, person_id)
    db.execute("DELETE FROM meta WHERE key = 'fleet_kept'")
    set_meta(db, "fleet_dropped", json.dumps([time.time(), told]))
    log.warning("This box has taken a full copy. %s", told)


def _drop(db: Database, person_id: str) -> None:
    """Unlike an erasure, it is not for ever: a newer backup on the leader can bring them back."""
    db.execute("UPDATE hits SET runner_up_score = NULL WHERE runner_up_id = ?", [person_id])
    if db.execute("DELETE FROM people WHERE id = ?", [person_id]).rowcount:
        revisions.advance(db)
        set_meta(db, "people_dropped", new_id())  # it tells the daemon to look for who is gone
        erasure.note_deletion(db)
        audit.record(db, ACTOR, "drop person", person_id)


def forget_alerts(db: Database, person_id: str) -> None:
    """Erasure overrides delivery also for someone who was dropped first."""
    db.execute("DELETE FROM outbox WHERE hit_id IS NULL AND json_extract(event, '$.data.person.id') = ?", [person_id])


def notice(db: Database) -> str:
    """Of the latest drop, while it is recent."""
    when, told = json.loads(meta(db, "fleet_dropped") or '[0, ""]')
    return str(told) if time.time() - when < NOTICE_SECONDS else ""
