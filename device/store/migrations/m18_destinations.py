"""Destinations, and whom each message in the outbox is for."""

SCHEMA = """
CREATE TABLE destinations (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    url TEXT NOT NULL,
    secret TEXT,  -- a webhook's key for signing
    choices TEXT NOT NULL,  -- JSON
    delivered REAL,
    problem TEXT,  -- why the last attempt failed, if it did
    given_up INTEGER NOT NULL DEFAULT 0
);
ALTER TABLE outbox ADD COLUMN recipient TEXT NOT NULL DEFAULT 'broker';
CREATE INDEX outbox_by_recipient ON outbox (recipient);
"""
