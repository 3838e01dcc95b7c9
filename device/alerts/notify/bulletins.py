"""Messages in words, for a person to read on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlite_utils import Database

from device.alerts.events import is_late
from device.store.destinations import Choices
from device.store.following import review_url
from device.store.outbox import Message

NAMED_CAMERAS = 5


@dataclass(frozen=True)
class Bulletin:
    title: str
    """Fixed words, since some services take a title as markup."""
    lines: list[str]
    link: str
    urgent: bool = False
    face: bytes | None = field(default=None, repr=False)


def hit(message: Message, choices: Choices, now: float) -> Bulletin:
    data = message.event["data"]
    lines = [f"Possible match at {data['camera']}, {_when(message.time, now)}."]
    if choices.names:
        person = data["person"]
        lines += [" ".join(text.split()) for text in (person["name"], person.get("reason")) if text]
        if data["near_tie"]:
            lines.append("Another listed person scored almost as high.")
    if is_late(message, now):
        lines.append("This message is late.")
    return Bulletin("Possible match", lines, data["url"], urgent=True, face=message.face if choices.faces else None)


def trial(message: Message, now: float) -> Bulletin:
    lines = [f"This is a test, sent at {_when(message.time, now)}. Possible matches will arrive here."]
    return Bulletin("Doorsight test", lines, message.event["data"]["url"])


def fault(message: Message, dashboard_url: str, now: float) -> Bulletin:
    """No fault's text names a person."""
    data, when = message.event["data"], _when(message.time, now)
    if data["state"] == "raised":
        return Bulletin("Doorsight fault", [f"At {when}: {data['text']}"], f"{dashboard_url}/system", urgent=True)
    return Bulletin(
        "Doorsight fault cleared", [f"Over since {when}. It was: {data['text']}"], f"{dashboard_url}/system"
    )


def review(db: Database, message: Message, choices: Choices, dashboard_url: str, now: float) -> Bulletin:
    data, query = message.event["data"], "SELECT person_id, camera, time FROM hits WHERE id = ?"
    which, by = "A possible match", f" by {data['reviewer']}" if choices.names else ""
    for person_id, camera, time in db.execute(query, [message.hit_id]).fetchall():
        which = f"The possible match at {camera}, {_when(time, now)},"
        dashboard_url = review_url(db, person_id) or dashboard_url
    lines = [f"{which} was {data['verdict']}{by}."]
    return Bulletin(f"Match {data['verdict']}", lines, f"{dashboard_url}/hits/{message.hit_id}")


def summary(messages: Sequence[Message], dashboard_url: str, now: float) -> Bulletin:
    """Of hits and reviews that are too old to act on, the oldest first. It names nobody."""
    hits, lines, link = [one for one in messages if one.topic == "hit"], [], f"{dashboard_url}/hits"
    if hits:
        cameras = list(dict.fromkeys(one.event["data"]["camera"] for one in hits))
        where = ", ".join(cameras[:NAMED_CAMERAS]) + " and others" * (len(cameras) > NAMED_CAMERAS)
        first, last, link = _when(hits[0].time, now), _when(hits[-1].time, now), hits[-1].event["data"]["url"]
        if len(hits) == 1:
            lines.append(f"Possible match at {where}, {first}. This message is late.")
        else:
            lines.append(f"{len(hits):,} possible matches at {where}, from {first} to {last}. This message is late.")
            link = link.rpartition("/")[0]
    if reviews := len(messages) - len(hits):
        lines.append(f"Reviews that were not sent in time: {reviews:,}.")
    return Bulletin("Missed alerts", lines, link)


def _when(seconds: float, now: float) -> str:
    """Site time, with the day unless that is today."""
    moment, today = (datetime.fromtimestamp(one).astimezone() for one in (seconds, now))
    return f"{moment:%H:%M:%S}" + ("" if moment.date() == today.date() else f" on {moment.day} {moment:%b}")
