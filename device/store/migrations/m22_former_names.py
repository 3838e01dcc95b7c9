"""The names of removed users and things, for the audit trail; and the way from a photo to its pass."""

from sqlite_utils import Database

SCHEMA = """
CREATE TABLE former_names (id TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
INSERT OR REPLACE INTO former_names SELECT user_id, user FROM reviews WHERE user_id NOT IN (SELECT id FROM users);
CREATE INDEX audit_by_actor ON audit (actor);
CREATE INDEX audit_by_subject ON audit (subject);
CREATE INDEX audit_searches ON audit (time) WHERE action GLOB 'search*';
CREATE INDEX pass_faces_by_length ON pass_faces (length(picture)) WHERE kind = 'pooled';
"""


def fill(db: Database) -> None:
    """Triggers, so that a restore or a fleet's leader removes no name either. Never a person's, which is erased."""
    for table in ("users", "cameras", "lists", "tokens", "destinations"):
        keep = "INSERT OR REPLACE INTO former_names VALUES (OLD.id, OLD.name)"
        db.execute(f"CREATE TRIGGER former_{table} AFTER DELETE ON {table} BEGIN {keep}; END")
