"""Cameras, passes, hits and the outbox."""

SCHEMA = """
CREATE TABLE cameras (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    address TEXT NOT NULL,
    zone TEXT  -- JSON corners [[x, y], ...] from 0 to 1, or NULL for the whole picture
);
CREATE TABLE passes (
    id TEXT PRIMARY KEY,
    camera_id TEXT NOT NULL,
    camera TEXT NOT NULL,
    started REAL NOT NULL,
    ended REAL NOT NULL,
    person_id TEXT REFERENCES people ON DELETE CASCADE,
    nearest_id TEXT REFERENCES people ON DELETE CASCADE,
    score REAL,
    threshold REAL,
    embeddings INTEGER NOT NULL,
    width REAL NOT NULL,  -- of the face at its largest, in pixels
    yaw REAL  -- degrees from frontal, at its most frontal
);
CREATE INDEX passes_by_time ON passes (ended);
CREATE INDEX passes_by_person ON passes (person_id, ended);
CREATE INDEX passes_by_nearest ON passes (nearest_id);
CREATE TABLE pass_faces (
    pass_id TEXT NOT NULL REFERENCES passes ON DELETE CASCADE,
    yaw_bin INTEGER NOT NULL,
    quality_bin INTEGER NOT NULL,
    kind TEXT NOT NULL,
    landmarks TEXT NOT NULL,
    confidence REAL NOT NULL,
    picture BLOB NOT NULL,
    PRIMARY KEY (pass_id, yaw_bin, quality_bin, kind)
);
CREATE TABLE hits (
    id TEXT PRIMARY KEY REFERENCES passes ON DELETE CASCADE,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    camera_id TEXT NOT NULL,
    camera TEXT NOT NULL,
    list TEXT NOT NULL,
    alerts INTEGER NOT NULL,
    time REAL NOT NULL,
    last_seen REAL NOT NULL,  -- in the visit that this hit began
    score REAL NOT NULL,
    threshold REAL NOT NULL,
    near_tie INTEGER NOT NULL,
    runner_up_id TEXT REFERENCES people ON DELETE SET NULL,
    runner_up_score REAL,
    verdict TEXT,  -- confirmed or rejected
    held INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX hits_by_time ON hits (time);
CREATE INDEX hits_by_last_seen ON hits (last_seen);
CREATE INDEX hits_by_person ON hits (person_id, time);
CREATE INDEX hits_by_runner_up ON hits (runner_up_id) WHERE runner_up_id IS NOT NULL;
CREATE TABLE hit_pictures (
    hit_id TEXT PRIMARY KEY REFERENCES hits ON DELETE CASCADE,
    face BLOB NOT NULL,
    scene BLOB NOT NULL
);
CREATE TABLE outbox (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    topic TEXT NOT NULL,  -- the last level only, such as hit
    time REAL NOT NULL,
    hit_id TEXT REFERENCES hits ON DELETE CASCADE,
    event TEXT NOT NULL
);
CREATE INDEX outbox_by_hit ON outbox (hit_id);
CREATE INDEX outbox_by_time ON outbox (time);
CREATE TABLE activity (  -- counts that outlive the passes
    hour INTEGER NOT NULL,  -- since 1970
    camera_id TEXT NOT NULL,
    passes INTEGER NOT NULL,
    PRIMARY KEY (hour, camera_id)
);
"""
