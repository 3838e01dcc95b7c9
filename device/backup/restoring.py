"""Put a backup back. It is checked and upgraded on the side, and the box changes only once the user has agreed."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from device.backup import checksum, erased_since, making, own_backups, own_files
from device.backup.backup_file import FILES, UNREADABLE, Origin, file_in, opened
from device.backup.losses import losses
from device.base.folder import DataFolder
from device.base.lock import only_daemon
from device.base.private_files import write_private
from device.fleet import ledger, membership
from device.store import COMMAND_LINE, announced, audit, erasure
from device.store.database import Damaged, check_pages, connect_checked, is_full, writing
from device.store.migrations import STEPS, applied
from device.store.opening import open_database
from models.errors import UserError
from models.files import DRAFT, drafting


@dataclass(frozen=True)
class Plan:
    people: int
    hits: int
    losses: list[str]
    """What the box holds now and would no longer, in words."""


@dataclass(frozen=True)
class _Unpacked:
    contents: dict[str, bytes]
    origin: Origin
    erased: set[str]
    """As far as it and the backups beside it know."""


def restore(folder: DataFolder, backup: Path, agree: Callable[[Plan], None], *, verify: bool = True) -> Path | None:
    """`agree` raises to call it off. Returns where the box's earlier database is kept, if anything was lost."""
    folder.make()
    with only_daemon(folder), own_backups.locked(folder), ExitStack() as stack:
        draft = DataFolder(Path(stack.enter_context(tempfile.TemporaryDirectory("", DRAFT, folder.backups))))
        unpacked = _unpack(backup, draft, verify)
        finished, old = erased_since.finished(folder), _sound_database(folder, stack)
        erased, spared = _to_stay_erased(folder, old, unpacked)
        left_out = _names(draft, erased)
        _write_files(draft, unpacked.contents | _listed(draft, erased))
        contents = _with_newer_keys(folder, draft, unpacked.contents | _listed(folder, erased - spared))
        new = stack.enter_context(open_database(draft, own_backups.forget))
        plan = Plan(new.table("people").count, new.table("hits").count, losses(folder, old, new, contents, left_out))
        agree(plan)
        kept = None
        if old and plan.losses:
            kept = making.write(old, own_backups.next_path(folder.backups), own_files.files(folder))
        _write_files(folder, contents)  # first, since they include the list of erased people
        _start_afresh(new, folder, erased - spared - finished)
        if old:
            announced.carry_over(old, new)
            new.conn.backup(old.conn)  # one transaction, which other connections survive
        else:
            kept = _replace_damaged(folder, new)
    with open_database(folder, own_backups.forget) as db:
        erasure.finish(db, erasure.WAIT_SECONDS)
    return kept if kept and kept.exists() else None


def check(backup: Database, name: Path, *, verify: bool = True) -> None:
    """Raises Damaged, or another UserError if it is sound and cannot be put back."""
    check_pages(backup)
    if applied(backup) - set(STEPS):
        raise UserError(f"{name} was made by a newer Doorsight. Upgrade, and then restore it.")
    if FILES not in backup.table_names():
        raise UserError(f"{name} is a bare database, not a backup. Give a file from `doorsight backup`.")
    if verify and checksum.is_wrong(backup):
        raise UserError(
            f"{name} is damaged: it does not match its checksum. Nothing has changed. "
            "Try another, or if there is none, restore it with --ignore-checksum."
        )


def _unpack(backup: Path, draft: DataFolder, verify: bool) -> _Unpacked:
    with suppress(*UNREADABLE), opened(backup):
        pass  # this undoes a change that was cut short, whose journal the copy would lack
    shutil.copyfile(backup, draft.database)
    draft.database.chmod(0o600)
    try:
        with opened(draft.database) as db:
            check(db, backup, verify=verify)
            names = [
                name for (name,) in db.execute(f"SELECT CAST(name AS TEXT) FROM {FILES}") if own_files.is_kept(name)
            ]
            contents, origin = {name: file_in(db, name) for name in names}, Origin.of(db)
            erased = erased_since.known_to(db, draft) | erased_since.known_beside(backup, origin, draft)
            db.execute(f"DROP TABLE {FILES}")
            db.execute("PRAGMA user_version = 0")
            db.enable_wal()
    except (Damaged, sqlite3.DatabaseError) as error:
        if isinstance(error, sqlite3.Error) and is_full(error):
            raise
        raise UserError(f"{backup} is damaged, or is no Doorsight backup. Nothing has changed. Try another.") from None
    return _Unpacked(contents, origin, erased)


def _to_stay_erased(folder: DataFolder, old: Database | None, backup: _Unpacked) -> tuple[set[str], set[str]]:
    """And those among them whom only an unrelated box has erased: this box's own backups must keep them."""
    erased = erasure.erased_ids(folder) | backup.erased
    if not old:
        return erased, set()
    if backup.origin.shares_watchlist(Origin.of(old, own_files.files(folder).get(membership.FILE))):
        return erased | erasure.erased_in(old), set()
    listed = {id for (id,) in old.execute("SELECT id FROM people UNION SELECT id FROM users")}
    return erased, (backup.erased & listed) - erasure.erased_ids(folder)


def _names(draft: DataFolder, person_ids: set[str]) -> list[str]:
    with opened(draft.database) as db:
        rows = db.execute("SELECT id, name FROM people UNION ALL SELECT id, 'the user ' || name FROM users")
        return sorted(name for id, name in rows if id in person_ids)


def _listed(folder: DataFolder, person_ids: set[str]) -> dict[str, bytes]:
    return {folder.erased.name: "".join(f"{person_id}\n" for person_id in sorted(person_ids)).encode()}


def _with_newer_keys(folder: DataFolder, draft: DataFolder, contents: dict[str, bytes]) -> dict[str, bytes]:
    """In the same fleet and on the same broker, no box or account that has been shut out since gets back in."""
    held, newer = own_files.files(folder), []
    with suppress(UserError):  # the box's file is damaged
        ours, theirs = membership.load(folder), membership.load(draft)
        if ours and theirs and ours.identity == theirs.identity:
            newer += [membership.FILE, "broker.json"]
    if held.get("broker/ca.crt") == contents.get("broker/ca.crt"):
        newer.append("broker/accounts.json")
    return contents | {name: held[name] for name in newer if name in held}


def _sound_database(folder: DataFolder, stack: ExitStack) -> Database | None:
    """Of any version, since going back from a failed upgrade puts an older one over a newer."""
    with suppress(Damaged, FileNotFoundError), ExitStack() as held:
        db = held.enter_context(connect_checked(folder.database))
        check_pages(db)
        stack.push(held.pop_all())
        return db
    return None


def _write_files(folder: DataFolder, contents: Mapping[str, bytes]) -> None:
    held = own_files.files(folder)
    for name, data in contents.items():
        if held.get(name) != data:  # a link to the same contents stays a link
            (path := folder.path / name).parent.mkdir(mode=0o700, exist_ok=True)
            write_private(path, data)
    if membership.FILE not in contents:
        (folder.path / membership.FILE).unlink(missing_ok=True)


def _start_afresh(db: Database, folder: DataFolder, newly_erased: set[str]) -> None:
    """The backup may tell of erasures that this box's own backups have not had."""
    own = membership.load(folder)
    if own and own.leads:  # it may have been promoted since
        ledger.lead(db, folder)
    else:
        ledger.new_epoch(db, folder)
    with writing(db):
        db.execute("DELETE FROM deleted")
        db.conn.executemany("INSERT INTO deleted VALUES ('people', ?)", [(id,) for id in newly_erased])
        erasure.note_deletion(db)
        audit.record(db, COMMAND_LINE, "restore backup")


def _replace_damaged(folder: DataFolder, new: Database) -> Path | None:
    with drafting(folder.database, within=folder.backups) as draft:
        with Database(draft) as copy:
            new.conn.backup(copy.conn)
        return own_backups.set_aside(folder) if any(folder.path.glob(f"{folder.database.name}*")) else None
