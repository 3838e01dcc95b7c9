import time

import pytest

from device.base.settings import Settings
from device.store import audit, quota, retention, settings_trail, shortening
from device.store.database import writing
from tests.support.records import DAY, add_pass, pass_ids


@pytest.fixture
def records(db, ada):
    for name, days in {"due": 31, "old": 20, "older": 25, "new": 1}.items():
        add_pass(db, name, ada, age=days * DAY, hit=True, size=100_000)
    add_pass(db, "held", ada, age=26 * DAY, hit=True, held=True, size=100_000)
    add_pass(db, "repeat", ada, age=20 * DAY, size=100_000)
    add_pass(db, "stranger", age=300, size=100_000)
    with writing(db):
        db.execute("UPDATE audit SET time = time - ?", [40 * DAY])


@pytest.mark.parametrize(
    ("changes", "told", "gone"),
    [
        ({"keep_hits_days": 28, "keep_audit_days": 400, "quota_mb": 1.05}, None, set()),
        ({"keep_hits_days": 7}, "2 hits and 1 pass", {"old", "older", "repeat"}),
        ({"keep_unmatched_minutes": 0}, "1 pass", {"stranger"}),
        ({"quota_mb": 0.7}, "1 hit and 2 passes", {"stranger", "repeat", "older"}),
        (
            {"keep_hits_days": 22, "quota_mb": 0.75, "keep_audit_days": 30},
            "1 hit, 1 pass and 1 audit entry",
            {"older", "stranger"},
        ),
    ],
)
def test_what_is_foretold_is_what_goes(db, records, changes, told, gone):
    before, after = pass_ids(db), Settings(**changes)
    assert shortening.loss(db, Settings(), after) == told
    retention.sweep(db, after, time.time())
    quota.enforce(db, after.quota_mb * 1e6, 10**12)
    assert before - pass_ids(db) == gone | {"due"}


def test_the_entry_about_a_shorter_audit_trail_outlives_it_by_a_year(db, ada):
    short = Settings(keep_audit_days=0.5)
    with writing(db):
        settings_trail.record(db, "test", short, ["keep_audit_days"], Settings())
    retention.sweep(db, short, time.time() + 364 * DAY)
    assert [entry.subject for entry in audit.latest(db, 9)] == ["keep_audit_days from 365 to 0.5"]
    retention.sweep(db, short, time.time() + 366 * DAY)
    assert audit.latest(db, 9) == []
