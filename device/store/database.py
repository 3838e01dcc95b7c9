"""Connecting to a database, writing to it, and making sure that deleted rows leave no bytes."""

import re
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from device.base.folder import DataFolder
from models.errors import UserError, one_line

BUSY_SECONDS = 10
PAGE_BYTES = 1024
"""SQLite can leave stale copies of the first page of a row. At this size that is a JPEG's header, and no face."""

_LOCKED = {5: "database is locked", 6: "database table is locked"}
"""SQLITE_BUSY and SQLITE_LOCKED."""
MALFORMED = "database disk image is malformed"
"""SQLite's text for SQLITE_CORRUPT."""
_GARBLED = ("Could not decode to UTF-8", "unsupported file format")
"""Damage that the sqlite3 module reports as an OperationalError, with no code of its own."""


class Damaged(UserError):
    def __init__(self, path: Path, why: object) -> None:
        super().__init__(
            f"{path} is damaged ({why}), and has been left as it is. Put a backup back with `doorsight restore`."
        )
        self.why = why


ForgetInBackups = Callable[[Database], bool]
"""Deletes from the box's backups what has been deleted from its database. False if that has to be tried again."""


class Store(Database):
    """A connection to the box's own database. Only this kind can finish an erasure, since it reaches the backups."""

    def __init__(self, db: Database, forget_in_backups: ForgetInBackups) -> None:
        super().__init__(db.conn, execute_plugins=False)
        self.forget_in_backups = forget_in_backups


def connect(folder: DataFolder, forget_in_backups: ForgetInBackups) -> Store:
    """A connection for the calling thread, to a database that open_database has already seen."""
    return Store(connect_to(folder.database), forget_in_backups)


def connect_to(path: Path) -> Database:
    """The file must exist."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", timeout=BUSY_SECONDS, uri=True)
    try:
        for pragma in (f"page_size = {PAGE_BYTES}", "foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
            connection.execute(f"PRAGMA {pragma}")
        return Database(connection, execute_plugins=False)
    except sqlite3.Error:
        connection.close()
        raise


@contextmanager
def connect_checked(path: Path) -> Iterator[Database]:
    """Connect to a database of any version, without changing it. Raises Damaged unless it is one of ours."""
    if not path.stat().st_size:  # SQLite would take it for a new one, and delete its write-ahead log
        raise Damaged(path, "it is empty")
    with ExitStack() as stack:
        with as_damage(path):
            db = stack.enter_context(connect_to(path))
            if "people" not in db.table_names():
                raise Damaged(path, "it holds no watchlist")
        yield db


def check_pages(db: Database) -> None:
    """Read the whole file. Raises Damaged unless it is sound."""
    with as_damage(path := path_of(db)):
        if (finding := db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise Damaged(path, one_line(finding.removeprefix("*** in database main ***")))


@contextmanager
def as_damage(path: Path) -> Iterator[None]:
    """Around queries on this one file. A failure that comes of a lock or the disk passes as it is."""
    try:
        yield
    except UnicodeDecodeError as error:  # SQLite's message quotes the garbled schema
        raise Damaged(path, "its schema is garbled") from error
    except sqlite3.DatabaseError as error:
        if is_damage(error):
            raise Damaged(path, one_line(error)) from error
        raise


def damage_behind(error: Exception, path: Path) -> Damaged | None:
    """What a bad page yields can fail in any way. So it may read the whole file, to tell that from a fault of ours."""
    if is_damage(error):
        return Damaged(path, one_line(error))
    if not isinstance(error, sqlite3.OperationalError):
        try:
            with suppress(OSError, sqlite3.Error), connect_checked(path) as db:
                check_pages(db)
        except Damaged as damage:
            return damage
    return None


def is_damage(error: BaseException) -> bool:
    """Whether SQLite has found the file itself to be wrong."""
    garbled = isinstance(error, sqlite3.OperationalError) and str(error).startswith(_GARBLED)
    return garbled or type(error) is sqlite3.DatabaseError


def sizes(db: Database) -> tuple[int, int]:
    """The file's bytes that are in use, and those that it will use again before it grows."""
    pages, spare, size = (
        db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - spare) * size, spare * size


def path_of(db: Database) -> Path:
    return Path(db.execute("PRAGMA database_list").fetchone()[2])


@contextmanager
def writing(db: Database) -> Iterator[None]:
    """A transaction that takes the write lock first, so that it waits its turn and cannot lose a race half-way."""
    if db.conn.in_transaction:
        with db.atomic():
            yield
        return
    db.conn.execute("BEGIN IMMEDIATE")
    with db.conn:
        yield


@contextmanager
def lazily(db: Database) -> Iterator[None]:
    """Commits in the block reach the disk with the next checkpoint or durable commit, which spares flash storage.

    They survive a crash of the process. A power cut can undo them, but leaves the database sound.
    """
    db.execute("PRAGMA synchronous = NORMAL")
    try:
        yield
    finally:
        db.execute("PRAGMA synchronous = FULL")


@contextmanager
def reading(db: Database) -> Iterator[None]:
    """Several queries over one state of the database."""
    with db.atomic():
        yield


def scrub(db: Database) -> bool:
    """Empty the write-ahead log, which still holds deleted rows. False if a reader kept that from finishing."""
    with briefly_waiting(db):
        busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


@contextmanager
def briefly_waiting(db: Database) -> Iterator[None]:
    """A checkpoint keeps writers out while it waits, and one of them may have a hit to raise."""
    (before,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute(f"PRAGMA busy_timeout = {min(before, 100)}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {before}")


def is_locked(error: sqlite3.Error) -> bool:
    """Whether it failed only because another connection holds a lock."""
    if (code := getattr(error, "sqlite_errorcode", None)) is None:  # Python 3.10 has only SQLite's text for the code
        return str(error) in _LOCKED.values()
    return code & 0xFF in _LOCKED


def is_full(error: sqlite3.Error) -> bool:
    return str(error) == "database or disk is full"


def new_id() -> str:
    return uuid.uuid4().hex


def is_id(text: str) -> bool:
    """Whether it has the form of one, and so is nobody's name."""
    return bool(re.fullmatch("[0-9a-f]{32}", text))


def has(db: Database, table: str, id: str) -> bool:
    return db.execute(f"SELECT 1 FROM {table} WHERE id = ?", [id]).fetchone() is not None


def meta(db: Database, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
    return row[0] if row else None


def set_meta(db: Database, key: str, value: str | bytes | float) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])
