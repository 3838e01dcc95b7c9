"""The two kinds of destination: what each sends next of its waiting messages, and how."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlite_utils import Database

from device.alerts.events import is_expired, payload
from device.alerts.lineup import Lineup, Numbered
from device.alerts.notify import bulletins
from device.alerts.notify.bulletins import Bulletin
from device.alerts.notify.digest import digest
from device.alerts.notify.failure import Undelivered
from device.alerts.notify.webhook import Webhook
from device.store.destinations import Destination, is_webhook
from device.store.outbox import Message

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Letterhead:
    """The box, as messages name it."""

    device_id: str
    dashboard_url: str


Parcel = list[Numbered]
"""What one attempt delivers."""


class WebhookSender:
    def __init__(self, url: str) -> None:
        self._webhook = Webhook(url)

    def backlog(self, lineup: Lineup, needless: set[int]) -> Iterator[Parcel]:
        """Every message goes."""
        return ([one] for one in lineup.backlog())

    def send(self, db: Database, parcel: Parcel, to: Destination, letterhead: Letterhead) -> None:
        ((_, message),) = parcel
        body = payload(message, letterhead.device_id, time.time(), to.choices.faces)
        self._webhook.post(message.event["id"], body, str(to.secret))


class ServiceSender:
    def __init__(self, url: str) -> None:
        from device.alerts.notify.outside import OutsideService

        self._service = OutsideService(url)

    def backlog(self, lineup: Lineup, needless: set[int]) -> Iterator[Parcel]:
        """It adds to `needless` those that are not to go at all."""
        found = digest(((number, replace(one, face=None)) for number, one in lineup.backlog()), time.time())
        needless.update(found.needless)
        if found.missed:
            yield found.missed
        # A hit among these has come since the live ones were looked for, and goes with its face on the next turn.
        yield from ([one] for one in found.singly if one[1].topic != "hit")

    def send(self, db: Database, parcel: Parcel, to: Destination, letterhead: Letterhead) -> None:
        messages = [message for _, message in parcel]
        bulletin, key = _bulletin(db, messages, to, letterhead.dashboard_url), (messages[-1].event["id"], len(messages))
        try:
            self._service.send(bulletin, key)
        except Undelivered as error:
            if not bulletin.face or error.cause != "refused":
                raise
            self._service.send(replace(bulletin, face=None), key)  # as for an ntfy with no room for attachments
            log.warning("Destination %s refused a face, and took the hit without it: %s", to.name, error)


Sender = WebhookSender | ServiceSender


def sender_for(url: str) -> Sender:
    """Raises a UserError, which does not quote it, if the URL is of no use. It contacts nobody."""
    return WebhookSender(url) if is_webhook(url) else ServiceSender(url)


def _bulletin(db: Database, messages: list[Message], to: Destination, dashboard_url: str) -> Bulletin:
    message, now = messages[0], time.time()
    if message.topic == "test":
        return bulletins.trial(message, now)
    if message.topic == "fault":
        return bulletins.fault(message, dashboard_url, now)
    if is_expired(message, now):
        return bulletins.summary(messages, dashboard_url, now)
    if message.topic == "review":
        return bulletins.review(db, message, to.choices, dashboard_url, now)
    return bulletins.hit(message, to.choices, now)
