"""Reviews, API tokens, ended logins, and the indexes that listings of hits need."""

SCHEMA = """
CREATE TABLE reviews (
    id TEXT PRIMARY KEY,
    hit_id TEXT NOT NULL REFERENCES hits ON DELETE CASCADE,
    user_id TEXT NOT NULL,  -- no reference: a review outlives its user
    user TEXT NOT NULL,
    verdict TEXT NOT NULL,  -- confirmed or rejected
    note TEXT NOT NULL,
    time REAL NOT NULL,
    exclusion_id TEXT  -- the exclusion that this rejection added
);
CREATE INDEX reviews_by_hit ON reviews (hit_id);
ALTER TABLE hits ADD COLUMN acknowledged INTEGER NOT NULL DEFAULT 0;
CREATE INDEX hits_ringing ON hits (time) WHERE alerts AND NOT acknowledged AND verdict IS NULL;
CREATE INDEX hits_held ON hits (time, id) WHERE held;
CREATE INDEX hits_by_verdict ON hits (verdict, time);
CREATE INDEX hits_for_listing ON hits (time, id, verdict, camera_id, list, held, person_id);
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,  -- no reference: a follower's users are replaced by the leader's
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,  -- SHA-256 of the secret
    created REAL NOT NULL
);
CREATE TABLE ended_logins (id TEXT PRIMARY KEY, time REAL NOT NULL);
"""
