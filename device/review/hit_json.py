"""Hits and reviews as JSON, for the API and for exports."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from device.alerts.events import timestamp

Verdict = Literal["confirmed", "rejected"]


class Output(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)

    @classmethod
    def exported(cls, record: object) -> dict[str, Any]:
        """With times and scores as short as they are in MQTT."""
        return {key: _short(value) for key, value in cls.model_validate(record)}


class HitJson(Output, title="Hit"):
    id: str
    time: datetime
    last_seen: datetime
    person_id: str
    name: str
    external_id: str | None
    reason: str
    """Why the person is listed. Like `name` and `external_id`, it is as it stands now."""
    list: str
    alerts: bool
    camera_id: str
    camera: str
    score: float
    threshold: float
    near_tie: bool
    runner_up_id: str | None
    runner_up_name: str | None
    runner_up_score: float | None
    verdict: Verdict | None
    held: bool


class ReviewJson(Output, title="Review"):
    id: str
    hit_id: str
    user_id: str
    user: str
    verdict: Verdict
    note: str
    time: datetime
    exclusion_id: str | None


def _short(value: Any) -> Any:
    if isinstance(value, datetime):
        return timestamp(value.timestamp())
    return round(value, 4) if isinstance(value, float) else value
