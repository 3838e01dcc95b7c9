"""Make a backup."""

import os
import shutil
import sqlite3
from collections.abc import Mapping
from pathlib import Path

from sqlite_utils import Database

from device.backup import attempts, checksum, own_backups, own_files
from device.backup.backup_file import FILES
from device.base.folder import DataFolder
from device.store.database import Damaged, check_pages, connect_to, is_full, path_of, reading, sizes
from device.store.quota import RESERVE_BYTES
from models.errors import UserError
from models.files import drafting, remove_dead_drafts

_MATCHED = "SELECT id FROM live.passes NOT INDEXED WHERE person_id IS NOT NULL"
_ONLY = {
    "passes": "person_id IS NOT NULL",
    "pass_faces": f"pass_id IN ({_MATCHED})",
    "pass_features": "0",
    "offers": "0",
    "imports": "0",
    "import_lines": "0",
    "meta": "key NOT IN ('fleet_users', 'fleet_newer_users')",
}
"""A passing stranger is kept for minutes, which a backup would turn into months. The fleet sends its offers and its
signed users again, and a removal would not reach those here. Nor would retention reach the reports of imports."""


def back_up(db: Database, folder: DataFolder, target: Path | None = None, settings: Path | None = None) -> Path:
    """The daemon may be running. With no target it joins the box's own backups, of which the oldest then go.

    `settings` is the settings file, if it is not the data folder's.
    """
    if target and not target.is_dir() and os.path.lexists(target):
        raise UserError(f"{target} exists, and is left as it is. Choose another name, or give its folder.")
    if target and target.resolve() == folder.backups.resolve():
        target = None
    place = folder.backups if not target else target if target.is_dir() else target.absolute().parent
    with attempts.attempt(folder, place), own_backups.locked(folder):
        if not place.is_dir():
            raise UserError(f"There is no folder {place}. Make it, or mount its disk, first.")
        path = target if target and target != place else own_backups.next_path(place)
        contents = own_files.files(folder, settings)
        try:
            check_pages(db)
        except Damaged as damage:  # so it must not take the place of a sound backup
            raise (_rescue(db, folder, path, contents, damage) if target else damage) from None
        _make_room(folder, place, sizes(db)[0], [] if target else own_backups.rotating(folder, db)[:-1])
        write(db, path, contents)
        own_backups.rotate(folder, db)
    return path


def _rescue(db: Database, folder: DataFolder, path: Path, contents: Mapping[str, bytes], damage: Damaged) -> UserError:
    """A backup has indexes of its own, so damage to one of the database's costs no record."""
    try:
        _make_room(folder, path.absolute().parent, sizes(db)[0], [])
        write(db, path, contents)
    except sqlite3.DatabaseError:
        return damage
    with connect_to(path) as copy:
        orphan = copy.execute("PRAGMA foreign_key_check").fetchall()
    if orphan:  # a torn page can lose or garble rows with no error
        path.unlink()
        return damage
    return UserError(
        f"{folder.database} is damaged, but each of its tables could be read to the end. "
        f"They are in {path}: put that back with `doorsight restore`."
    )


def _make_room(folder: DataFolder, place: Path, size: int, spare: list[Path]) -> None:
    """A backup must not fill the disk that hits are written to. The `spare` ones give way, the first one first."""
    remove_dead_drafts(place)
    needed = size + (RESERVE_BYTES if place.stat().st_dev == folder.path.stat().st_dev else 0)
    if (free := shutil.disk_usage(place).free) + sum(path.stat().st_size for path in spare) < needed:
        raise UserError(f"A backup needs {needed / 1e6:,.0f} MB in {place}, and {free / 1e6:,.0f} are free. Make room.")
    while spare and shutil.disk_usage(place).free < needed:
        spare.pop(0).unlink()


def write(db: Database, target: Path, contents: Mapping[str, bytes]) -> Path:
    """It takes a database of any version. The file appears whole or not at all, and replaces nothing."""
    try:
        with drafting(target, replace=False) as draft, connect_to(draft) as copy:
            copy.execute("PRAGMA foreign_keys = OFF")
            copy.execute("ATTACH ? AS live", [str(path_of(db))])
            with reading(copy):
                _copy_tables(copy)
                copy.execute(f"CREATE TABLE main.{FILES} (name TEXT PRIMARY KEY, content BLOB NOT NULL)")
                copy.conn.executemany(f"INSERT INTO main.{FILES} VALUES (?, ?)", contents.items())
                checksum.seal(copy)
    except sqlite3.OperationalError as error:
        fix = "Make room" if is_full(error) else "Check its disk"
        raise UserError(f"Cannot write {target}: {error}. {fix}, and try again.") from error
    return target


def _copy_tables(copy: Database) -> None:
    schema = copy.execute("SELECT type, name, sql FROM live.sqlite_master WHERE sql NOT NULL ORDER BY rowid").fetchall()
    for kind, name, sql in schema:
        if kind == "table" and not name.startswith("sqlite_"):
            copy.execute(sql)
            rows = f'SELECT * FROM live."{name}" NOT INDEXED WHERE {_ONLY.get(name, 1)}'
            copy.execute(f'INSERT INTO main."{name}" {rows}')
    copy.execute("DELETE FROM main.sqlite_sequence")
    copy.execute("INSERT INTO main.sqlite_sequence SELECT * FROM live.sqlite_sequence")
    for kind, _, sql in schema:  # after the rows, which would set off the triggers
        if kind != "table":
            copy.execute(sql)
