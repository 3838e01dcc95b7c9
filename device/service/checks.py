"""What `doorsight doctor` looks at. A check returns what it found, or raises an error that holds the fix."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sqlite_utils import Database

from device.alerts.access import find_access
from device.alerts.connection import briefly
from device.backup import attempts, own_backups, restoring
from device.backup.backup_file import UNREADABLE, opened
from device.base import wall_clock
from device.base.folder import DataFolder
from device.base.lock import is_running
from device.base.settings import Settings
from device.capture.camera import NoPicture, first_frame
from device.capture.feed import Problem
from device.capture.pins import Pins
from device.capture.source import parse_source
from device.store import destinations, erasure, outbox
from device.store.cameras import CameraRecord
from device.store.database import Damaged, check_pages
from device.store.destinations import Destination
from device.store.quota import RESERVE_BYTES
from models.catalogue import SFACE, YUNET
from models.errors import DownloadFailure, UserError, in_words
from models.fetch import Folders, fetch, find
from models.load import Models, licensed, selected_embedder

JETSON = Path("/etc/nv_tegra_release")
LOW_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "failed"]
    text: str


class Degraded(UserError):
    """The box works, but not as well as it should."""


def attempt(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, "ok", check())
    except UserError as error:
        return Finding(name, "warning" if isinstance(error, Degraded) else "failed", str(error))
    except (OSError, sqlite3.DatabaseError) as error:
        return Finding(name, "failed", f"{in_words(error)}. Check the data folder's disk and permissions, or use sudo.")


def model_files(folders: Folders, settings: Settings) -> str:
    embedder = licensed(selected_embedder(settings.embedder, settings.runtime), settings.accepted_licences)
    fetch(YUNET, folders)
    try:
        fetch(embedder, folders)
    except DownloadFailure as failure:
        if settings.embedder == "auto" and find(SFACE, folders):
            raise Degraded(f"{SFACE.id} stands in for {embedder.id}. {failure}") from None
        raise
    return f"{YUNET.id} and {embedder.id} are here, and unaltered."


def runtime(models: Models) -> str:
    if models.runtime == "cpu" and JETSON.exists():
        raise Degraded(f"This Jetson's GPU is idle: {models.runtime_reason}. Run `doorsight models build` to see why.")
    return f"{models.runtime_reason}."


def database(db: Database) -> str:
    try:
        check_pages(db)
    except Damaged as error:
        raise UserError(f"{error} First try `doorsight backup FILE`, which may still save every record.") from None
    if not erasure.finish(db):
        raise Degraded(
            "Erased faces are still in its files. Close any other program that reads it, and check the disk."
        )
    if not (people := db.table("people").count):
        raise Degraded("It is sound, but the watchlist is empty. Enrol someone with `doorsight people add`.")
    return f"It is sound. People: {people:,}. Hits: {db.table('hits').count:,}."


def backups(folder: DataFolder) -> str:
    """It reads the newest, and goes back only as far as one that could be restored."""
    problems, state = [attempts.problem(folder), erasure.unreached(folder)], "There is none yet."
    for path in reversed(own_backups.numbered(folder.backups)):
        try:
            with opened(path) as backup:
                restoring.check(backup, path)
        except (UserError, *UNREADABLE):
            problems.append(f"{path} is damaged, or cannot be read by this version.")
            state = "No backup in that folder is sound. Make one with `doorsight backup`."
        else:
            state = f"The newest sound one is {path}."
            break
    if any(problems):
        raise Degraded(" ".join(filter(None, [*problems, state])))
    return state


def camera(record: CameraRecord, pins: Pins, folder: DataFolder, settings: Settings) -> str:
    if record.pause:
        raise Degraded(f"{record.pause_notice} `doorsight cameras resume` ends that.")
    source = parse_source(record.address)
    try:
        width, height = first_frame(source, settings.decoder, pins=pins).size
    except UserError as error:
        busy = isinstance(error, NoPicture) and error.problem is Problem.BUSY
        if source.kind in ("usb", "csi") and busy and is_running(folder):
            raise Degraded(f"{record.name} is in use by the daemon. See its state in the dashboard.") from None
        raise UserError(f"{record.name}: {error}") from None
    return f"{record.name} gives {width}×{height} pixels."


def broker(db: Database, folder: DataFolder, settings: Settings) -> str:
    if not (access := find_access(db, folder, settings)):
        if destinations.everyone(db):
            return "There is none. Hits go to the destinations."
        raise Degraded(
            "There is none, so hits show only in the dashboard. "
            "Set `mqtt`, or run `doorsight mqtt setup` or `doorsight notify add`."
        )
    with briefly(access):
        return f"{access.account.broker} accepts this box. Messages waiting: {outbox.size(db):,}."


def destination(db: Database, one: Destination) -> str:
    """It sends nothing, since that would ring a phone."""
    waiting, fix = f"Messages waiting: {outbox.size(db, one.id):,}.", "Try it with `doorsight notify test`."
    if one.problem:
        raise UserError(f"{one.name} failed its last attempt: {one.problem}. {waiting} {fix}")
    if not one.delivered:
        raise Degraded(f"{one.name} has taken no message yet. {fix}")
    return f"{one.name} took its last message. {waiting}"


def disk(folder: DataFolder) -> str:
    folder.make()
    free = shutil.disk_usage(folder.path).free
    left = f"{free / 1e6:,.0f} MB are free in {folder.path}."
    if free < LOW_BYTES:
        error = UserError if free < RESERVE_BYTES else Degraded
        raise error(f"Only {left} Delete other files or old backups, or lower quota_mb.")
    with tempfile.TemporaryFile(dir=folder.path):
        pass
    if folder.path.stat().st_mode & 0o077:
        raise Degraded(f"Other users can look into {folder.path}. Run `chmod 700` on it.")
    return left


def clock() -> str:
    shown, fix = time.strftime("%Y-%m-%d %H:%M %Z"), "Run `sudo timedatectl set-ntp true`, and let NTP through."
    if time.time() < wall_clock.EARLIEST:
        raise UserError(f"It shows {shown}, so hits get wrong times and TLS fails. {fix}")
    if not wall_clock.clock_synced():
        raise Degraded(f"It shows {shown}, and is not synchronised, so hits' times may be wrong. {fix}")
    return f"It shows {shown}, and is synchronised."
