"""A change to the settings, as the page and the command both make it: checked, audited, and written to the file."""

from collections.abc import Mapping

from sqlite_utils import Database

from device.alerts.access import FILE, Account, access_with
from device.base.folder import DataFolder
from device.base.private_files import read_model
from device.base.settings import Settings
from device.base.settings_file import Changes, SettingsFile
from device.fleet import membership
from device.store import settings_trail, shortening
from device.store.database import writing
from models.errors import UserError

BROKER = {"mqtt", "mqtt_ca", "mqtt_certificate", "mqtt_key"}


class SettingsEdit:
    """Making one checks it, and changes nothing."""

    def __init__(
        self, folder: DataFolder, file: SettingsFile, before: Settings, changes: Changes, locks: Mapping[str, str]
    ) -> None:
        """`before` are the settings in force, and `locks` the variables and options that override the file."""
        for name in changes.keys() & locks.keys():
            raise UserError(f"{name} is set by {locks[name]}, which overrides the file. Change or remove that.")
        changes = {name: None if value == "" else value for name, value in changes.items()}
        wanted = file.load(changes)
        self.names = [name for name in changes if name in Settings.model_fields]
        self.after = before.model_copy(update={name: getattr(wanted, name) for name in self.names})
        check_broker_files(folder, before, self.after)
        self._file, self._before, plain = file, before, wanted.plain()
        self._changes = {name: None if value is None else plain[name] for name, value in changes.items()}

    def question(self, db: Database) -> str | None:
        """What to ask before saving, if anything."""
        loss = shortening.loss(db, self._before, self.after)
        return loss and f"This erases {loss}, from the box's own backups too."

    def save(self, db: Database, actor: str) -> None:
        with writing(db):
            settings_trail.record(db, actor, self.after, self.names, self._before)
            self._file.write(self._changes)


def check_broker_files(folder: DataFolder, before: Settings, after: Settings) -> None:
    """A certificate that cannot be used would stop the next start."""
    changed = any(getattr(before, name) != getattr(after, name) for name in BROKER)
    if changed and (access := access_with(_saved_account(folder), after, "")):
        access.tls()


def about_saved_account(folder: DataFolder) -> str | None:
    """What the mqtt setting means on a box that has an account from `mqtt setup` or from its fleet."""
    if not (account := _saved_account(folder)):
        return None
    text = (
        f"With no broker set, this box uses its own account at {account.broker}. "
        "Another broker gets its alerts instead, so whoever listens there stops hearing them."
    )
    return f"{text} It goes on meeting its fleet at both." if membership.load(folder) else text


def _saved_account(folder: DataFolder) -> Account | None:
    return read_model(folder.path / FILE, Account)
