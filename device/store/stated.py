"""What imports last said of each person, as digests. It tells a change in a table from an edit made since."""

import hashlib
from collections.abc import Mapping

from sqlite_utils import Database


def repeated(db: Database, person_id: str, details: Mapping[str, object]) -> dict[str, bool]:
    """For those of these details that an import has given before: whether it last gave just the same."""
    held = dict(db.execute("SELECT detail, digest FROM stated WHERE person_id = ?", [person_id]).fetchall())
    return {key: held[key] == _digest(person_id, value) for key, value in details.items() if key in held}


def note(db: Database, person_id: str, details: Mapping[str, object]) -> None:
    same = repeated(db, person_id, details)
    rows = [(person_id, key, _digest(person_id, value)) for key, value in details.items() if not same.get(key)]
    db.conn.executemany("INSERT OR REPLACE INTO stated VALUES (?, ?, ?)", rows)


def _digest(person_id: str, value: object) -> bytes:
    return hashlib.sha256(f"{person_id}{value}".encode()).digest()[:8]
