"""Messages that the broker has yet to acknowledge."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlite_utils import Database

from device.store.database import writing


@dataclass(frozen=True)
class Message:
    topic: str
    """The last level only, such as "hit"."""
    time: float
    event: dict[str, Any]
    hit_id: str | None = None
    """The message is erased with this hit."""


def add(db: Database, message: Message) -> None:
    """Call it inside the transaction of the change that the message announces."""
    row = [message.topic, message.time, message.hit_id, json.dumps(message.event)]
    db.execute("INSERT INTO outbox (topic, time, hit_id, event) VALUES (?, ?, ?, ?)", row)


def waiting(db: Database, limit: int) -> dict[int, Message]:
    """The next messages to send, by their numbers."""
    rows = db.execute("SELECT number, topic, time, event, hit_id FROM outbox ORDER BY number LIMIT ?", [limit])
    return {number: Message(topic, time, json.loads(event), hit_id) for number, topic, time, event, hit_id in rows}


def remove(db: Database, numbers: Collection[int]) -> None:
    with writing(db):
        db.conn.executemany("DELETE FROM outbox WHERE number = ?", [(number,) for number in numbers])


def size(db: Database) -> int:
    return db.table("outbox").count
