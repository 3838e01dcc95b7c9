"""People, their photos and their features."""

import secrets

from sqlite_utils import Database

SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE lists (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    alerts INTEGER NOT NULL
);
INSERT INTO lists VALUES ('watchlist', 'watchlist', 1);
CREATE TABLE people (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    list_id TEXT NOT NULL REFERENCES lists,
    external_id TEXT UNIQUE,
    reason TEXT NOT NULL DEFAULT '',
    notes TEXT NOT NULL DEFAULT '',
    expires TEXT,  -- the last day on which they match, as YYYY-MM-DD in site time
    created REAL NOT NULL,
    revision INTEGER NOT NULL
);
CREATE INDEX people_by_name ON people (name COLLATE NOCASE);
CREATE INDEX people_by_list ON people (list_id);
CREATE INDEX people_by_revision ON people (revision);
CREATE INDEX people_by_expiry ON people (expires) WHERE expires IS NOT NULL;
CREATE TABLE photos (
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    digest TEXT NOT NULL,  -- SHA-256 of the file that the face was cut from
    added REAL NOT NULL,
    landmarks TEXT NOT NULL,
    confidence REAL NOT NULL,
    picture BLOB NOT NULL
);
CREATE INDEX photos_by_person ON photos (person_id, added);
CREATE INDEX photos_by_digest ON photos (digest);
CREATE TABLE exclusions (  -- look-alikes who are not this person
    id TEXT PRIMARY KEY,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    expires REAL NOT NULL,
    landmarks TEXT NOT NULL,
    confidence REAL NOT NULL,
    picture BLOB NOT NULL
);
CREATE INDEX exclusions_by_person ON exclusions (person_id);
CREATE TABLE features (  -- derived from photos and exclusions, and made again when missing
    person_id TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE,
    fingerprint TEXT NOT NULL,
    vectors BLOB NOT NULL,  -- little-endian float32 rows: the person, then each exclusion
    count INTEGER NOT NULL
);
CREATE TABLE erased (id TEXT PRIMARY KEY, revision INTEGER NOT NULL);
CREATE INDEX erased_by_revision ON erased (revision);
"""


def fill(db: Database) -> None:
    first = {"revision": 0, "device_id": f"box-{secrets.token_hex(4)}", "secret_key": secrets.token_hex(32)}
    db.conn.executemany("INSERT INTO meta VALUES (?, ?)", first.items())
