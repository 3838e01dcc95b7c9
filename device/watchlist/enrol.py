"""Enrolment, as commands, pages and the API call it. `matcher` holds the gallery, and is only read."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlite_utils import Database

from device.faces.crop import Crop
from device.faces.stills import cut_out, detect_faces, unfit
from device.matching.matcher import Matcher
from device.store import features, people, photos
from device.store.guard import editing
from device.store.people import NO_DETAILS, Details
from device.watchlist.photos import decode_photo, read_photo
from device.watchlist.report import Refusal, Report
from models.errors import UserError
from models.load import Models


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes = field(repr=False)
    face: int | None = None
    """Which of a refusal's choices to take, from 0."""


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
) -> Report:
    """Nobody is added unless a picture is fit. Someone of the same name and the same face gets the photos instead."""
    return _add(db, models, None, name, pictures, actor, details)


def add_photos(
    db: Database, models: Models, matcher: Matcher, person_id: str, pictures: Sequence[Picture], actor: str
) -> Report:
    """The user has said who it is, so a face that is unlike them gets only a warning."""
    return _add(db, models, person_id, people.require(db, person_id).name, pictures, actor, NO_DETAILS)


def refresh(db: Database, models: Models, person_id: str) -> None:
    """Store a person's features again, after a photo or an exclusion came or went. A running daemon also does so."""
    features.embed(db, models.embedder, [person_id])


def _add(
    db: Database,
    models: Models,
    person_id: str | None,
    name: str,
    pictures: Sequence[Picture],
    actor: str,
    details: Details,
) -> Report:
    report = Report()
    for picture in pictures:
        label = "the face" if isinstance(picture, Crop) else picture.name
        try:
            if isinstance(picture, Crop):
                crop = picture
            else:
                image = read_photo(picture) if isinstance(picture, Path) else decode_photo(picture.data)
                if not (faces := detect_faces(models.detector, image)):
                    raise UserError("No face was found.")
                crop = cut_out(models.detector, image, faces[0])
            if cause := unfit(crop):
                raise UserError(cause)
        except UserError as error:
            report.refusals.append(Refusal(label, str(error)))
            continue
        with editing(db):
            report.new_people += not person_id
            person_id = person_id or people.add(db, name, actor, details)
            photos.add(db, person_id, crop, hashlib.sha256(crop.image.tobytes()).hexdigest(), actor)
        report.people, report.new_photos = [person_id], report.new_photos + 1
    if person_id:
        refresh(db, models, person_id)
    return report
