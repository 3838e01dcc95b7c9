"""The present names of the ids in the audit trail. So a record that is renamed has its new one, and the erased none."""

import re
from dataclasses import dataclass

from sqlite_utils import Database

from device.store import text
from device.store.database import has

ID = "[0-9a-f]" * 32
"""As a regular expression, and as a pattern for GLOB."""

_NAMED = " UNION ALL ".join(
    f"SELECT id, '{table}' AS source, name FROM {table}"
    for table in ("users", "cameras", "lists", "tokens", "destinations", "people", "former_names")
)
"""The first to have an id names it: a follower deletes its users only to write them again."""


@dataclass(frozen=True)
class Mention:
    id: str
    table: str = ""
    """Where its record is, or where one like it leaves its tombstone. Empty if that is not known."""
    name: str = ""
    """A hit's is its person's. Whatever is no id, such as a setting or a reason, is its own name."""


def of(db: Database, id: str) -> Mention:
    hits = "SELECT hits.id, 'hits', name FROM hits JOIN people ON people.id = person_id"
    if row := db.execute(f"SELECT * FROM ({_NAMED} UNION ALL {hits}) WHERE id = ?", [id]).fetchone():
        return Mention(*row)
    if not re.fullmatch(ID, id):
        return Mention(id, name=id)
    actions = {action for (action,) in db.execute("SELECT DISTINCT action FROM audit WHERE subject = ?", [id])}
    if "remove user" in actions:
        return Mention(id, "former_names")  # by a release that kept no name
    if any("hit" in action.split() for action in actions):
        return Mention(id, "erased_hits")  # by a user, by retention, or with its person
    return Mention(id, next((table for table in ("passes", "erased") if has(db, table, id)), ""))


def ids_named(db: Database, words: str) -> list[str]:
    """Of all that have each of these words in their names."""
    if not (terms := text.terms(words)):
        return []
    people = db.execute(f"SELECT id FROM people WHERE {' AND '.join('instr(folded, ?)' for _ in terms)}", terms)
    others = db.execute(f"SELECT id, name FROM ({_NAMED}) WHERE source != 'people'")
    return [id for (id,) in people] + [id for id, name in others if all(term in text.folded(name) for term in terms)]


def forget_unneeded(db: Database) -> None:
    """A former name is kept only while an entry mentions its id."""
    needed = "SELECT 1 FROM audit WHERE actor = former_names.id OR subject = former_names.id"
    db.execute(f"DELETE FROM former_names WHERE NOT EXISTS ({needed})")
