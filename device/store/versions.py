"""An edit names the version of the record that its author saw, so that it undoes nobody's later change."""

import hashlib
import json

from models.errors import UserError


class Outdated(UserError):
    def __init__(self, noun: str) -> None:
        super().__init__(
            f"Nothing was saved, since this {noun} was changed meanwhile. Check what is new, and save again."
        )


def version_of(*values: object) -> str:
    """Of the values that an edit can set. So a new photo is no conflict, and every box of a fleet agrees."""
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:16]
