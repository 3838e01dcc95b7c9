"""Keeps Home Assistant current, and withdraws whatever the box has announced and should no longer be there.

Home Assistant starts a clean session each time, so it misses all that is said while it is away. Its birth message is
the only sign that it listens, and what matters is said again then.
"""

import logging
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from sqlite_utils import Database

from device.alerts import home_assistant
from device.alerts.access import Access
from device.alerts.connection import MAX_HANG_UPS, Connection, refused
from device.alerts.events import payload
from device.alerts.home_assistant import BIRTH, discovery, discovery_topic, face_topic
from device.base.settings import Settings
from device.store import hit_search, hits
from device.store.announced import BEFORE_UPGRADE, Announced, Announcements, LastHit
from device.store.pictures import jpeg

log = logging.getLogger(__name__)

OWN_SECONDS, FORMER_SECONDS = 7 * 86_400, 600
"""How long a device's withdrawal is repeated while no birth is heard. A former id may pass to another box."""

_BLANK = jpeg(np.full((8, 8, 3), 128, np.uint8))


class Announcer:
    """For the life of one connection."""

    def __init__(self, db: Database, connection: Connection, access: Access, record: Announcements) -> None:
        self._db, self._connection, self._access, self._record = db, connection, access, record
        self._listening = False
        self._told: dict[str, object] = {}
        """By topic, what has been said since the connection began or Home Assistant was born."""
        self._awaited: dict[int, Callable[[str | None], None]] = {}
        if earlier := record.topics.pop(BEFORE_UPGRADE, None):
            for box in (access.device_id, earlier.device_id):
                record.topics.setdefault(discovery_topic(box), Announced(device_id=box)).parts |= earlier.parts

    def attend(
        self,
        settings: Settings,
        cameras: Mapping[str, str],
        answers: Mapping[int, str | None],
        received: Collection[tuple[str, bytes]],
    ) -> None:
        """`cameras` are names by id."""
        for number in self._awaited.keys() & answers.keys():
            self._awaited.pop(number)(answers[number])
        if born := (BIRTH, b"online") in received:
            self._told.clear()
        box, topics = self._access.device_id, self._record.topics
        wanted = {self._access.topic("status"), self._access.topic("health")}
        if settings.home_assistant:
            wanted.add(discovery_topic(box))
        for topic in wanted:
            one = topics.setdefault(topic, Announced(device_id=box))
            one.tries, one.withdrawn = 0, None
        if settings.home_assistant:
            self._announce(settings, cameras, born)
        # The box's own come first, which no broker should forbid, and a device goes before the topics that it reads.
        stale = [(one.device_id != box, not one.parts, topic) for topic, one in topics.items() if topic not in wanted]
        for *_, topic in sorted(stale):
            self._withdraw(topic, settings, born)
        self._record.save(self._db)

    def _announce(self, settings: Settings, cameras: Mapping[str, str], born: bool) -> None:
        """A component that has gone stays in the retained message, as a removal, until a birth."""
        access, url = self._access, settings.dashboard_url
        one = self._record.topics[topic := discovery_topic(access.device_id)]
        one.parts |= (wanted := home_assistant.parts(cameras, settings.mqtt_pictures))
        gone = one.parts - wanted
        self._listen()
        self._show_faces(one, access, list(cameras) if settings.mqtt_pictures else [])
        if not self._told.get(topic):
            for message in home_assistant.repeats(self._db, cameras, url, now := time.time()):
                self._connection.publish(access.topic(message.topic), payload(message, access.device_id, now), qos=0)
        if self._is_new(topic, (dict(cameras), url, wanted, gone)):
            if born and gone:
                self._bring_back(one, url, cameras)
            answered = partial(self._announced, topic, one, gone if born else set())
            self._retain(topic, discovery(access, url, cameras, one.parts, gone), answered)

    def _announced(self, topic: str, one: Announced, removed: set[str], refusal: str | None) -> None:
        if refusal:
            log.warning("The broker keeps this box from Home Assistant: %s.", refused(topic, refusal))
        else:
            one.parts -= removed

    def _withdraw(self, topic: str, settings: Settings, born: bool) -> None:
        one = self._record.topics[topic]
        if not self._is_new(topic, None):
            return
        seconds = OWN_SECONDS if one.device_id == self._access.device_id else FORMER_SECONDS
        if one.withdrawn and abs(time.time() - one.withdrawn) > seconds:
            del self._record.topics[topic]
        elif one.tries >= MAX_HANG_UPS:
            self._withdrawn(topic, True, "it hung up")
        else:
            one.tries += 1
            if one.parts:
                self._listen()
                self._show_faces(one, replace(self._access, device_id=one.device_id), [])
                if born and settings.home_assistant:
                    self._bring_back(one, settings.dashboard_url, {})
            self._retain(topic, "", partial(self._withdrawn, topic, born or not one.parts))

    def _withdrawn(self, topic: str, for_good: bool, refusal: str | None) -> None:
        if refusal:
            log.warning("The broker kept this box from clearing %s (%s). If it is there, clear it.", topic, refusal)
        if refusal or for_good:
            self._record.topics.pop(topic, None)
        elif one := self._record.topics.get(topic):
            one.tries, one.withdrawn = 0, one.withdrawn or time.time()

    def _bring_back(self, one: Announced, url: str, names: Mapping[str, str]) -> None:
        """Just before a removal. Home Assistant removes only what it has discovered since it started."""
        config = discovery(replace(self._access, device_id=one.device_id), url, names, one.parts)
        self._connection.publish(discovery_topic(one.device_id), config)

    def _show_faces(self, one: Announced, access: Access, cameras: list[str]) -> None:
        """They are never retained. A blank, and no earlier face, replaces one whose hit is gone or rejected."""
        for camera in one.last_hits.keys() - cameras:
            self._told.pop(face_topic(access, camera), None)
            if one.last_hits.pop(camera).shown:
                self._connection.publish(face_topic(access, camera), _BLANK, qos=0)
        for camera in cameras:
            last, (when, hit_id) = one.last_hits.get(camera), hits.last_alerting(self._db, camera) or (0.0, "")
            if not last or last.id != hit_id:
                last = one.last_hits[camera] = LastHit(when, hit_id, bool(hit_id) and (not last or when >= last.time))
            if self._is_new(topic := face_topic(access, camera), last):
                face = hit_search.picture(self._db, last.id, "face") if last.shown else None
                self._connection.publish(topic, face or _BLANK, qos=0)

    def _is_new(self, topic: str, content: object) -> bool:
        new = topic not in self._told or self._told[topic] != content
        self._told[topic] = content
        return new

    def _listen(self) -> None:
        if not self._listening:
            self._listening = True
            self._connection.listen(BIRTH)

    def _retain(self, topic: str, text: str, answered: Callable[[str | None], None]) -> None:
        self._record.save(self._db)  # first, so that no crash leaves more on the broker than the record knows
        self._awaited[self._connection.publish(topic, text, retain=True)] = answered
