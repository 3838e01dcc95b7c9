"""The settings, and which of them can change while the daemon runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from device.base.addresses import parse_broker, parse_listen, parse_public_url

PREFIX = "DOORSIGHT_"
AT_START = ("listen", "device_id", "embedder", "runtime", "accepted_licences", "decoder", "skip_still_video")
"""A change to one of these waits for a restart."""
RETENTION = ("keep_unmatched_minutes", "keep_hits_days", "keep_audit_days", "quota_mb")
"""Lowering one of these can erase records."""


def _checked_by(parse: Any) -> AfterValidator:
    def check(text: str) -> str:
        if text:
            parse(text)
        return text

    return AfterValidator(check)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    false_alerts_per_1000: float = Field(1, gt=0, le=200)
    """How many of 1,000 passing strangers may raise a hit. Raising it finds more listed people, and accuses more."""

    listen: Annotated[str, _checked_by(parse_listen), Field(min_length=1)] = "127.0.0.1:8080"
    """The dashboard's HOST:PORT. It speaks plain HTTP, so put a TLS proxy in front before leaving loopback."""
    public_url: Annotated[str, _checked_by(parse_public_url)] = ""
    """The dashboard's address as others reach it, for the links in hits. By default, `listen`."""

    mqtt: Annotated[str, _checked_by(parse_broker), Field(repr=False)] = ""
    """The broker, as mqtts://USER:PASSWORD@HOST:PORT, or mqtt:// for no TLS. By default, that of `broker.json`."""
    mqtt_ca: Path | None = None
    """A PEM file with the broker's private certificate authority. By default, the system's authorities."""
    mqtt_certificate: Path | None = None
    """A PEM file with this box's client certificate, for a broker that asks for one."""
    mqtt_key: Path | None = None
    """A PEM file with that certificate's key, unless it is in the same file."""
    mqtt_pictures: bool = False
    """Send the face with each hit. Every subscriber then receives pictures of people who may be innocent."""
    home_assistant: bool = False
    """Announce the box and its cameras to Home Assistant."""
    device_id: str = Field("", pattern=r"^[A-Za-z0-9_-]{0,64}$")
    """This box's name in MQTT topics: letters, digits, `-` and `_`. By default, an id drawn on first use."""

    embedder: str = "auto"
    """A catalogue id, or the path of a manifest. `auto` is auraface-r100 with TensorRT, and sface otherwise."""
    runtime: Literal["auto", "tensorrt", "cuda", "cpu"] = "auto"
    """What runs the networks. `auto` takes the best that works; one that is named and missing is an error."""
    accepted_licences: list[str] = []
    """The ids of models whose restricted licence you accept."""
    decoder: Literal["auto", "ffmpeg", "gstreamer"] = "auto"
    """What decodes cameras. `auto` is GStreamer where it has Jetson's hardware decoder."""
    skip_still_video: bool = True
    """Leave a still scene undecoded where the stream safely shows its changes. Without it, an empty door costs more."""

    two_person_review: bool = False
    """A hit is confirmed only once two different users have confirmed it."""

    keep_unmatched_minutes: float = Field(15, ge=0, le=60 * 24 * 30)
    """How long a pass that matched nobody is kept. With 0 it is never written."""
    keep_hits_days: float = Field(30, gt=0, le=3650)
    """How long hits that are not on hold, their pictures, and imports' reports are kept."""
    keep_audit_days: float = Field(365, gt=0, le=3650)
    """How long the audit trail, and the counts in reports, are kept."""
    quota_mb: float = Field(10_000, gt=0)
    """The most that the pictures of passes and hits may take. Past it the oldest go early, unmatched passes first."""

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, about: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(about.field_name)].annotation is float:
            raise ValueError("it should be a number")
        return value

    @property
    def dashboard_url(self) -> str:
        return self.public_url.rstrip("/") or f"http://{self.listen}"

    def plain(self) -> dict[str, Any]:
        """As TOML and JSON can hold them, with whole numbers as such."""
        values = self.model_dump(mode="json")
        return values | {name: int(one) for name, one in self if isinstance(one, float) and one == int(one) < 1e15}

    def shown(self) -> dict[str, Any]:
        """As `plain`, with no password."""
        return self.plain() | {"mqtt": self.mqtt and parse_broker(self.mqtt).masked}


@dataclass
class LiveSettings:
    """What the daemon's parts are handed. Each reads `current` at the time of use, and keeps no copy."""

    current: Settings
    """It is replaced and never changed, so any thread may read it."""


def awaiting_restart(started_with: Mapping[str, Any], wanted: Settings) -> list[str]:
    """`started_with` is as `Settings.shown` gives it."""
    values, any_port = wanted.shown(), ["listen"] if wanted.listen.endswith(":0") else []
    return [name for name in AT_START if values[name] != started_with.get(name) and name not in any_port]
