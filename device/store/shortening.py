"""What a shorter retention or a smaller quota would erase, told before it does."""

import time

from sqlite_utils import Database

from device.base.settings import RETENTION, Settings
from device.store import ages, quota, retention
from device.store.database import reading


def shortened(before: Settings, after: Settings) -> dict[str, float]:
    """The new values."""
    return {name: value for name in RETENTION if (value := getattr(after, name)) < getattr(before, name)}


def loss(db: Database, before: Settings, after: Settings) -> str | None:
    """In words, such as "3 hits and 1 audit entry". What is due to go anyway is left out."""
    if not (shorter := shortened(before, after)):
        return None
    now = time.time()
    with reading(db):
        passes, entries, *counted = (
            retention.due(db, stamp, after, now) - retention.due(db, stamp, before, now)
            for stamp in (ages.PASSES, ages.AUDIT, ages.ACTIVITY, ages.PAST_HITS)
        )
        if "quota_mb" in shorter:
            passes |= quota.beyond(db, after.quota_mb * 1e6, retention.due(db, ages.PASSES, after, now))
        hits = passes & {id for (id,) in db.execute("SELECT id FROM hits")}
    counts = [(len(hits), "hit", "hits"), (len(passes - hits), "pass", "passes")]
    counts.append((len(entries), "audit entry", "audit entries"))
    counts.append((sum(map(len, counted)), "count for reports", "counts for reports"))
    words = [f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]])) or None
