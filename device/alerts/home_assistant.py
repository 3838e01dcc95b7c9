"""What Home Assistant is told: the box as a device, and the hits that it may have missed."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from sqlite_utils import Database

from device.alerts.access import Access
from device.alerts.events import EXPIRES_SECONDS, hit_message
from device.base.wall_clock import clock_synced
from device.store import hits, people
from device.store.following import review_url
from device.store.outbox import Message

BIRTH = "homeassistant/status"
AGAIN = "hit/again"
"""A subscription to `hit` does not get it, and the event entity's, to `hit/#`, gets both."""

# An event entity wants `event_type` at the top, and passes over an empty object. Only Home Assistant knows which hits
# it has had, so the entity keeps them in `seen`, each behind its expiry, until a later hit finds that past.
_HIT = """
    {% set hit = value_json.data %}{% set mark = hit.expires ~ " " ~ value_json.id %}
    {% set seen = this.attributes.get("seen", []) | select("gt", value_json.time) | list %}
    {% if hit.camera_id == CAMERA and mark not in seen %}{{ {
    "event_type": "late_hit" if hit.late else "hit", "id": value_json.id, "person_id": hit.person.id,
    "name": hit.person.name, "external_id": hit.person.external_id, "reason": hit.person.reason, "list": hit.list,
    "score": hit.score, "near_tie": hit.near_tie, "expires": hit.expires, "url": hit.url, "seen": seen + [mark]
    } | tojson }}{% else %}{}{% endif %}
"""
_ONLINE = """
    {% set cameras = value_json.cameras if value_json is defined else [] %}
    {{ "ON" if cameras | selectattr("id", "eq", CAMERA) | selectattr("status", "eq", "online") | list else "OFF" }}
"""
_WHY = """
    {% set cameras = value_json.cameras if value_json is defined else [] %}
    {% set camera = cameras | selectattr("id", "eq", CAMERA) | first | default({}) %}
    {{ {"status": camera.get("status"), "paused_until": camera.get("paused_until")} | tojson }}
"""


def discovery_topic(device_id: str) -> str:
    return f"homeassistant/device/doorsight-{device_id}/config"


def face_topic(access: Access, camera: str) -> str:
    return access.topic(f"face/{camera}")


def parts(cameras: Collection[str], pictures: bool) -> set[str]:
    """The components' keys. A device needs one at least, and a leader may have no camera."""
    kinds = ("online", "hit", "face") if pictures else ("online", "hit")
    return {"online", *(f"{camera}-{kind}" for camera in cameras for kind in kinds)}


def discovery(access: Access, url: str, names: Mapping[str, str], keys: set[str], gone: Collection[str] = ()) -> str:
    """`names` are the cameras', by id. Those of the keys that are `gone` keep only a platform, which removes them."""
    unique, components = f"doorsight-{access.device_id}", {}
    for key in sorted(keys):
        camera, _, kind = key.rpartition("-")
        one = _component(access, kind, camera, names.get(camera, camera)) | {"unique_id": f"{unique}-{key}"}
        components[key] = {"platform": one["platform"]} if key in gone else one
    device = {"identifiers": [unique], "name": f"Doorsight {access.device_id}", "configuration_url": url}
    origin = {"name": "Doorsight", "sw_version": version("doorsight")}
    return json.dumps({"device": device, "origin": origin, "components": components, "qos": 1})


def _component(access: Access, kind: str, camera: str, name: str) -> dict[str, Any]:
    def template(text: str) -> str:
        return " ".join(text.split()).replace("CAMERA", json.dumps(camera))

    status = access.topic("status")
    if not camera:
        return _connectivity("Box", status, payload_on="online", payload_off="offline")
    if kind == "online":
        health = access.topic("health")
        why = {"json_attributes_topic": health, "json_attributes_template": template(_WHY)}
        return _connectivity(name, health, value_template=template(_ONLINE), availability_topic=status, **why)
    if kind == "face":  # unavailable while the box is away, and so could not tell of an erasure
        topics = {"image_topic": face_topic(access, camera), "availability_topic": status}
        return {"platform": "image", "name": f"{name} last face", **topics}
    return {
        "platform": "event",
        "name": f"{name} hit",
        "state_topic": access.topic("hit/#"),
        "event_types": ["hit", "late_hit"],
        "value_template": template(_HIT),
    }


def _connectivity(name: str, topic: str, **more: str) -> dict[str, Any]:
    return {"platform": "binary_sensor", "device_class": "connectivity", "name": name, "state_topic": topic, **more}


def repeats(db: Database, cameras: Collection[str], dashboard_url: str, now: float) -> Iterator[Message]:
    """The hits that can still be acted on, oldest first. They are read afresh, so none is erased or rejected."""
    for hit in hits.alerting_between(db, now - EXPIRES_SECONDS, now + EXPIRES_SECONDS):
        if hit.camera_id in cameras and (person := people.get(db, hit.person_id)):
            message = hit_message(hit, person, review_url(db, person.id) or dashboard_url, clock_synced())
            yield replace(message, topic=AGAIN, event=message.event | {"type": "doorsight.hit.again"})
