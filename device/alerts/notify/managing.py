"""What an admin does with destinations. The page and the command both call these."""

import re
import time
from typing import Any
from urllib.parse import urlsplit

from sqlite_utils import Database

from device.alerts.events import trial_message
from device.alerts.notify.failure import Undelivered
from device.alerts.notify.senders import Letterhead, sender_for
from device.base.addresses import is_loopback
from device.base.wall_clock import clock_synced
from device.store import audit, destinations, outbox
from device.store.database import writing
from device.store.destinations import Choices, Destination
from models.errors import UserError

MAX_URL = 4000
SERVICES = {
    "ntfy.sh": "ntfys://ntfy.sh/TOPIC",
    "api.pushover.net": "pover://USER_KEY@TOKEN",
    "api.telegram.org": "tgram://BOT_TOKEN/CHAT_ID",
    "discord.com": "discord://WEBHOOK_ID/WEBHOOK_TOKEN",
    "hooks.slack.com": "slack://TOKEN_A/TOKEN_B/TOKEN_C",
}
"""Hosts whose https address people paste. As a webhook each would get names, and an ntfy topic is open to anyone."""


def add(db: Database, name: str, url: str, actor: str, **choices: Any) -> Destination:
    return destinations.add(db, name, _checked(url), Choices(**choices), actor)


def edit(db: Database, name_or_id: str, actor: str, name: str | None, url: str | None, **choices: Any) -> None:
    """With no URL, the stored one stays. Waiting messages that it no longer chooses do not go."""
    url = None if url is None else _checked(url)
    with writing(db):
        old = destinations.find(db, name_or_id)
        destinations.edit(db, old.id, actor, name, url, **choices)
        outbox.narrow(db, old, destinations.find(db, old.id))


def try_out(db: Database, destination: Destination, letterhead: Letterhead, actor: str) -> str | None:
    """Send a hit on nobody, now and once. Returns why it did not arrive, if it did not."""
    problem = None
    message = trial_message(time.time(), letterhead.dashboard_url, clock_synced())
    try:
        sender_for(destination.url).send(db, [(0, message)], destination, letterhead)
    except Undelivered as error:
        problem = str(error)
    with writing(db):
        destinations.note_attempt(db, destination, time.time(), problem)
        audit.record(db, actor, "test destination", destination.id)
    return problem


def is_unreachable(dashboard_url: str) -> bool:
    """Whether links under it open nowhere but on this box."""
    host = urlsplit(dashboard_url).hostname or ""
    return is_loopback(host) or host in ("0.0.0.0", "::")


def _checked(url: str) -> str:
    url = url.strip()
    if not re.fullmatch(r"[A-Za-z0-9+.-]+://\S*", url) or not url.isprintable() or len(url) > MAX_URL:
        raise UserError("Give one URL with no spaces, such as https://HOST/PATH or ntfys://ntfy.sh/TOPIC.")
    if url.endswith("…"):
        raise UserError("That is the URL as it is shown, without its secrets. Type it in full.")
    sender_for(url)
    if url.lower().startswith("http") and (form := SERVICES.get(urlsplit(url).hostname or "")):
        raise UserError(f"An http or https URL is a webhook, which would send this service names. Write {form}.")
    return url
