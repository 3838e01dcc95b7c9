"""Where an embedder's profile and its sums over the site's traffic are kept."""

from dataclasses import dataclass, replace
from functools import lru_cache
from importlib import resources
from pathlib import Path

import numpy as np
from sqlite_utils import Database

from device.base.folder import DataFolder
from device.recognition.matching.calibration import Knowledge
from device.recognition.matching.matcher import Matcher
from device.recognition.matching.moments import ENOUGH, Moments
from device.recognition.matching.profile import Profile
from device.store.database import meta, set_meta
from models.catalogue import EMBEDDERS, SFACE
from models.embedder import Embedder
from models.errors import UserError

_parsed = lru_cache(2)(Profile.from_json)
"""A follower may erase hundreds of people in one transaction, and each needs the profile."""


@dataclass(frozen=True)
class _Unloaded:
    """An embedder that is known only by its features."""

    fingerprint: str


def knowledge(folder: DataFolder, fingerprint: str) -> Knowledge | None:
    """For comparing stored features, with no network loaded. None for a user's own model that has no profile."""
    model, profile = EMBEDDERS.get(fingerprint.rpartition("-")[0]), load_profile(folder, _Unloaded(fingerprint))
    # With a profile, the model decides nothing.
    return Matcher(model or SFACE, 1, profile).known if model or profile else None


def load_matcher(db: Database, folder: DataFolder, embedder: Embedder, false_alerts_per_1000: float) -> Matcher:
    """With an empty gallery."""
    return Matcher(embedder.model, false_alerts_per_1000, load_profile(folder, embedder), load_traffic(db, embedder))


def profile_path(folder: DataFolder, embedder: Embedder | _Unloaded) -> Path:
    return folder.profiles / f"{embedder.fingerprint}.json"


def load_profile(folder: DataFolder, embedder: Embedder | _Unloaded) -> Profile | None:
    """The user's own, or else the one that ships with a catalogue model. The shipped populations count either way."""
    if (own := profile_path(folder, embedder)).exists():
        try:
            profile = _parsed(own.read_text())
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UserError(f"{own} is not a profile. Delete it, or run `doorsight calibrate` again.") from error
        return replace(profile, populations=profile.populations + shipped_populations(embedder))
    return shipped_profile(embedder)


def shipped_populations(embedder: Embedder | _Unloaded) -> tuple[Moments, ...]:
    return shipped.populations if (shipped := shipped_profile(embedder)) else ()


def shipped_profile(embedder: Embedder | _Unloaded) -> Profile | None:
    # A user's model has a fingerprint that starts with "own", whatever its id.
    shipped = (
        resources.files("device.recognition.matching") / "profiles" / f"{embedder.fingerprint.rpartition('-')[0]}.json"
    )
    return _parsed(shipped.read_text()) if shipped.is_file() else None


def load_traffic(db: Database, embedder: Embedder) -> Moments | None:
    if (blob := meta(db, f"traffic {embedder.fingerprint}")) is None:
        return None
    values = np.frombuffer(blob, "<f8")
    size = int(values[1])
    return Moments(float(values[0]), values[2 : 2 + size], values[2 + size :].reshape(size, size))


def save_traffic(db: Database, embedder: Embedder, traffic: Moments | None) -> None:
    """Sums over only a few people come too close to being their features, and stay in memory."""
    if traffic and traffic.count >= ENOUGH:
        values = np.concatenate([(traffic.count, len(traffic.mean)), traffic.mean, traffic.second.ravel()])
        set_meta(db, f"traffic {embedder.fingerprint}", values.astype("<f8").tobytes())
