"""The reports of imports, and what a repeated import has to know so as to undo nothing."""

import hashlib

from sqlite_utils import Database

SCHEMA = """
CREATE TABLE imports (
    id TEXT PRIMARY KEY,
    started REAL NOT NULL,
    source TEXT NOT NULL,  -- the name of the file or folder
    done INTEGER NOT NULL DEFAULT 0,  -- photos
    total INTEGER NOT NULL,
    counts TEXT NOT NULL DEFAULT '{}',  -- JSON
    finished INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE import_lines (
    import_id TEXT NOT NULL REFERENCES imports ON DELETE CASCADE,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    source TEXT NOT NULL,  -- the file or row
    text TEXT NOT NULL,
    person_id TEXT REFERENCES people ON DELETE CASCADE,
    other_id TEXT REFERENCES people ON DELETE CASCADE,  -- a second person whom the text names
    folded TEXT  -- with no person_id, the name as `people` would hold it
);
CREATE INDEX import_lines_by_import ON import_lines (import_id, kind);
CREATE INDEX import_lines_by_person ON import_lines (person_id);
CREATE INDEX import_lines_by_other ON import_lines (other_id);
CREATE INDEX import_lines_by_name ON import_lines (folded);
CREATE TABLE stated (  -- what an import last said of each of a person's details
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    detail TEXT NOT NULL,
    digest BLOB NOT NULL,
    PRIMARY KEY (person_id, detail)
);
CREATE TABLE former_photos (  -- those that were removed, alone or with their person
    digest TEXT NOT NULL,
    person_id TEXT NOT NULL,
    PRIMARY KEY (digest, person_id)
) WITHOUT ROWID;
"""

_TRIGGERS = {
    "note_former_photo AFTER DELETE ON photos": """
        INSERT OR IGNORE INTO former_photos VALUES (OLD.digest, OLD.person_id)""",
    "photo_is_back AFTER INSERT ON photos": """
        DELETE FROM former_photos WHERE digest = NEW.digest AND person_id = NEW.person_id""",
    "rename_import_lines AFTER UPDATE OF folded ON people WHEN NEW.folded != OLD.folded": """
        UPDATE import_lines SET person_id = OLD.id WHERE folded = OLD.folded AND person_id IS NULL""",
    "erase_import_lines AFTER DELETE ON people": """
        DELETE FROM import_lines WHERE folded = OLD.folded;
        UPDATE imports SET source = ''
        WHERE instr(lower(replace(source, '_', ' ')), lower(replace(OLD.name, '_', ' ')))""",
    "unstamp_imports AFTER DELETE ON imports": "DELETE FROM restamped WHERE kind = 'imports' AND key = OLD.id",
}


def fill(db: Database) -> None:
    """Those who are enrolled count as imported as they stand, so that later edits to them are kept too."""
    for trigger, statements in _TRIGGERS.items():
        db.execute(f"CREATE TRIGGER {trigger} BEGIN {statements}; END")
    query = """
        SELECT people.id, lists.name AS list, external_id, reason, notes, expires
        FROM people JOIN lists ON lists.id = list_id
    """
    for row in db.query(query):
        person_id, row["list"] = row.pop("id"), row["list"].casefold()
        for detail in filter(row.get, row):
            digest = hashlib.sha256(f"{person_id}{row[detail]}".encode()).digest()[:8]
            db.execute("INSERT INTO stated VALUES (?, ?, ?)", [person_id, detail, digest])
