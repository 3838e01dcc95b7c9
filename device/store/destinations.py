"""Where alerts go besides the broker: webhooks, and outside services such as ntfy or mail."""

import base64
import json
import secrets
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from sqlite_utils import Database

from device.store import audit, text
from device.store.database import new_id, writing
from models.errors import UserError

MAX_NAME = 60
MAX_DESTINATIONS = 50
"""Each has a thread, and a row in the outbox for every hit."""
SECRET_PREFIX = "whsec_"


@dataclass(frozen=True)
class Choices:
    lists: list[str] | None = None
    """Ids, or None for every list that alerts. An id outlives its list, and then matches nothing."""
    cameras: list[str] | None = None
    """Likewise."""
    faults: bool = False
    reviews: bool = False
    names: bool = False
    """With the reason, and the reviewer's name. A webhook gets them regardless."""
    faces: bool = False


@dataclass(frozen=True)
class Destination:
    id: str
    name: str
    url: str = field(repr=False)
    secret: str | None = field(repr=False)
    choices: Choices
    delivered: float | None = None
    """When it last took a message."""
    problem: str | None = None
    """Why the last attempt failed, if it did."""
    given_up: int = 0

    @property
    def is_webhook(self) -> bool:
        return is_webhook(self.url)

    @property
    def shown(self) -> str:
        """Any part of a service's URL may be its secret, and so may a webhook's path."""
        scheme = self.url.partition("://")[0].lower()
        if not self.is_webhook or "@" in "".join((url := urlsplit(self.url))[2:]):  # as after a / in a password
            return f"{scheme}://…"
        return f"{scheme}://{url.netloc.rpartition('@')[2]}/…"

    def as_json(self) -> dict[str, Any]:
        kind = "webhook" if self.is_webhook else "service"
        choices = asdict(self.choices) | {"names": self.choices.names or self.is_webhook}
        state = {"delivered": self.delivered, "problem": self.problem, "given_up": self.given_up}
        return {"id": self.id, "name": self.name, "kind": kind, "url": self.shown} | choices | state


def is_webhook(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def everyone(db: Database) -> list[Destination]:
    query = "SELECT id, name, url, secret, choices, delivered, problem, given_up FROM destinations ORDER BY name"
    return [
        Destination(id, name, url, secret, Choices(**json.loads(choices)), *state)
        for id, name, url, secret, choices, *state in db.execute(query).fetchall()
    ]


def get(db: Database, name_or_id: str) -> Destination | None:
    wanted = text.name_key(name_or_id)
    return next((one for one in everyone(db) if wanted in (one.id, text.name_key(one.name))), None)


def find(db: Database, name_or_id: str) -> Destination:
    if not (destination := get(db, name_or_id)):
        raise UserError("No destination has that name or id. `doorsight notify list` shows them.")
    return destination


def add(db: Database, name: str, url: str, choices: Choices, actor: str) -> Destination:
    """The caller has checked the URL."""
    with writing(db):
        if db.table("destinations").count >= MAX_DESTINATIONS:
            raise UserError(f"A box takes {MAX_DESTINATIONS} destinations at most. Remove one first.")
        secret = _new_secret() if is_webhook(url) else None
        made = Destination(new_id()[:12], _free_name(db, name), url, secret, choices)
        row = [made.id, made.name, url, secret, json.dumps(asdict(choices))]
        db.execute("INSERT INTO destinations (id, name, url, secret, choices) VALUES (?, ?, ?, ?, ?)", row)
        audit.record(db, actor, "add destination", made.id)
    return made


def edit(db: Database, name_or_id: str, actor: str, name: str | None, url: str | None, **choices: Any) -> None:
    """What is None, and any choice that is not given, stays as it is. The caller has checked the URL."""
    with writing(db):
        old = find(db, name_or_id)
        if url and is_webhook(url) != old.is_webhook:  # what waits for a service would go out with names
            raise UserError("A webhook cannot become a service, nor a service a webhook. Add another destination.")
        name = old.name if name is None else _free_name(db, name, old.id)
        chosen = json.dumps(asdict(replace(old.choices, **choices)))
        row = [name, url or old.url, chosen, None if url else old.problem, old.id]
        db.execute("UPDATE destinations SET name = ?, url = ?, choices = ?, problem = ? WHERE id = ?", row)
        audit.record(db, actor, "change destination's URL" if url else "edit destination", old.id)


def renew_secret(db: Database, name_or_id: str, actor: str) -> str:
    with writing(db):
        if not (destination := find(db, name_or_id)).is_webhook:
            raise UserError("Only a webhook has a signing secret.")
        db.execute("UPDATE destinations SET secret = ? WHERE id = ?", [secret := _new_secret(), destination.id])
        audit.record(db, actor, "renew destination's secret", destination.id)
    return secret


def remove(db: Database, name_or_id: str, actor: str) -> None:
    """With the messages that wait for it."""
    with writing(db):
        destination = find(db, name_or_id)
        db.execute("DELETE FROM outbox WHERE recipient = ?", [destination.id])
        db.execute("DELETE FROM destinations WHERE id = ?", [destination.id])
        audit.record(db, actor, "remove destination", destination.id)


def note_attempt(db: Database, tried: Destination, time: float, problem: str | None) -> None:
    """It says nothing of a URL that has been put in since."""
    statement = "UPDATE destinations SET delivered = coalesce(?, delivered), problem = ? WHERE id = ? AND url = ?"
    db.execute(statement, [None if problem else time, problem, tried.id, tried.url])


def _new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def _free_name(db: Database, name: str, own_id: str | None = None) -> str:
    if "://" in name:
        raise UserError("The destination's name looks like its URL. Give a name such as 'Guard', then the URL.")
    name = text.line(name, "destination's name", MAX_NAME)
    if (other := get(db, name)) and other.id != own_id:
        raise UserError(f"There is already a destination named {name!r}. Choose another name.")
    return name
