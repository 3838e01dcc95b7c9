"""The order in which one recipient's waiting messages go, whether they are in the outbox or in memory."""

import heapq
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from itertools import chain

from sqlite_utils import Database

from device.alerts.events import EXPIRES_SECONDS
from device.alerts.unsaved import Unsaved
from device.store import outbox
from device.store.outbox import Message

log = logging.getLogger(__name__)

PAGE = 16

Numbered = tuple[int, Message]


class Lineup:
    def __init__(self, db: Database, recipient: str, unsaved: Unsaved, due: Callable[[int], bool]) -> None:
        """A message that is not `due`, by its number, is left out. One that has been given must cease to be due."""
        self._db, self._recipient, self._unsaved, self._due = db, recipient, unsaved, due
        self._passed = 0

    def __iter__(self) -> Iterator[Numbered]:
        return chain(self.live(), self.backlog())

    def rewind(self) -> None:
        """For messages that are due again."""
        self._passed = 0

    def live(self) -> Iterator[Numbered]:
        """The hits that can still be acted on."""
        start, end = time.time() - EXPIRES_SECONDS, time.time() + EXPIRES_SECONDS
        yield from (one for one in self._in_memory() if one[1].topic == "hit" and start <= one[1].time <= end)
        for number in outbox.hits_between(self._db, start, end, self._recipient):
            yield from self._saved(number)

    def backlog(self) -> Iterator[Numbered]:
        """In the order of the events, so a review follows its hit, and a fault's clearing the fault."""
        yield from heapq.merge(self._outbox(), self._in_memory(), key=lambda one: one[1].time)

    def _saved(self, number: int) -> Iterator[Numbered]:
        if self._due(number) and (message := outbox.get(self._db, number)):
            yield number, message

    def _in_memory(self) -> Iterator[Numbered]:
        return (one for one in self._unsaved.waiting().items() if self._due(one[0]))

    def _outbox(self) -> Iterator[Numbered]:
        while numbers := outbox.numbers(self._db, self._passed, PAGE, self._recipient):
            for number in numbers:
                yield from self._saved(number)
                self._passed = number


def forget(db: Database, unsaved: Unsaved, done: set[int]) -> None:
    """Remove these from memory and from the outbox. Those that the disk will not let go of stay in `done`."""
    if in_memory := {number for number in done if number < 0}:
        unsaved.remove(in_memory)
        done -= in_memory
    if done:
        try:
            outbox.remove(db, done)
            done.clear()
        except sqlite3.DatabaseError as error:
            log.debug("Delivered messages stay in the outbox for now: %s", error)
