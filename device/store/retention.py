"""Erase what has been kept for long enough."""

from typing import NamedTuple

from sqlite_utils import Database

from device.base.settings import Settings
from device.store import ages, erasure, mentions, revisions
from device.store.ages import DAY, Stamp
from device.store.database import lazily, writing
from device.store.settings_trail import SHORTENED, SHORTENED_DAYS

BATCH = 200
"""Rows erased in one transaction, so that a hit never waits long for the write lock."""
NOT_HELD = "NOT EXISTS (SELECT 1 FROM hits WHERE hits.id = passes.id AND held)"
ORDINARY_ENTRY = f"(action != '{SHORTENED}')"


class Rule(NamedTuple):
    stamp: Stamp
    condition: str
    seconds: float

    def query(self, column: str) -> str:
        """For the records that are due, given `:before`."""
        return f"SELECT {column} FROM {self.stamp.table} WHERE {self.condition} AND {self.stamp.before}"


def sweep(db: Database, settings: Settings, now: float) -> int:
    """Returns how many records went. Their bytes stay in the write-ahead log until it is scrubbed."""
    erasure.finish(db)
    with lazily(db):
        erased = sum(_erase(db, rule, now) for rule in _rules(settings))
        mentions.forget_unneeded(db)
        return erased + _expire_exclusions(db, now)


def sweep_unmatched(db: Database, settings: Settings, now: float) -> int:
    with lazily(db):
        return _erase(db, _unmatched(settings), now)


def due(db: Database, stamp: Stamp, settings: Settings, now: float) -> set[str | int]:
    """The keys of the records of one kind that a sweep would erase."""
    rules = [rule for rule in _rules(settings) if rule.stamp is stamp]
    return {key for rule in rules for (key,) in db.execute(rule.query(stamp.key), {"before": now - rule.seconds})}


def _unmatched(settings: Settings) -> Rule:
    return Rule(ages.PASSES, "person_id IS NULL", settings.keep_unmatched_minutes * 60)


def _rules(settings: Settings) -> list[Rule]:
    return [
        _unmatched(settings),
        Rule(ages.PASSES, f"+person_id IS NOT NULL AND {NOT_HELD}", settings.keep_hits_days * DAY),
        Rule(ages.IMPORTS, "1", settings.keep_hits_days * DAY),
        Rule(ages.ACTIVITY, "1", settings.keep_audit_days * DAY),
        Rule(ages.PAST_HITS, "1", settings.keep_audit_days * DAY),
        Rule(ages.AUDIT, ORDINARY_ENTRY, settings.keep_audit_days * DAY),
        Rule(ages.AUDIT, f"NOT {ORDINARY_ENTRY}", max(settings.keep_audit_days, SHORTENED_DAYS) * DAY),
    ]


def _erase(db: Database, rule: Rule, now: float) -> int:
    statement = f"DELETE FROM {rule.stamp.table} WHERE rowid IN ({rule.query('rowid')} LIMIT {BATCH})"
    total = 0
    while count := db.execute(statement, {"before": now - rule.seconds}).rowcount:
        total += count
    return total


def _expire_exclusions(db: Database, now: float) -> int:
    with writing(db):
        query = f"SELECT id, person_id FROM exclusions WHERE {ages.EXCLUSIONS.before}"
        expired = db.execute(query, {"before": now}).fetchall()
        for exclusion_id, person_id in expired:
            db.execute("DELETE FROM exclusions WHERE id = ?", [exclusion_id])
            revisions.touch(db, person_id, faces_changed=True)
    return len(expired)
