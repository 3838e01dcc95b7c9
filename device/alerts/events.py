"""The payloads of MQTT and of webhooks: CloudEvents 1.0 in JSON."""

import base64
import json
import uuid
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from device.store.database import new_id
from device.store.hits import HitRecord
from device.store.outbox import Message
from device.store.people import Person

LATE_SECONDS = 10
EXPIRES_SECONDS = 60
"""After this long the person has probably gone, and no automation should act on the hit."""


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def message(topic: str, event_id: str, time: float, data: dict[str, Any], hit_id: str | None = None) -> Message:
    event = {
        "specversion": "1.0",
        "id": event_id,
        "type": f"doorsight.{topic}",
        "time": timestamp(time),
        "datacontenttype": "application/json",
        "data": data,
    }
    return Message(topic, time, event, hit_id)


def hit_message(
    hit: HitRecord, person: Person | None, dashboard_url: str, clock_synced: bool, topic: str = "hit"
) -> Message:
    """Only a trial is on no person."""
    name, external_id, reason = (person.name, person.external_id, person.reason) if person else ("Test", None, "")
    data = {
        "person": {"id": hit.person_id, "name": name, "external_id": external_id, "reason": reason},
        "list": hit.list,
        "camera": hit.camera,
        "camera_id": hit.camera_id,
        "score": round(hit.score, 4),
        "threshold": round(hit.threshold, 4),
        "near_tie": hit.near_tie,
        "expires": timestamp(hit.time + EXPIRES_SECONDS),
        "clock_synced": clock_synced,
        "url": f"{dashboard_url}/hits/{hit.id}" if topic == "hit" else dashboard_url,  # a test is not stored
    }
    made = message(topic, hit.id, hit.time, data, hit.id)
    return replace(made, list_id=person.list_id if person else None, camera_id=hit.camera_id)


def review_message(hit_id: str, verdict: str, reviewer: str, time: float) -> Message:
    """`verdict` is "confirmed" or "rejected", and `reviewer` a user's name.

    Give it to `outbox.add` in the verdict's transaction. It goes out after its hit, and is erased with it.
    """
    event_id = uuid.uuid5(uuid.NAMESPACE_OID, f"{hit_id} {verdict} {reviewer} {time}").hex  # the same at every box
    return message("review", event_id, time, {"hit_id": hit_id, "verdict": verdict, "reviewer": reviewer}, hit_id)


def trial_message(time: float, dashboard_url: str, clock_synced: bool) -> Message:
    """A hit on nobody, for trying out what listens."""
    hit = HitRecord(new_id(), "test", "test", "test", "test", True, time, 1.0, 0.5, False, None, None)
    return hit_message(hit, None, dashboard_url, clock_synced, "test")


def is_late(message: Message, now: float) -> bool:
    return abs(now - message.time) > LATE_SECONDS


def is_expired(message: Message, now: float) -> bool:
    return abs(now - message.time) > EXPIRES_SECONDS


def payload(message: Message, device_id: str, now: float, pictures: bool = False) -> str:
    """The message as it is sent now. Only `late` differs from one delivery to the next."""
    data = message.event["data"] | {"late": is_late(message, now)}
    if "person" in data and "reason" not in data["person"]:  # release 0.1.0 left it waiting
        data["person"] = data["person"] | {"external_id": None, "reason": ""}
    if pictures and message.face:
        data["picture"] = base64.b64encode(message.face).decode()
    return json.dumps(message.event | {"source": f"/doorsight/{device_id}", "data": data})
