"""Who did what to which record. It holds ids, never a person's name or face."""

import json
import time
from dataclasses import dataclass

from sqlite_utils import Database

from device.store import mentions, reasons


def record(db: Database, actor: str, action: str, subject: str = "") -> None:
    """Call it inside the transaction of the change that it describes."""
    db.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?)", [time.time(), actor, action, subject])


@dataclass(frozen=True)
class Entry:
    number: int
    time: float
    actor: str
    """A user's id, or what else acted."""
    action: str
    subject: str


def latest(db: Database, limit: int, before: int | None = None, containing: str = "") -> list[Entry]:
    """The newest first. `containing` is an id or its start, or words of a name, an action or a subject."""
    # A few letters, such as "ada", are part of many an id.
    either = " OR ".join(
        f"instr(lower({column}), :text) AND (length(:text) >= 8 OR {column} NOT GLOB :id) OR {column} IN named"
        for column in ("actor", "subject")
    )
    query = f"""
        WITH named AS (SELECT value FROM json_each(:named))
        SELECT number, time, actor, action, subject FROM audit WHERE number < :before AND (
            :text = '' OR instr(lower(action), :text) OR {either}
            OR subject IN (SELECT id FROM hits WHERE person_id IN named)
        ) ORDER BY number DESC LIMIT :limit
    """
    values = {"before": before or float("inf"), "text": containing.strip().lower(), "limit": limit}
    named = set(mentions.ids_named(db, containing))
    values |= {"id": mentions.ID, "named": json.dumps([*named, *reasons.mentioning(db, named)])}
    return [Entry(*row) for row in db.execute(query, values)]
