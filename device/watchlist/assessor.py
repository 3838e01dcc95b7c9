"""Decide who a candidate is, and which of their photos to enrol. Nothing is written here."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from sqlite_utils import Database

from device.recognition.faces.in_photos import unfit
from device.store import people, photos
from device.store.pictures import StoredCrop
from device.watchlist.candidates import Candidate, PhotoSource
from device.watchlist.choice import ChosenFace, SeveralFaces, choose
from device.watchlist.enrolled import MAX_NAMESAKES, Enrolled, Known
from device.watchlist.enrolment_report import Caveat, EnrolmentReport, Refusal
from device.watchlist.likeness import Likeness
from device.watchlist.photo_files import Unusable, decode_photo
from models.arrays import Array
from models.detector import Detector

MAX_PHOTOS = 100
"""For one person. Their template takes the 20 best and most varied."""


@dataclass(frozen=True, eq=False)
class NewPhoto:
    label: str
    digest: str
    crop: StoredCrop
    feature: Array
    guess: ChosenFace | None = None
    """If it was taken from among several faces, with nobody asked."""


@dataclass
class Assessment:
    person: Known | None = None
    """None for someone new."""
    new: list[NewPhoto] = field(default_factory=list)
    """The photos to add."""
    known: int = 0
    """Photos that the person already has."""


@dataclass
class Assessor:
    db: Database
    detector: Detector
    likeness: Likeness
    enrolled: Enrolled
    report: EnrolmentReport
    distinct: set[str] = field(default_factory=set)
    """An export's ids so far. It has said that these are different people, however alike."""
    sampled: dict[str, ChosenFace] = field(default_factory=dict)
    """By digest: faces that were chosen ahead of their candidate's turn."""

    def decide(self, candidate: Candidate, person_id: str | None = None) -> Assessment:
        """With `person_id`, a user vouches that the photos are of that person."""
        exported = candidate.exported
        stated = self.enrolled.get(person_id or (exported.id if exported else ""))
        assessment = Assessment(stated or self.enrolled.with_external_id(candidate.details.external_id))
        questions: list[Refusal] = []
        for offer in candidate.offers:
            try:
                self._read(candidate, offer, assessment)
            except SeveralFaces as error:
                refusal = Refusal(offer.label, str(error), error.choices, error.likely)
                (questions if offer.ask else self.report.refusals).append(refusal)
            except Unusable as error:
                self.report.refusals.append(Refusal(offer.label, str(error)))
        if questions:
            faces = self._faces_of(candidate, assessment)
            self.report.refusals += [self._with_likeliest(question, faces) for question in questions]
            return Assessment()  # all the photos come again with the answer
        if assessment.new:
            face = self.likeness.commonest([photo.feature for photo in assessment.new])
            assessment.person = assessment.person or self._namesake(candidate, face)
            if assessment.person and (theirs := self.enrolled.feature(assessment.person.id)) is not None:
                face = theirs
            if not exported or assessment.person != stated:
                self._sort_out(candidate, assessment, face, vouched=bool(person_id))
            self._drop_repeats(assessment)
        if exported:
            self.distinct.add(exported.id)
        return assessment

    def _read(self, candidate: Candidate, offer: PhotoSource, assessment: Assessment) -> None:
        load = cache(offer.load)
        digest = offer.digest or digest_of(candidate.name, offer.face, load())
        # A user is asked also about a file that is known, since the wrong face may have been taken from it.
        chosen = self._chosen(offer, load()) if offer.ask else None
        for owner in self.enrolled.owners(digest):
            if owner == assessment.person or (not assessment.person and self._could_be(candidate, owner)):
                assessment.person, assessment.known = owner, assessment.known + 1
                return
        if len(assessment.new) + assessment.known >= MAX_PHOTOS:
            raise Unusable(_TOO_MANY)
        chosen = chosen or self.sampled.pop(digest, None) or self._chosen(offer, load())
        guess = chosen if chosen.among > 1 and offer.face is None else None
        if not candidate.exported and (cause := unfit(chosen.crop)):
            raise Unusable(f"{guess}, but {cause}" if guess else cause)
        assessment.new.append(NewPhoto(offer.label, digest, chosen.crop, self.likeness.feature([chosen.crop]), guess))

    def _chosen(self, offer: PhotoSource, loaded: bytes | StoredCrop) -> ChosenFace:
        if isinstance(loaded, bytes):
            return choose(self.detector, decode_photo(loaded), offer.face, offer.ask)
        return ChosenFace(loaded, 0, 1)

    def _faces_of(self, candidate: Candidate, assessment: Assessment) -> list[Array]:
        """What the candidate may look like, by their other photos, or else by whoever has their name."""
        if not assessment.person and assessment.new:
            return [photo.feature for photo in assessment.new]
        alike = [assessment.person] if assessment.person else people.named(self.db, candidate.name, MAX_NAMESAKES)
        return [face for one in alike if (face := self.enrolled.feature(one.id)) is not None]

    def _with_likeliest(self, question: Refusal, theirs: list[Array]) -> Refusal:
        """The face that fits one of theirs, or else still the most prominent."""
        faces = [self.likeness.feature([crop]) for crop in question.choices] if theirs else []
        scores = [max(self.likeness.score(face, one) for one in theirs) for face in faces]
        fits = scores and max(scores) >= self.likeness.fits
        return replace(question, likely=scores.index(max(scores))) if fits else question

    def _could_be(self, candidate: Candidate, person: Known) -> bool:
        keys = {candidate.details.external_id, person.external_id} - {None}
        return len(keys) < 2 and person.id not in self.distinct

    def _namesake(self, candidate: Candidate, face: Array) -> Known | None:
        """Someone of the same name is the same person only if they have the same face."""
        namesakes = self.enrolled.namesakes(candidate.name, face)
        scores = {
            one: self.likeness.score(face, theirs)
            for one in namesakes
            if self._could_be(candidate, one) and (theirs := self.enrolled.feature(one.id)) is not None
        }
        if scores and max(scores.values()) >= self.likeness.same:
            return max(scores, key=scores.__getitem__)
        if scores:
            text = f"someone else named {candidate.name} is enrolled, with another face, so this is a second person"
            self.report.warnings.append(Caveat(candidate.label, "namesake", text, next(iter(scores)).id))
        return None

    def _sort_out(self, candidate: Candidate, assessment: Assessment, face: Array, vouched: bool) -> None:
        """A stranger's face among someone's photos would make that stranger raise hits in their name."""
        name = assessment.person.name if assessment.person else candidate.name
        unlike = [photo for photo in assessment.new if self.likeness.score(photo.feature, face) < self.likeness.fits]
        for photo in unlike:
            text = f"the face is unlike the other photos of {name}"
            if vouched:
                self.report.warnings.append(Caveat(photo.label, "unlike", f"{text}; remove it unless it is theirs"))
            else:
                fix = "enrol a different person separately, or add the photo to this one by hand"
                self.report.refusals.append(Refusal(photo.label, f"{text}; {fix}"))
                assessment.new.remove(photo)

    def _drop_repeats(self, assessment: Assessment) -> None:
        """Another file, or the same under another name, may give the very same crop."""
        held = photos.pictures(self.db, assessment.person.id) if assessment.person else set()
        new, assessment.new = assessment.new, []
        for photo in new:
            if photo.crop.picture in held:
                assessment.known += 1
            elif len(held) >= MAX_PHOTOS:
                self.report.refusals.append(Refusal(photo.label, _TOO_MANY))
            else:
                held.add(photo.crop.picture)
                assessment.new.append(photo)


_TOO_MANY = f"a person has at most {MAX_PHOTOS} photos; remove some first"


def digest_of(name: str, face: int | None, loaded: bytes | StoredCrop) -> str:
    """Of the file with the name that it came under, so that repeating an import finds someone who was renamed."""
    digest = hashlib.sha256(f"{name.casefold()}\0{face}\0".encode())
    digest.update(loaded if isinstance(loaded, bytes) else loaded.picture)
    return digest.hexdigest()


def digested(name: str, offer: PhotoSource) -> PhotoSource:
    """With its digest, unless it cannot be read."""
    with suppress(Unusable):
        return replace(offer, digest=offer.digest or digest_of(name, offer.face, offer.load()))
    return offer
