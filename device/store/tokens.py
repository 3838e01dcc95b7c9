"""Tokens for the JSON API. Each acts as the user who made it, with at most their role."""

import hashlib
import secrets
import time
from dataclasses import dataclass, replace

from sqlite_utils import Database

from device.store import audit, text, users
from device.store.database import new_id, writing
from models.errors import UserError

_ROLE = f"iif(users.role = '{users.ADMIN}', tokens.role, users.role)"


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: str
    """The one chosen for it, or its user's if that is lower."""
    created: float
    user: str


def everyone(db: Database) -> list[Token]:
    query = f"""
        SELECT tokens.id, tokens.name, {_ROLE}, created, users.name
        FROM tokens JOIN users ON users.id = user_id ORDER BY created DESC
    """
    return [Token(*row) for row in db.execute(query)]


def find(db: Database, name_or_id: str) -> Token:
    wanted = name_or_id.strip().casefold()
    found = [token for token in everyone(db) if wanted in (token.id, token.name.casefold())]
    if not found:
        raise UserError("No token has that name or id. `doorsight tokens list` shows them.")
    if len(found) > 1:
        raise UserError(f"{len(found)} tokens have that name. Give one of their ids: {', '.join(t.id for t in found)}.")
    return found[0]


def add(db: Database, user: users.User, name: str, role: str, actor: str | None = None) -> str:
    """Returns the secret, which is not kept. `actor` is who makes it, if not its user."""
    name = text.line(name, "token's name", users.MAX_NAME)
    token_id, secret = new_id(), f"doorsight_{secrets.token_urlsafe(32)}"
    row = [token_id, user.id, name, users.checked_role(role), _digest(secret), time.time()]
    with writing(db):
        db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", row)
        audit.record(db, actor or user.id, "add token", token_id)
    return secret


def revoke(db: Database, token_id: str, actor: str) -> None:
    with writing(db):
        if db.execute("DELETE FROM tokens WHERE id = ?", [token_id]).rowcount:
            audit.record(db, actor, "revoke token", token_id)


def holder(db: Database, secret: str) -> users.User | None:
    query = f"SELECT user_id, {_ROLE} FROM tokens JOIN users ON users.id = user_id WHERE digest = ?"
    row = db.execute(query, [_digest(secret)]).fetchone()
    if not row or not (user := users.get(db, row[0])):
        return None
    return replace(user, role=row[1])


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
