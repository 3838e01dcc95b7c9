"""The fault of a daemon whose database is too damaged to start on. It goes out without an outbox."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from pydantic import BaseModel
from sqlite_utils import Database

from device.alerts import access
from device.alerts.connection import briefly
from device.alerts.events import payload
from device.alerts.notify.dispatcher import Dispatcher
from device.alerts.notify.failure import Undelivered
from device.alerts.notify.senders import Letterhead, sender_for
from device.backup import own_backups
from device.backup.backup_file import UNREADABLE, opened
from device.base.folder import DataFolder
from device.base.private_files import read_model, write_private
from device.base.settings import Settings
from device.fleet import membership
from device.service.faults import Fault, announce
from device.service.soundness import FIX
from device.store import destinations, outbox
from device.store.database import Damaged, meta, new_id
from device.store.destinations import Destination
from models.errors import UserError, in_words

log = logging.getLogger(__name__)

TOLD = ".start-failed"
"""It holds the fault and who has it, so that systemd's restarts do not repeat it and the first good start clears it."""
TEXT = f"Doorsight cannot start, so no door is watched: its database is damaged. {FIX}"


class _Told(BaseModel):
    fault: Fault
    recipients: set[str] = set()


@contextmanager
def telling(folder: DataFolder, settings: Settings) -> Iterator[None]:
    """Around the start."""
    try:
        yield
    except Damaged:
        try:
            _tell(folder, settings)
        except (UserError, OSError) as error:  # the next start tries again
            log.warning("Cannot raise a fault: %s", in_words(error))
        raise


def clear(folder: DataFolder, dispatcher: Dispatcher) -> None:
    with suppress(OSError, ValueError):
        told = (folder.path / TOLD).read_text()
        (folder.path / TOLD).unlink()
        dispatcher.send_unsaved(announce(_Told.model_validate_json(told).fault, "cleared"))


def _tell(folder: DataFolder, settings: Settings) -> None:
    account = read_model(folder.path / access.FILE, access.Account)
    if not (box := _name(folder, settings, account)):
        return
    told = read_model(folder.path / TOLD, _Told) or _Told(fault=Fault(new_id(), "database", "start", TEXT, time.time()))
    way, known = access.access_with(account, settings, box), {one.id: one for one in _destinations(folder)}
    message = announce(told.fault, "raised")
    for recipient in outbox.recipients(message, known.values(), broker=bool(way)):
        if recipient in told.recipients:
            continue
        try:
            if to := known.get(recipient):
                with closing(Database(memory=True)) as nothing:
                    sender_for(to.url).send(nothing, [(0, message)], to, Letterhead(box, settings.dashboard_url))
            elif way:
                with briefly(way) as connection:
                    connection.deliver(way.topic("fault"), payload(message, box, time.time()))
        except (UserError, OSError, Undelivered) as error:  # the next start tries again
            log.warning("Cannot tell %s of the fault: %s", to.name if to else "the broker", in_words(error))
        else:
            told.recipients.add(recipient)
            write_private(folder.path / TOLD, told.model_dump_json())


def _destinations(folder: DataFolder) -> list[Destination]:
    for path in (folder.database, *reversed(own_backups.numbered(folder.backups))):
        with suppress(*UNREADABLE, ValueError), opened(path) as db:
            return destinations.everyone(db)
    return []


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
