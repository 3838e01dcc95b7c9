"""A search in the daemon, or of what the box holds, needs a stated reason, which goes into the audit trail."""

import re

from sqlite_utils import Database

from device.search.query import Query
from device.store import audit, text
from device.store.database import writing


def checked_reason(reason: str) -> str:
    return text.line(reason, "reason for the search")


def record_search(db: Database, actor: str, action: str, reason: str, query: Query) -> None:
    with writing(db):
        audit.record(db, actor, action, _without_names(db, reason))
        for kind, source in (("person", query.person_id), ("pass", query.pass_id)):
            if source:
                audit.record(db, actor, f"search from {kind}", source)


def _without_names(db: Database, reason: str) -> str:
    """Erasing a person does not reach the trail, so their id stands for their name."""
    query = "SELECT id, name FROM people WHERE instr(lower(?), lower(name)) ORDER BY length(name) DESC"
    for person_id, name in db.execute(query, [reason]).fetchall():
        reason = re.sub(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", person_id, reason)
    return reason
