"""Opening the database, writing to it, and making sure that deleted rows leave no bytes."""

import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlite_utils import Database

from device.folder import DataFolder
from device.store.migrations import STEPS, migrations
from models.errors import UserError

BUSY_SECONDS = 10


def connect(folder: DataFolder) -> Database:
    """A connection for the calling thread, to a database that open_database has already seen."""
    db = Database(sqlite3.connect(folder.database, timeout=BUSY_SECONDS), execute_plugins=False)
    try:
        for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
            db.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        db.close()
        raise
    return db


@contextmanager
def open_database(folder: DataFolder) -> Iterator[Database]:
    """Connect, first making or upgrading the database if need be, and completing any erasure."""
    from device.store import erasure  # which itself builds on this module

    folder.make()
    if not folder.database.exists():
        folder.database.touch(mode=0o600)
    with connect(folder) as db:
        if any(step.name not in STEPS for step in migrations.applied(db)):
            raise UserError(f"{folder.database} was written by a newer Doorsight. Upgrade to open it.")
        if migrations.pending(db):
            db.enable_wal()
            with writing(db):
                migrations.apply(db)
        erasure.reapply(db, folder)
        erasure.finish(db)
        yield db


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
def reading(db: Database) -> Iterator[None]:
    """Several queries over one state of the database."""
    with db.atomic():
        yield


def scrub(db: Database) -> bool:
    """Empty the write-ahead log, which still holds deleted rows. False if a reader kept that from finishing."""
    busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not busy


def new_id() -> str:
    return uuid.uuid4().hex


def meta(db: Database, key: str) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
    return row[0] if row else None


def set_meta(db: Database, key: str, value: str | bytes | float) -> None:
    db.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])
