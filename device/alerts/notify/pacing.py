"""When a failing destination is tried again, and when a message that it refuses is given up. It is given the time."""

from collections import Counter
from collections.abc import Hashable

from device.alerts.notify.failure import Undelivered

SHORTEST_SECONDS = 0.5
LONGEST_SECONDS = 5
"""Between these, a pause is a quarter of how long the destination has been failing."""
REFUSING_SECONDS = 30
"""The longest for one that refuses, or asks for a pause. A service may lock an account that keeps failing."""
STRIKES = 3
"""A message is given up after this many refusals that each followed the delivery of another."""


class Pacing:
    """A message is known here by its subject, which a hit shares with its reviews, and a fault with its clearing."""

    def __init__(self) -> None:
        self.due = 0.0
        self.passed_over: set[Hashable] = set()
        """Not taken in this round, and so behind the others until the next."""
        self._failing_since: float | None = None
        self._strikes: Counter[Hashable] = Counter()
        self._deliveries = 0
        self._refused_at: dict[Hashable, int] = {}

    def delivered(self, subject: Hashable) -> None:
        self.due, self._failing_since = 0.0, None
        self._deliveries += 1
        self._forget(subject)

    def failed(self, subject: Hashable, error: Undelivered, now: float) -> bool:
        """Returns whether to give the message up. A receiver that takes nothing at all loses nothing."""
        self._failing_since = now if self._failing_since is None else self._failing_since
        longest = REFUSING_SECONDS if error.cause == "refused" else LONGEST_SECONDS
        pause = min(max((now - self._failing_since) / 4, SHORTEST_SECONDS), longest)
        self.due = now + max(pause, min(error.wait, REFUSING_SECONDS))
        if error.cause != "away":
            self.passed_over.add(subject)
        if error.cause != "refused":
            return False
        self._strikes[subject] += self._deliveries > self._refused_at.get(subject, self._deliveries)
        self._refused_at[subject] = self._deliveries
        if hopeless := self._strikes[subject] >= STRIKES:
            self._forget(subject)
        return hopeless

    def _forget(self, subject: Hashable) -> None:
        self.passed_over.discard(subject)
        self._strikes.pop(subject, None)
        self._refused_at.pop(subject, None)
