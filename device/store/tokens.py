"""Tokens for the JSON API. Each acts as the user who made it, with at most their role."""

import hashlib
import secrets
import time
from dataclasses import dataclass, replace

from sqlite_utils import Database

from device.store import audit, users
from device.store.database import new_id, writing
from models.errors import UserError


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: str
    created: float
    user: str


def everyone(db: Database) -> list[Token]:
    query = """
        SELECT tokens.id, tokens.name, tokens.role, created, users.name
        FROM tokens JOIN users ON users.id = user_id ORDER BY created DESC
    """
    return [Token(*row) for row in db.execute(query)]


def add(db: Database, user: users.User, name: str, role: str) -> str:
    """Returns the secret, which is not kept."""
    if not 0 < len(name.strip()) <= users.MAX_NAME:
        raise UserError(f"A token needs a name of 1 to {users.MAX_NAME} characters that says what uses it.")
    token_id, secret = new_id(), f"doorsight_{secrets.token_urlsafe(32)}"
    row = [token_id, user.id, name.strip(), users.checked_role(role), _digest(secret), time.time()]
    with writing(db):
        db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", row)
        audit.record(db, user.id, "add token", token_id)
    return secret


def revoke(db: Database, token_id: str, actor: str) -> None:
    with writing(db):
        if db.execute("DELETE FROM tokens WHERE id = ?", [token_id]).rowcount:
            audit.record(db, actor, "revoke token", token_id)


def holder(db: Database, secret: str) -> users.User | None:
    row = db.execute("SELECT user_id, role FROM tokens WHERE digest = ?", [_digest(secret)]).fetchone()
    if not row or not (user := users.get(db, row[0])):
        return None
    return replace(user, role=row[1]) if user.role == users.ADMIN else user


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
