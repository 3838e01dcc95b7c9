"""The fault of a daemon whose database is too damaged to start on. It goes to the broker without that database."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from device.alerts import access
from device.alerts.connection import briefly
from device.alerts.events import payload
from device.alerts.publisher import Publisher
from device.backup import own_backups
from device.backup.backup_file import UNREADABLE, opened
from device.base.folder import DataFolder
from device.base.private_files import read_model, write_private
from device.base.settings import Settings
from device.fleet import membership
from device.service.faults import Fault, announce
from device.service.soundness import FIX
from device.store.database import Damaged, meta, new_id
from models.errors import UserError, in_words

log = logging.getLogger(__name__)

TOLD = ".start-failed"
"""It holds the fault, so that systemd's restarts do not repeat it and the first good start clears it."""
TEXT = f"Doorsight cannot start, so no door is watched: its database is damaged. {FIX}"


@contextmanager
def telling(folder: DataFolder, settings: Settings) -> Iterator[None]:
    """Around the start."""
    try:
        yield
    except Damaged:
        try:
            if not (folder.path / TOLD).exists():
                _tell(folder, settings)
        except (UserError, OSError) as error:  # the next start tries again
            log.warning("Cannot raise a fault: %s", in_words(error))
        raise


def clear(folder: DataFolder, publisher: Publisher | None) -> None:
    with suppress(OSError, ValueError, TypeError):
        told = (folder.path / TOLD).read_text()
        (folder.path / TOLD).unlink()
        if publisher:
            publisher.send_unsaved(announce(Fault(**json.loads(told)), "cleared"))


def _tell(folder: DataFolder, settings: Settings) -> None:
    account = read_model(folder.path / access.FILE, access.Account)
    if (box := _name(folder, settings, account)) and (way := access.access_with(account, settings, box)):
        fault = Fault(new_id(), "database", "start", TEXT, time.time())
        with briefly(way) as connection:
            connection.deliver(way.topic("fault"), payload(announce(fault, "raised"), box, time.time()))
        write_private(folder.path / TOLD, json.dumps(asdict(fault)))


def _name(folder: DataFolder, settings: Settings, account: access.Account | None) -> str | None:
    """The box's own, from wherever else it is written."""
    if settings.device_id:
        return settings.device_id
    if own := membership.load(folder):
        return own.identity.box
    if account and account.managed:
        return account.broker.user
    for path in reversed(own_backups.numbered(folder.backups)):
        with suppress(*UNREADABLE), opened(path) as backup:
            return str(meta(backup, "device_id"))
    return None
