"""The waiting messages' way through one connection: how many go at once, and when they may be forgotten."""

from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice

from sqlite_utils import Database

from device.alerts.connection import Connection, refused
from device.alerts.lineup import Lineup
from device.alerts.unsaved import Unsaved
from device.store import outbox
from device.store.outbox import Message

WINDOW = 16
"""Messages sent and not yet answered. A live hit waits behind no more than these."""
SETTLE_SECONDS = 1
"""A broker acknowledges before it saves. So a message goes again unless the broker is still there this much later."""
RETRY_SECONDS = 5
"""Before a refused message is offered again."""


class Delivery:
    def __init__(self, db: Database, connection: Connection, unsaved: Unsaved, delivered: set[int]) -> None:
        """Numbers are added to `delivered`, for the caller to remove from the outbox and from memory."""
        self.in_flight: dict[int, tuple[int, str]] = {}
        """By the connection's number: ours, and the topic."""
        self.accepted: deque[tuple[float, int]] = deque()
        """When each was acknowledged, until it has settled."""
        self._db, self._connection, self._unsaved, self._delivered = db, connection, unsaved, delivered
        self._taken: set[int] = set()
        self._refused: dict[int, str] = {}
        self._retry_due = 0.0
        self._lineup = Lineup(db, outbox.BROKER, unsaved, self._due)

    @property
    def refusal(self) -> str | None:
        return next(iter(self._refused.values()), None)

    def send(self, prepare: Callable[[Message], tuple[str, str]]) -> None:
        """Fill the window. `prepare` gives a message's topic and payload."""
        for number, message in islice(self._lineup, WINDOW - len(self.in_flight)):
            topic, payload = prepare(message)
            self._taken.add(number)
            self.in_flight[self._connection.publish(topic, payload)] = number, topic

    def note_answers(self, answers: Mapping[int, str | None], now: float) -> None:
        for sent, refusal in answers.items():
            if sent in self.in_flight:
                number, topic = self.in_flight.pop(sent)
                if refusal:
                    self._refused[number] = refused(topic, refusal)
                else:
                    self._refused.pop(number, None)
                    self.accepted.append((now, number))
        if answers:
            self.settle(before=now - SETTLE_SECONDS)
        if self._refused and now >= self._retry_due and not self.in_flight:
            self._retry_due = now + RETRY_SECONDS
            self._offer_again()

    def settle(self, before: float) -> None:
        while self.accepted and self.accepted[0][0] <= before:
            _, number = self.accepted.popleft()
            self._taken.discard(number)
            self._delivered.add(number)

    def _offer_again(self) -> None:
        self._taken -= self._refused.keys()
        self._lineup.rewind()
        waiting = {*self._unsaved.waiting(), *outbox.numbers(self._db, 0, outbox.MAX_WAITING)}
        self._refused = {number: why for number, why in self._refused.items() if number in waiting}

    def _due(self, number: int) -> bool:
        return number not in self._taken and number not in self._delivered
