"""Messages that have yet to reach the broker."""

import json
import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database

from device.store import ages
from device.store.database import meta, set_meta, writing

log = logging.getLogger(__name__)

MAX_WAITING = 10_000
"""Past it, the oldest fault gives way, and with no fault left, the oldest hit with its reviews."""


@dataclass(frozen=True)
class Message:
    topic: str
    """The last level only, such as "hit"."""
    time: float
    event: dict[str, Any]
    hit_id: str | None = None
    """The message is erased with this hit."""
    face: bytes | None = field(default=None, repr=False)
    """A hit's JPEG. The outbox keeps no copy of its own."""


def add(db: Database, message: Message) -> None:
    """Call it inside the transaction of the change that the message announces."""
    row = [message.topic, message.time, message.hit_id, json.dumps(message.event)]
    db.execute("INSERT INTO outbox (topic, time, hit_id, event) VALUES (?, ?, ?, ?)", row)
    if size(db) > MAX_WAITING:
        query = "SELECT number, hit_id FROM outbox WHERE number < last_insert_rowid() ORDER BY hit_id IS NOT NULL, 1"
        _give_up(db, "number = ? OR hit_id = ?", db.execute(f"{query} LIMIT 1").fetchone(), "the outbox is full")


def expire(db: Database, before: float) -> None:
    """Count the messages that retention is about to take."""
    old = ages.OUTBOX.before.replace(":before", "?1")
    condition = f"{old} AND NOT EXISTS (SELECT 1 FROM hits WHERE id = hit_id AND held)"
    if db.table("outbox").count_where(condition, [before]):
        with writing(db):
            _give_up(db, condition, [before], "they waited for as long as hits are kept")


def _give_up(db: Database, condition: str, values: Collection[Any], why: str) -> None:
    count = db.execute(f"DELETE FROM outbox WHERE {condition}", list(values)).rowcount
    set_meta(db, "outbox_given_up", given_up(db) + count)
    log.error("Gave up %d undelivered message(s): %s", count, why)


def given_up(db: Database) -> int:
    """How many messages were never delivered, in the life of this database."""
    return int(meta(db, "outbox_given_up") or 0)


def numbers(db: Database, after: int, limit: int) -> list[int]:
    query = "SELECT number FROM outbox WHERE number > ? ORDER BY number LIMIT ?"
    return [number for (number,) in db.execute(query, [after, limit])]


def hits_between(db: Database, start: float, end: float) -> list[int]:
    query = "SELECT number FROM outbox WHERE topic = 'hit' AND time BETWEEN ? AND ? ORDER BY time"
    return [number for (number,) in db.execute(query, [start, end])]


def get(db: Database, number: int) -> Message | None:
    query = "SELECT topic, time, event, hit_id, face FROM outbox LEFT JOIN hit_pictures USING (hit_id) WHERE number = ?"
    for topic, time, event, hit_id, face in db.execute(query, [number]).fetchall():
        return Message(topic, time, json.loads(event), hit_id, face if topic == "hit" else None)
    return None


def remove(db: Database, numbers: Collection[int]) -> None:
    with writing(db):
        db.conn.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in numbers])


def size(db: Database) -> int:
    return db.table("outbox").count
