"""The settings as the audit trail last knew them, and what the daemon tells commands about its own."""

import hmac
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from sqlite_utils import Database

from device.base.addresses import parse_broker
from device.base.settings import RETENTION, Settings
from device.store import audit
from device.store.database import meta, set_meta

SHORTENED = "shorten retention"
"""The action of entries that are kept for `SHORTENED_DAYS` at least, so that none erases its own trace."""
SHORTENED_DAYS = 365


@dataclass(frozen=True)
class Started:
    file: str
    overrides: dict[str, str]
    values: dict[str, Any]


def known(db: Database) -> dict[str, Any]:
    """By name, with no password. It lacks those that no daemon or command has yet read from the file."""
    found: dict[str, Any] = json.loads(meta(db, "settings") or "{}")
    return found


def record(db: Database, actor: str, settings: Settings, names: Iterable[str], before: Settings) -> None:
    """Audit those of `names` that have changed, inside a transaction. `before` stands in for what is not known."""
    stored, new = known(db), _with_digest(db, settings)
    old, noted = _with_digest(db, before) | stored, dict(stored)
    for name in names:
        if old[name] != new[name]:
            action = SHORTENED if name in RETENTION and new[name] < old[name] else "change setting"
            was, now = (json.dumps(values[name], ensure_ascii=False) for values in (old, new))
            audit.record(db, actor, action, f"{name} from {was} to {now}")
        elif name == "mqtt" and old["password"] != new["password"]:
            audit.record(db, actor, "change setting", "the password in mqtt")
        noted |= {key: new[key] for key in ((name, "password") if name == "mqtt" else (name,))}
    if noted != stored:
        set_meta(db, "settings", json.dumps(noted))


def note_start(db: Database, start: Started) -> None:
    set_meta(db, "started with", json.dumps(asdict(start)))


def last_start(db: Database) -> Started | None:
    return Started(**json.loads(text)) if (text := meta(db, "started with")) else None


def _with_digest(db: Database, settings: Settings) -> dict[str, Any]:
    """The digest is just long enough to show that the broker's password has changed."""
    password = (settings.mqtt and parse_broker(settings.mqtt).password) or ""
    digest = hmac.digest(str(meta(db, "secret_key")).encode(), password.encode(), "sha256")
    return settings.shown() | {"password": digest[:3].hex()}
