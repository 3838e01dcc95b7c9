"""The face that is searched for. It gets the feature that enrolling it would give."""

from dataclasses import dataclass

from sqlite_utils import Database

from device.recognition.faces.in_photos import unfit
from device.recognition.matching.gallery import Gallery
from device.recognition.templates.photo_feature import feature_of
from device.store import features, passes
from device.store.pictures import StoredCrop
from device.watchlist.pass_faces import fit_faces
from models.arrays import Array
from models.embedder import Embedder
from models.errors import UserError


@dataclass(frozen=True, eq=False)
class Query:
    feature: Array
    picture: bytes = b""
    """A photo's face, as JPEG. A person's or a pass's stays in the database."""
    flaw: str | None = None
    """Why enrolment would refuse it. Such faces resemble each other, so passes are ranked and none is a match."""
    exclusions: Array | None = None
    person_id: str | None = None
    pass_id: str | None = None

    @property
    def warning(self) -> str | None:
        return self.flaw and f"No pass can count as a match, since {self.flaw}. They are only ranked."


def of_photo(embedder: Embedder, face: StoredCrop) -> Query:
    return Query(feature_of(embedder, [face]), face.picture, unfit(face))


def of_person(db: Database, embedder: Embedder, gallery: Gallery, person_id: str) -> Query:
    if (feature := features.of(db, embedder.fingerprint, person_id)) is None:
        raise UserError("This person's features are still being made. Try again in a minute.")
    return Query(feature, exclusions=gallery.exclusions.get(person_id), person_id=person_id)


def of_pass(db: Database, embedder: Embedder, record: passes.StoredPass) -> Query:
    if not (pooled := passes.pooled(db, record.id)):
        raise UserError("This pass has no usable face. Start from another, or from a photo.")
    fit = fit_faces(embedder, record.width, pooled)
    flaw = None if fit else "no view in the pass is large and clear enough"
    return Query(feature_of(embedder, fit or pooled[:1]), flaw=flaw, pass_id=record.id)
