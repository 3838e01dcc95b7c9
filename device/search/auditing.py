"""A search in the daemon, or of what the box holds, needs a stated reason, which goes into the audit trail."""

from sqlite_utils import Database

from device.search.query import Query
from device.store import audit, reasons, text
from device.store.database import writing


def checked_reason(reason: str) -> str:
    return text.line(reason, "reason for the search")


def record_search(db: Database, actor: str, action: str, reason: str, query: Query) -> None:
    with writing(db):
        audit.record(db, actor, action, reasons.without_names(db, reason))
        for kind, source in (("person", query.person_id), ("pass", query.pass_id)):
            if source:
                audit.record(db, actor, f"search from {kind}", source)
