"""Messages that have yet to be delivered: a row for each message and recipient, be that the broker or a destination."""

import json
import logging
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from sqlite_utils import Database

from device.store import ages, destinations
from device.store.database import meta, set_meta, writing
from device.store.destinations import Destination

log = logging.getLogger(__name__)

BROKER = "broker"
"""Any other recipient is a destination's id."""
MAX_WAITING = 10_000
"""For each recipient. Past it, its oldest fault gives way, and with no fault left, its oldest hit with its reviews."""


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
    list_id: str | None = None
    camera_id: str | None = None
    """With `list_id`, what destinations choose by. The outbox keeps neither."""


def add(db: Database, message: Message, broker: bool = True) -> None:
    """For all who want it. Call it inside the transaction of the change that the message announces.

    `broker` is whether the broker is among them.
    """
    known = destinations.everyone(db)
    if message.topic == "review":
        # A follower's hit has its box in the camera's id, and is that box's to tell its destinations of.
        query = """
            SELECT list_id, camera_id FROM hits JOIN people ON people.id = person_id
            WHERE hits.id = ? AND NOT instr(camera_id, ':')
        """
        if own := db.execute(query, [message.hit_id]).fetchone():
            message = replace(message, list_id=own[0], camera_id=own[1])
        else:
            known = []
    add_for(db, message, recipients(message, known, broker))


def recipients(message: Message, known: Iterable[Destination], broker: bool) -> list[str]:
    return [BROKER] * broker + [one.id for one in known if _wants(one, message)]


def _wants(destination: Destination, message: Message) -> bool:
    choices = destination.choices
    if message.topic == "fault":
        wanted = choices.faults and message.event["data"]["subject"] != destination.id
    else:
        wanted = message.topic == "hit" or (message.topic == "review" and choices.reviews)
    pairs = ((message.list_id, choices.lists), (message.camera_id, choices.cameras))
    return wanted and all(id is None or chosen is None or id in chosen for id, chosen in pairs)


def narrow(db: Database, old: Destination, new: Destination) -> None:
    """Remove what waits for a destination, and was wanted before its edit but not after."""
    query = """
        SELECT number, topic, outbox.time, event, list_id, camera_id FROM outbox
        LEFT JOIN hits ON hits.id = hit_id LEFT JOIN people ON people.id = person_id WHERE recipient = ?
    """
    for number, topic, time, event, list_id, camera_id in db.execute(query, [old.id]).fetchall():
        message = Message(topic, time, json.loads(event), list_id=list_id, camera_id=camera_id)
        if _wants(old, message) and not _wants(new, message):
            db.execute("DELETE FROM outbox WHERE number = ?", [number])


def add_for(db: Database, message: Message, recipients: Iterable[str]) -> None:
    row = [message.topic, message.time, message.hit_id, json.dumps(message.event)]
    for recipient in recipients:
        statement = "INSERT INTO outbox (topic, time, hit_id, event, recipient) VALUES (?, ?, ?, ?, ?)"
        added = db.execute(statement, [*row, recipient]).lastrowid
        if size(db, recipient) > MAX_WAITING:
            query = "SELECT number, hit_id FROM outbox WHERE recipient = ? AND number < ?"
            oldest = db.execute(f"{query} ORDER BY hit_id IS NOT NULL, 1 LIMIT 1", [recipient, added]).fetchone()
            _give_up(db, "+recipient = ? AND (number = ? OR hit_id = ?)", [recipient, *oldest], "the outbox is full")


def expire(db: Database, before: float) -> None:
    """Count the messages that retention is about to take."""
    old = ages.OUTBOX.before.replace(":before", "?1")
    condition = f"{old} AND NOT EXISTS (SELECT 1 FROM hits WHERE id = hit_id AND held)"
    if db.table("outbox").count_where(condition, [before]):
        with writing(db):
            _give_up(db, condition, [before], "they waited for as long as hits are kept")


def _give_up(db: Database, condition: str, values: Collection[Any], why: str) -> None:
    counts = Counter(one for (one,) in db.execute(f"SELECT recipient FROM outbox WHERE {condition}", list(values)))
    db.execute(f"DELETE FROM outbox WHERE {condition}", list(values))
    for recipient, count in counts.items():
        count_given_up(db, recipient, count)
        whom = "the broker" if recipient == BROKER else f"destination {recipient}"
        log.error("Gave up %d undelivered message(s) for %s: %s", count, whom, why)


def count_given_up(db: Database, recipient: str, count: int) -> None:
    if recipient == BROKER:
        set_meta(db, "outbox_given_up", given_up(db) + count)
    else:
        db.execute("UPDATE destinations SET given_up = given_up + ? WHERE id = ?", [count, recipient])


def given_up(db: Database) -> int:
    """How many messages never reached the broker, in the life of this database."""
    return int(meta(db, "outbox_given_up") or 0)


def numbers(db: Database, after: int, limit: int, recipient: str = BROKER) -> list[int]:
    query = "SELECT number FROM outbox WHERE recipient = ? AND number > ? ORDER BY number LIMIT ?"
    return [number for (number,) in db.execute(query, [recipient, after, limit])]


def hits_between(db: Database, start: float, end: float, recipient: str = BROKER) -> list[int]:
    query = "SELECT number FROM outbox WHERE +recipient = ? AND topic = 'hit' AND time BETWEEN ? AND ? ORDER BY time"
    return [number for (number,) in db.execute(query, [recipient, start, end])]


def waits_for_broker(db: Database, hit_id: str) -> bool:
    return bool(db.table("outbox").count_where("hit_id = ? AND +recipient = ?", [hit_id, BROKER]))


def get(db: Database, number: int) -> Message | None:
    query = "SELECT topic, time, event, hit_id, face FROM outbox LEFT JOIN hit_pictures USING (hit_id) WHERE number = ?"
    for topic, time, event, hit_id, face in db.execute(query, [number]).fetchall():
        return Message(topic, time, json.loads(event), hit_id, face if topic == "hit" else None)
    return None


def remove(db: Database, numbers: Collection[int]) -> None:
    with writing(db):
        db.conn.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in numbers])


def size(db: Database, recipient: str = BROKER) -> int:
    return db.table("outbox").count_where("recipient = ?", [recipient])
