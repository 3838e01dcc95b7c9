"""The box's own backups, in its data folder. What is erased from the database is erased from them too.

Nothing here is deleted for its name alone, or because it cannot be read.
"""

import json
import logging
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from sqlite_utils import Database

from device.backup import checksum
from device.backup.backup_file import FILES, UNREADABLE, Origin, opened
from device.base.folder import DataFolder
from device.base.wall_clock import EARLIEST
from device.store import erasure, reasons
from device.store.ages import DAY
from device.store.database import is_full, is_locked, new_id, path_of, writing
from device.store.retention import ORDINARY_ENTRY
from models.errors import in_words
from models.files import DRAFT

log = logging.getLogger(__name__)

SUFFIX = ".backup"
KEPT = 7
DAMAGED = "damaged-"

_NUMBERED = re.compile(rf"\d{{6}}-\d{{4}}-\d\d-\d\d-\d{{4}}\{SUFFIX}")
_LISTED = "(SELECT value FROM json_each(?))"


@contextmanager
def locked(folder: DataFolder, seconds: float = -1) -> Iterator[None]:
    """Held while a backup is made, changed or put back. Raises an OSError when the time is up."""
    folder.backups.mkdir(mode=0o700, exist_ok=True)
    with FileLock(folder.backups / ".lock", seconds, mode=0o600):
        for unfinished in folder.backups.glob(f"{DRAFT}*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        yield


def remove_unfinished(folder: DataFolder) -> None:
    """What a killed restore has unpacked may include someone who is erased."""
    if any(folder.backups.glob(f"{DRAFT}*")):
        with suppress(OSError), locked(folder, 0):
            pass


def everything(folder: DataFolder) -> list[Path]:
    return sorted(folder.backups.glob(f"*{SUFFIX}"))


def next_path(place: Path) -> Path:
    """Names start with a number, since the clock may be wrong."""
    last = max((int(path.name[:6]) for path in numbered(place)), default=0)
    return place / f"{last + 1:06}-{time.strftime('%Y-%m-%d-%H%M')}{SUFFIX}"


def rotate(folder: DataFolder, db: Database) -> None:
    for path in rotating(folder, db)[:-KEPT]:
        path.unlink()


def rotating(folder: DataFolder, db: Database) -> list[Path]:
    """The oldest first. One that someone has renamed or encrypted, or brought from another box, is not among them."""
    box, found = Origin.of(db).box, []
    for path in numbered(folder.backups):
        with suppress(*UNREADABLE), opened(path) as backup:
            if FILES in backup.table_names() and Origin.of(backup).box == box:
                found.append(path)
    return found


def numbered(place: Path) -> list[Path]:
    """The oldest first."""
    return sorted(path for path in place.glob(f"*{SUFFIX}") if _NUMBERED.fullmatch(path.name))


def set_aside(folder: DataFolder) -> Path:
    """Move a damaged database out of the way, with its write-ahead log."""
    place = folder.backups / f"{DAMAGED}{new_id()[:8]}"
    place.mkdir(mode=0o700)
    for path in reversed(_database_files(folder.path, folder)):
        if path.exists():
            path.rename(place / path.name)
    return place


def forget(db: Database) -> bool:
    """Delete from each backup what has been deleted from the database. False if that has to be tried again.

    A file that cannot be read or changed stays, and `erasure.unreached` names it.
    """
    folder = DataFolder(path_of(db).parent)
    if not (noted := db.execute("SELECT kind, id FROM deleted").fetchall()):
        return True
    gone = {table: _gone(db, table) for table in ("people", "photos", "exclusions", "passes")}
    if os.path.lexists(folder.backups) and any(gone.values()):
        try:
            with locked(folder, 0):
                if gone["people"] and set(gone["people"]) - _removed_users(db):
                    _discard_damaged(folder)
                stated = reasons.stated(db) if gone["people"] else []
                erasure.note_unreached(folder, _change_each(folder, lambda backup: _delete(backup, gone, stated)))
        except OSError:  # a backup is being made, or their disk is away
            return False
    with writing(db):
        db.conn.executemany("DELETE FROM deleted WHERE kind = ? AND id = ?", noted)
    return True


def expire(db: Database, hits_before: float, audit_before: float) -> None:
    """Retention for what only backups hold, as after a restore. Raises an OSError while a backup is being made."""
    folder = DataFolder(path_of(db).parent)
    if not folder.backups.exists():
        return
    # The database is read first, so that its failure is not put down to a backup, and by no index, which may lack rows.
    near = db.execute("SELECT id FROM passes NOT INDEXED WHERE ended < ?", [hits_before + DAY])
    staying = json.dumps([id for (id,) in near])
    (oldest,) = db.execute(f"SELECT min(time) FROM audit NOT INDEXED WHERE {ORDINARY_ENTRY}").fetchone()

    def delete(backup: Database) -> None:
        old = "ended < ? AND id NOT IN (SELECT id FROM hits WHERE held)"
        with checksum.changing(backup):
            backup.execute(f"DELETE FROM passes WHERE {old} AND id NOT IN {_LISTED}", [hits_before, staying])
            backup.execute("DELETE FROM audit WHERE time < ?", [min(audit_before, oldest or audit_before)])

    with locked(folder, 0):
        _discard_damaged(folder, hits_before)
        _change_each(folder, delete)


def _gone(db: Database, table: str) -> list[str]:
    """Sync deletes some rows only to write them again."""
    query = f"SELECT id FROM deleted WHERE kind = ? AND id NOT IN (SELECT id FROM {table})"
    return [id for (id,) in db.execute(query, [table])]


def _removed_users(db: Database) -> set[str]:
    """Their tombstones lie among people's."""
    return {id for (id,) in db.execute("SELECT subject FROM audit WHERE action = 'remove user'")}


def _delete(backup: Database, gone: dict[str, list[str]], stated: list[reasons.Stated]) -> None:
    ids = {table: [json.dumps(listed)] for table, listed in gone.items()}
    with checksum.changing(backup):
        backup.execute(f"UPDATE hits SET runner_up_score = NULL WHERE runner_up_id IN {_LISTED}", ids["people"])
        for table in ("photos", "exclusions"):
            owners = f"SELECT person_id FROM {table} WHERE id IN {_LISTED}"
            backup.execute(f"DELETE FROM features WHERE person_id IN ({owners})", ids[table])
        counts = {
            table: backup.execute(f"DELETE FROM {table} WHERE id IN {_LISTED}", ids[table]).rowcount for table in gone
        }
        backup.conn.executemany("INSERT OR IGNORE INTO erased VALUES (?, 0)", [(id,) for id in gone["people"]])
        reworded = reasons.reword(backup, stated)
    if reworded or counts["people"] or counts["photos"] or counts["exclusions"]:
        erasure.rebuild(backup)


def _change_each(folder: DataFolder, change: Callable[[Database], None]) -> list[Path]:
    """Returns those that it could not change, with any copy under a longer name, such as one that ends in .gpg."""
    unreached = [path for path in folder.backups.glob(f"*{SUFFIX}.*") if path.suffix != SUFFIX]
    for path in everything(folder):
        try:
            with opened(path) as backup:
                change(backup)
        except UNREADABLE as error:
            if isinstance(error, sqlite3.Error) and (is_locked(error) or is_full(error)):
                raise
            why = in_words(getattr(error, "why", error))
            log.warning("Nothing can be erased from %s, which is left as it is: %s", path, why)
            unreached.append(path)
    return unreached


def _database_files(place: Path, folder: DataFolder) -> list[Path]:
    return [place / f"{folder.database.name}{ending}" for ending in ("", "-wal", "-shm", "-journal")]


def _discard_damaged(folder: DataFolder, before: float = float("inf")) -> None:
    """Those that a restore has set aside."""
    for place in filter(Path.is_dir, folder.backups.glob(f"{DAMAGED}{'[0-9a-f]' * 8}")):
        if place.stat().st_mtime < EARLIEST:  # the clock was wrong then, so it ages from now
            place.touch()
        if place.stat().st_mtime < before:
            log.warning("Deleted the damaged database in %s, since nothing can be erased from it", place)
            for path in _database_files(place, folder):
                path.unlink(missing_ok=True)
            with suppress(OSError):  # someone has put more there
                place.rmdir()
