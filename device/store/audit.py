"""Who did what to which record. It holds ids, never a person's name or face."""

import time

from sqlite_utils import Database

COMMAND_LINE = "command line"


def record(db: Database, actor: str, action: str, subject: str = "") -> None:
    """Call it inside the transaction of the change that it describes."""
    db.execute("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?)", [time.time(), actor, action, subject])
