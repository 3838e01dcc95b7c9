"""What a phone is told of its backlog, so that neither an outage nor a flapping camera floods it. It does no I/O."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from device.alerts.events import is_expired
from device.alerts.lineup import Numbered
from device.store.outbox import Message

CALM_SECONDS = 300
"""Once a fault is told, further news of it waits until it has stood this long. Lowering it tells of each flap."""


@dataclass
class Digest:
    missed: list[Numbered] = field(default_factory=list)
    """Expired hits, and reviews that are as old or are of those hits. One summary stands for them all."""
    singly: list[Numbered] = field(default_factory=list)
    needless: list[int] = field(default_factory=list)
    """News of faults that later news has overtaken."""


def digest(backlog: Iterable[Numbered], now: float) -> Digest:
    """`backlog` is in the order of the events. A message that is in no part of the result has to wait."""
    found, missed_hits = Digest(), set()
    faults: defaultdict[tuple[str, str], list[Numbered]] = defaultdict(list)
    for number, message in backlog:
        if message.topic == "fault":
            faults[message.event["data"]["kind"], message.event["data"]["subject"]].append((number, message))
        elif is_expired(message, now) or (message.hit_id and message.hit_id in missed_hits):
            missed_hits.add(message.hit_id)
            found.missed.append((number, message))
        else:
            found.singly.append((number, message))
    for news in faults.values():
        _settle(news, now, found)
    return found


def _settle(news: list[Numbered], now: float, found: Digest) -> None:
    """The first message shows what the phone last heard of this fault, and the last how things stand."""
    first, last = news[0][1], news[-1][1]
    if not _begins(first) and 0 <= now - last.time < CALM_SECONDS:
        found.needless += [number for number, _ in news[1:-1]]
    elif (_begins(first) and _ends(last)) or (_ends(first) and _begins(last)):
        found.needless += [number for number, _ in news]
    else:
        found.needless += [number for number, _ in news[:-1]]
        found.singly.append(news[-1])


def _begins(message: Message) -> bool:
    """A fault that has got worse is raised again under another id."""
    return bool(message.event["id"] == f"{message.event['data']['fault_id']}-raised")


def _ends(message: Message) -> bool:
    return bool(message.event["data"]["state"] == "cleared")
