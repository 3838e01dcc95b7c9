"""Settings that need a restart: one TOML file, overridden by DOORSIGHT_* variables, overridden by options."""

import difflib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from device.base.addresses import parse_broker, parse_listen, parse_public_url
from models.errors import UserError
from models.toml import read_toml

PREFIX = "DOORSIGHT_"
FOLDER_VARIABLES = ("data", "models", "config", "eval_data")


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
    """The broker, as mqtts://USER:PASSWORD@HOST:PORT, or mqtt:// for no TLS. With none, nothing is published."""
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

    two_person_review: bool = False
    """A hit is confirmed only once two different users have confirmed it."""

    keep_unmatched_minutes: float = Field(15, ge=0, le=60 * 24 * 30)
    """How long a pass that matched nobody is kept. With 0 it is never written."""
    keep_hits_days: float = Field(30, gt=0, le=3650)
    """How long hits and their pictures are kept, unless on hold."""
    keep_audit_days: float = Field(365, gt=0, le=3650)
    """How long the audit trail is kept."""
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


@dataclass
class LiveSettings:
    """What the daemon's parts are handed. Each reads `current` at the time of use, and keeps no copy."""

    current: Settings
    """It is replaced and never changed, so any thread may read it."""


def load_settings(file: Path | None, **options: str | None) -> Settings:
    written = _beside(file, read_toml(file)) if file else {}
    for key in written.keys() - Settings.model_fields.keys():
        nearest = difflib.get_close_matches(key.lower(), Settings.model_fields, n=1, cutoff=0)[0]
        raise UserError(f"{file} has an unknown setting, {key!r}. The nearest known one is {nearest!r}.")
    _refuse_misspelt_variables()
    try:
        given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        return Settings(**(written | EnvSettingsSource(Settings)() | given))
    except ValidationError as error:
        # The value is left out: it may hold a password.
        problem = error.errors()[0]
        reason = problem["msg"].removeprefix("Value error, ").rstrip(".")
        raise UserError(f"The setting {problem['loc'][0]} is wrong: {reason[0].lower()}{reason[1:]}.") from None
    except SettingsError as error:
        raise UserError(f'A {PREFIX} variable is wrong: {error}. Write a list as ["a", "b"].') from None


def _beside(file: Path, written: dict[str, Any]) -> dict[str, Any]:
    """A path in the file means the same wherever the command is run from."""
    paths = {key for key, field in Settings.model_fields.items() if field.annotation == Path | None}
    return written | {
        key: str(file.parent / Path(value).expanduser()) if value else None
        for key, value in written.items()
        if isinstance(value, str) and (key in paths or (key == "embedder" and value.endswith(".toml")))
    }


def _refuse_misspelt_variables() -> None:
    known = [*Settings.model_fields, *FOLDER_VARIABLES]
    for variable in os.environ:
        key = variable.removeprefix(PREFIX).lower()
        if variable.startswith(PREFIX) and key not in known:
            for nearest in difflib.get_close_matches(key, known, n=1, cutoff=0.75):
                raise UserError(f"{variable} is not a setting. The nearest known one is {PREFIX}{nearest.upper()}.")
