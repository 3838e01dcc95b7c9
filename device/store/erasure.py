"""Erasing a person, so that no byte of theirs is left and nothing brings them back."""

import json
import os
import re
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from itertools import accumulate
from pathlib import Path

from sqlite_utils import Database

from device.base.ballast import drop_ballast_if_full
from device.base.folder import DataFolder
from device.base.private_files import append_private, write_private
from device.store import audit, reasons, revisions, traces
from device.store.database import Store, briefly_waiting, has, meta, new_id, path_of, scrub, set_meta, sizes, writing
from device.store.following import check_editable
from device.store.pictures import picture_digest

WAIT_SECONDS = 5.0
"""For readers to finish."""
NOT_SCRUBBED = (
    "They are erased, but their bytes are still in the database's files or its backups: another program is reading "
    "them, or the disk refuses. Once that is over, the daemon's next sweep, or the next command, removes them."
)

VACUUM_BYTES = 32 * 2**20
"""Rewriting more pictures than this would keep hits waiting."""

_UNSCRUBBED = "unscrubbed"
_HITS_UNSCRUBBED = "unscrubbed hits"
_WATCHLIST, _NOTES = ("people", "features", "offers", "imports", "import_lines", "stated"), ("reviews", "outbox")
"""Where names, notes and features are."""
_HITS = ("passes", "pass_faces", "hits", "hit_pictures")
_IN_MEMORY = "PRAGMA temp_store = MEMORY"  # no copy outside the data folder


def erase(db: Database, folder: DataFolder, person_id: str, actor: str, *, from_leader: bool = False) -> bool:
    """Remove everything held on a person but their id. Tell the user NOT_SCRUBBED if it returns False, and `unreached`.

    A fleet follower passes `from_leader`. Inside a transaction it returns False: call `finish` after the commit.
    """
    drop_ballast_if_full(folder.path)
    with writing(db):
        if not from_leader:
            check_editable(db)
        _delete(db, person_id, actor)
        try:
            append_private(folder.erased, f"{person_id}\n")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(folder.erased)) from error
    return finish(db, WAIT_SECONDS)


def note_deletion(db: Database) -> None:
    """Call it in a transaction that deletes a face, so that `finish` knows of it, also after a crash."""
    set_meta(db, _UNSCRUBBED, new_id())


def note_hit_deletion(db: Database) -> None:
    """In its place if only hits go. `finish` then leaves the watchlist alone, however long that is."""
    set_meta(db, _HITS_UNSCRUBBED, new_id())


def finish(db: Database, seconds: float = 0) -> bool:
    """Take deleted faces out of the database's files and the box's backups. False while something prevents that."""
    if not isinstance(db, Store):
        raise TypeError("This connection does not reach the backups. Take one from open_database or connect.")
    noted = {key: value for key in (_UNSCRUBBED, _HITS_UNSCRUBBED) if (value := meta(db, key)) is not None}
    if not noted:
        return True
    deadline = time.monotonic() + seconds
    while db.conn.in_transaction or not _wipe(db, only_hits=_UNSCRUBBED not in noted):
        if db.conn.in_transaction or time.monotonic() >= deadline:
            return False
        time.sleep(0.1)
    with suppress(sqlite3.OperationalError), writing(db):  # at worst it is done again
        db.conn.executemany("DELETE FROM meta WHERE key = ? AND value = ?", noted.items())
    return True


def note_unreached(folder: DataFolder, paths: Iterable[Path]) -> None:
    names = os.fsencode("\0".join(sorted({*_unreached(folder), *(path.name for path in paths)})))
    if names != (folder.unreached.read_bytes() if folder.unreached.exists() else b""):
        write_private(folder.unreached, names)


def unreached(folder: DataFolder) -> str | None:
    """What to tell the user of files that may still hold what was erased, for as long as they are there."""
    if not (names := _unreached(folder)):
        return None
    shown = os.fsencode(f"{', '.join(names)} in {folder.backups}").decode(errors="replace")
    return (
        f"Erasure did not reach {shown}. A file that Doorsight cannot read or change is yours to delete or move away."
    )


def _unreached(folder: DataFolder) -> list[str]:
    with suppress(OSError):
        names = os.fsdecode(folder.unreached.read_bytes()).split("\0")
        return [name for name in names if name and os.path.lexists(folder.backups / name)]
    return []


def ever_erased(db: Database) -> set[str]:
    """Those whom this database knows to be erased, and those on the list beside it."""
    return erased_in(db) | erased_ids(DataFolder(path_of(db).parent))


def erased_in(db: Database) -> set[str]:
    return {person_id for (person_id,) in db.execute("SELECT id FROM erased")}


def count_erased(db: Database) -> int:
    """When it rises, faces that are in memory under no name must go, since any could be the erased person's."""
    return db.table("erased").count


def erased_ids(folder: DataFolder) -> set[str]:
    return ids_in(folder.erased.read_bytes()) if folder.erased.exists() else set()


def ids_in(listed: bytes) -> set[str]:
    """Half an id counts for nothing. Release 0.1.0 put the next one on the same line."""
    return {found.decode() for found in re.findall(rb"[0-9a-f]{32}(?![0-9a-f])", listed)}


def reapply(db: Database, folder: DataFolder) -> int:
    """Erase again anyone whom an older copy of the database has brought back. Returns how many."""
    if not (ids := erased_ids(folder)):
        return 0
    query = "SELECT value FROM json_each(?) WHERE value IN (SELECT id FROM people) OR value IN (SELECT id FROM users)"
    if back := db.execute(query, [json.dumps(list(ids))]).fetchall():
        with writing(db):
            for (person_id,) in back:
                _delete(db, person_id, "erasure list")
        finish(db)
    return len(back)


def _delete(db: Database, person_id: str, actor: str) -> None:
    traces.erase(db, person_id)
    reasons.forget_name(db, person_id)
    db.execute("UPDATE hits SET runner_up_score = NULL WHERE runner_up_id = ?", [person_id])
    pictures = db.execute("SELECT picture FROM photos WHERE person_id = ?", [person_id])
    digests = [(picture_digest(picture), person_id) for (picture,) in pictures]  # for an import under another name
    db.conn.executemany("INSERT OR IGNORE INTO former_photos VALUES (?, ?)", digests)
    db.execute("DELETE FROM people WHERE id = ?", [person_id])
    audit.record(db, actor, "remove user" if has(db, "users", person_id) else "erase person", person_id)
    db.execute("INSERT OR REPLACE INTO erased VALUES (?, ?)", [person_id, revisions.advance(db)])
    note_deletion(db)


def _wipe(db: Store, only_hits: bool) -> bool:
    try:
        with briefly_waiting(db):
            if not scrub(db) or not db.forget_in_backups(db):
                return False
            if only_hits:
                _rewrite(db, (*_NOTES, *(_HITS if _has_few_pictures(db) else ())))
            else:
                rebuild(db)
            return scrub(db)
    except sqlite3.DatabaseError:  # busy, damaged, or the disk is full
        return False


def rebuild(db: Database) -> None:
    """secure_delete zeroes a row, but not the stale copy that SQLite may have left when it last moved that row."""
    if sum(sizes(db)) <= VACUUM_BYTES:
        db.execute(_IN_MEMORY)
        db.execute("VACUUM")
    else:
        _rewrite(db, (*_WATCHLIST, *_NOTES))


def _has_few_pictures(db: Database) -> bool:
    """Of passes and hits. It stops counting once it knows."""
    query = """
        SELECT length(picture) FROM pass_faces UNION ALL SELECT length(face) + length(scene) FROM hit_pictures
        UNION ALL SELECT 1000 FROM passes
    """
    with closing(db.execute(query)) as rows:
        return all(total <= VACUUM_BYTES for total in accumulate(size for (size,) in rows))


def _rewrite(db: Database, tables: Sequence[str]) -> None:
    db.execute(_IN_MEMORY)
    db.execute("PRAGMA foreign_keys = OFF")
    try:
        with writing(db):
            for table in set(tables).intersection(db.table_names()):  # an older backup has no offers
                _rewrite_table(db, table)
    finally:
        db.execute("PRAGMA foreign_keys = ON")


def _rewrite_table(db: Database, table: str) -> None:
    """Emptying a table zeroes all its pages and those of its indexes. Its triggers must not take that for a change."""
    triggers = db.table(table).triggers
    for trigger in triggers:
        db.execute(f"DROP TRIGGER {trigger.name}")
    db.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {table} ORDER BY rowid")
    db.execute(f"DELETE FROM {table}")
    db.execute(f"INSERT INTO {table} SELECT * FROM kept")
    db.execute("DROP TABLE kept")
    for trigger in triggers:
        db.execute(trigger.sql)
