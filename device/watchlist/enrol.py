"""Enrolment, as commands, pages and the API call it. `matcher` holds the gallery, and is only read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sqlite_utils import Database

from device.recognition.faces.crop import Crop
from device.recognition.matching.matcher import Matcher
from device.store import people
from device.store.people import NO_DETAILS, Details
from device.store.pictures import as_stored
from device.watchlist.candidates import Candidate, PhotoSource
from device.watchlist.enroller import Enroller
from device.watchlist.enrolment_report import EnrolmentReport
from device.watchlist.photo_files import read_file
from models.errors import UserError
from models.load import Models


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes | Path = field(repr=False)
    face: int | None = None
    """Which of a refusal's choices to take, from 0."""
    ask: bool = False
    """With several faces and no `face`, enrol nothing, and give the choices."""


Picture = Upload | Path | Crop
"""A photo's bytes, its file, or a face that is already cut out, as from a pass."""


def add_person(
    db: Database,
    models: Models,
    matcher: Matcher,
    name: str,
    pictures: Sequence[Picture],
    actor: str,
    details: Details = NO_DETAILS,
) -> EnrolmentReport:
    """Nobody is added unless a picture is fit. Someone of the same name and face gets the photos, and no details."""
    enroller = Enroller(db, models, matcher, actor)
    name, details = people.tidied(name, details)
    holder = people.with_external_id(db, details.external_id) if details.external_id else None
    if holder and holder.name != name:
        people.check_free(db, details.external_id)
    enroller.enrol(Candidate(name, name, _offers(pictures), details))
    return enroller.report


def add_photos(
    db: Database, models: Models, matcher: Matcher, person_id: str, pictures: Sequence[Picture], actor: str
) -> EnrolmentReport:
    """The user has said who it is, so a face that is unlike them gets only a warning."""
    enroller = Enroller(db, models, matcher, actor)
    name = people.require(db, person_id).name
    enroller.enrol(Candidate(name, name, _offers(pictures)), person_id)
    return enroller.report


def _offers(pictures: Sequence[Picture]) -> list[PhotoSource]:
    if not pictures:
        raise UserError("No photo was given. Choose at least one.")
    return [_offer(picture) for picture in pictures]


def _offer(picture: Picture) -> PhotoSource:
    if isinstance(picture, Crop):
        return PhotoSource("The sighting", partial(as_stored, picture))
    upload = Upload(str(picture), picture) if isinstance(picture, Path) else picture
    data = upload.data
    load = partial(read_file, data) if isinstance(data, Path) else lambda: data
    return PhotoSource(upload.name, load, upload.face, ask=upload.ask)
