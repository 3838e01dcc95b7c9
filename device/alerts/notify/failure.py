"""Why a destination did not take a message, in words that never quote its URL or its answer."""

from http import HTTPStatus
from typing import Literal

TIMEOUT_SECONDS = 15
"""For the whole of an attempt. Lowering it makes a slow receiver get messages twice."""
BUSY = (408, 425, 429, 502, 503, 504)

Cause = Literal["away", "failed", "refused"]
"""The receiver would take no message just now; it failed on this one; or it would not have this one."""


class Undelivered(Exception):
    def __init__(self, why: str, cause: Cause = "away", wait: float = 0) -> None:
        super().__init__(why)
        self.cause = cause
        self.wait = wait
        """Seconds, if the receiver has asked for a pause."""


def timed_out() -> Undelivered:
    return Undelivered(f"it did not answer within {TIMEOUT_SECONDS:g} s")


def answered(status: int, wait: float = 0) -> Undelivered:
    phrase = next((f" ({one.phrase})" for one in HTTPStatus if one == status), "")
    note = ", and redirects are not followed" if 300 <= status < 400 else ""
    cause: Cause = "away" if status in BUSY else "failed" if status >= 500 else "refused"
    return Undelivered(f"it answered {status}{phrase}{note}", cause, wait)
