"""The counts that reports rest on, and the indexes that keep hits which were only logged out of the way.

`listed_on` is the id of a hit's list, which outlasts a change of name. `review_seconds` runs to its first verdict.
"""

import time

from sqlite_utils import Database

SCHEMA = """
CREATE INDEX hits_by_alerts ON hits (alerts, time, id, verdict, camera_id, list, held, person_id);
CREATE INDEX hits_to_review ON hits (time) WHERE alerts AND verdict IS NULL;
ALTER TABLE hits ADD COLUMN listed_on TEXT;
ALTER TABLE hits ADD COLUMN review_seconds REAL;
UPDATE hits SET listed_on = (SELECT id FROM lists WHERE name = hits.list);
CREATE TABLE past_hits (  -- what is left of a hit that has gone: nothing of who it was
    number INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,  -- the start of its quarter of an hour
    camera_id TEXT NOT NULL,
    camera TEXT NOT NULL,
    list_id TEXT,
    list TEXT NOT NULL,
    verdict TEXT,
    review_seconds REAL,
    hit_id TEXT  -- only of a follower's hit, which a restore there would send again
);
CREATE INDEX past_hits_by_time ON past_hits (time);
CREATE INDEX past_hits_by_id ON past_hits (hit_id) WHERE hit_id NOT NULL;
CREATE VIEW present_hits AS SELECT  -- a hit from release 0.1.0 has neither of the new columns
    id, time, camera_id, camera, coalesce(listed_on, (SELECT id FROM lists WHERE name = hits.list)) AS list_id, list,
    verdict, CASE WHEN verdict NOT NULL THEN max(0, round(coalesce(
        review_seconds, (SELECT min(time) FROM reviews WHERE hit_id = hits.id) - time
    ))) END AS review_seconds
FROM hits;
ALTER TABLE activity RENAME TO hourly;
CREATE TABLE activity (  -- counts that outlive the passes
    hour INTEGER NOT NULL,  -- since 1970
    camera_id TEXT NOT NULL,
    passes INTEGER NOT NULL,
    minute INTEGER NOT NULL DEFAULT 0,  -- 0, 15, 30 or 45, since a site's day can begin at any of them
    rate REAL,  -- false_alerts_per_1000 at the time, which release 0.1.0 did not record
    camera TEXT,
    UNIQUE (hour, camera_id, minute, rate)
);
INSERT INTO activity (hour, camera_id, passes, camera)
    SELECT hour, camera_id, passes, (SELECT name FROM cameras WHERE id = camera_id) FROM hourly;
DROP TABLE hourly;
CREATE INDEX activity_by_time ON activity (hour * 3600);
"""


def fill(db: Database) -> None:
    def trigger(name: str, event: str, when: str, statement: str) -> None:
        db.execute(f"CREATE TRIGGER {name} {event} WHEN {when} BEGIN {statement}; END")

    columns = "camera_id, camera, list_id, list, verdict, review_seconds, iif(instr(camera_id, ':'), id, NULL)"
    quarter = "CAST(time / 900 AS INTEGER) * 900"
    count = f"INSERT INTO past_hits SELECT NULL, {quarter}, {columns} FROM present_hits WHERE id = OLD.id"
    stamp = f"SELECT 'past_hits', last_insert_rowid(), {quarter} FROM restamped WHERE kind = 'passes' AND key = OLD.id"
    trigger("count_past_hit", "BEFORE DELETE ON hits", "1", f"{count}; INSERT INTO restamped {stamp}")
    waited = "(SELECT max(time) FROM reviews WHERE hit_id = NEW.id) - time"
    first = "OLD.verdict IS NULL AND NEW.verdict NOT NULL AND OLD.review_seconds IS NULL"
    note = f"UPDATE hits SET review_seconds = {waited} WHERE id = NEW.id"
    trigger("time_review", "AFTER UPDATE OF verdict ON hits", first, note)

    unstamp = "DELETE FROM restamped WHERE kind = '{}' AND key = {}"
    last = "NOT EXISTS (SELECT 1 FROM activity WHERE hour = OLD.hour AND camera_id = OLD.camera_id)"
    trigger(
        "unstamp_activity", "AFTER DELETE ON activity", last, unstamp.format("activity", "OLD.hour || OLD.camera_id")
    )
    trigger("unstamp_past_hits", "AFTER DELETE ON past_hits", "1", unstamp.format("past_hits", "OLD.number"))

    # Until now a hit left no count. The oldest that retention has yet to take shows how far back they are all here.
    if db.execute("SELECT 1 FROM activity UNION ALL SELECT 1 FROM hits").fetchone():
        (oldest,) = db.execute("SELECT min(time) FROM hits WHERE NOT held").fetchone()
        db.execute("INSERT INTO meta VALUES ('hits_counted_since', ?)", [(oldest or time.time()) // 3600 * 3600])
