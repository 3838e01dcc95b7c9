"""Which broker this box uses, under what name, and with which secrets."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, field_validator
from sqlite_utils import Database

from device.base.addresses import Broker, parse_broker
from device.base.folder import DataFolder
from device.base.private_files import read_model, write_private
from device.base.settings import Settings
from device.store.database import meta
from models.errors import UserError

FILE = "broker.json"


class Account(BaseModel):
    """As it is kept in the data folder, and handed to another box."""

    model_config = ConfigDict(frozen=True)

    url: str = Field(repr=False)
    """With the user and the password."""
    ca: str = ""
    """PEM. Empty for the system's authorities."""
    managed: bool = False
    """The broker was set up by `doorsight mqtt setup`, so its accounts can be changed from here."""

    @field_validator("url")
    @classmethod
    def _check(cls, url: str) -> str:
        parse_broker(url)
        return url

    @property
    def broker(self) -> Broker:
        return parse_broker(self.url)

    def with_login(self, user: str, password: str) -> "Account":
        return self.model_copy(update={"url": self.broker.with_login(user, password)})


@dataclass(frozen=True)
class Access:
    account: Account
    device_id: str
    certificate: Path | None = None
    key: Path | None = field(default=None, repr=False)

    def topic(self, last: str) -> str:
        return f"doorsight/{self.device_id}/{last}"

    def tls(self) -> ssl.SSLContext | None:
        if not self.account.broker.tls:
            return None
        try:
            context = ssl.create_default_context(cadata=self.account.ca or None)
        except (ssl.SSLError, TypeError):
            raise UserError("The file in mqtt_ca holds no certificate. Give the authority's, in PEM form.") from None
        if self.certificate:
            try:
                context.load_cert_chain(self.certificate, self.key, password="")
            except OSError as error:
                why = "they are not a PEM certificate and its key, with no passphrase"
                why = why if isinstance(error, ssl.SSLError) else str(error.strerror).lower()
                raise UserError(f"Cannot use the files in mqtt_certificate and mqtt_key: {why}.") from None
        return context


def device_id(db: Database, settings: Settings) -> str:
    return settings.device_id or str(meta(db, "device_id"))


def find_access(db: Database, folder: DataFolder, settings: Settings) -> Access | None:
    return access_with(read_model(folder.path / FILE, Account), settings, device_id(db, settings))


def access_with(account: Account | None, settings: Settings, box: str) -> Access | None:
    """The settings come before an account that a command saved."""
    if settings.mqtt:
        # A login for the same broker, or the same login at a new address, keeps the authority that was saved.
        saved, given = account and account.broker, parse_broker(settings.mqtt)
        if account and saved and (str(saved) == str(given) or (given.user and given.user == saved.user)):
            account = account.model_copy(update={"url": settings.mqtt}) if given.user else account
        else:
            account = Account(url=settings.mqtt)
    if not account:
        return None
    if settings.mqtt_ca:
        # One that is left from an earlier broker must not cut the box off from its own.
        own = account.ca if account.managed else ""
        account = account.model_copy(update={"ca": own + _read_ca(settings.mqtt_ca)})
    return Access(account, box, settings.mqtt_certificate, settings.mqtt_key)


def require_access(db: Database, folder: DataFolder, settings: Settings) -> Access:
    if not (access := find_access(db, folder, settings)):
        raise UserError("No broker is set. Give one with --mqtt, or make one with `doorsight mqtt setup`.")
    return access


def save_account(folder: DataFolder, account: Account) -> None:
    write_private(folder.path / FILE, account.model_dump_json(indent=2))


def _read_ca(path: Path) -> str:
    try:
        # PEM is ASCII, but the comments around it need not be. An empty file must not mean the system's authorities.
        return path.read_text("ascii", "ignore") or "\n"
    except OSError as error:
        raise UserError(f"Cannot read {path}, the file in mqtt_ca: {str(error.strerror).lower()}.") from None
