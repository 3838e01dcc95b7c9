"""The one door that every edit of the watchlist goes through."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlite_utils import Database

from device.store.database import meta, writing
from models.errors import UserError


def check_editable(db: Database) -> None:
    """A fleet follower holds a copy, which the leader's next change would overwrite."""
    if leader := meta(db, "leader_url"):
        raise UserError(f"This box follows a fleet, so its watchlist is read-only. Edit it on the leader: {leader}")


@contextmanager
def editing(db: Database) -> Iterator[None]:
    with writing(db):
        check_editable(db)
        yield
