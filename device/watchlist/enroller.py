"""Enrol candidates one at a time, each in a transaction of their own, and report on them."""

from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from device.recognition.faces.in_photos import weakness
from device.recognition.matching.matcher import Matcher
from device.store import features, lists, people, photos
from device.store.database import is_id, new_id
from device.store.following import check_editable, editing
from device.watchlist.assessor import Assessment, Assessor, NewPhoto
from device.watchlist.candidates import Candidate
from device.watchlist.enrolled import Enrolled, Known
from device.watchlist.enrolment_report import Caveat, EnrolmentReport
from device.watchlist.kept import left_alone
from device.watchlist.likeness import Likeness
from device.watchlist.live_gallery import site_today
from models.arrays import Array
from models.load import Models


class Enroller:
    _view = Enrolled
    """How it looks people up."""

    def __init__(self, db: Database, models: Models, matcher: Matcher, actor: str, dry_run: bool = False) -> None:
        check_editable(db)
        self.report = EnrolmentReport()
        self._db, self._actor, self._dry_run = db, actor, dry_run
        self._likeness = Likeness(matcher, models.embedder)
        self._enrolled = self._view(db, self._likeness)
        self.assessor = Assessor(db, models.detector, self._likeness, self._enrolled, self.report)

    def enrol(self, candidate: Candidate, person_id: str | None = None) -> None:
        """Raises UserError for a name or details that cannot be stored."""
        name, details = people.tidied(candidate.name, candidate.details)
        candidate = replace(candidate, name=name, details=details)
        if is_id(details.list):
            lists.id_of(self._db, details.list)  # a removed list's id is no name for a new one
        found = self._assess(candidate, person_id)
        if person_id:
            people.require(self._db, person_id)  # nobody who was erased meanwhile comes back as someone new
        if not found.new and not found.known:
            return
        new = not found.person
        person = found.person or Known(
            candidate.exported.id if candidate.exported else new_id(), name, details.external_id
        )
        feature = found.new[0].feature if found.new else None
        if len(found.new) > 1:
            feature = self._likeness.feature([photo.crop for photo in found.new])
        changes = self._changes(candidate, person, new)
        if self._dry_run:
            if feature is not None:
                self._enrolled.plan(person, feature, [photo.digest for photo in found.new])
        else:
            self._write(candidate, person, found, feature, changes)
            if features.of(self._db, self._likeness.embedder.fingerprint, person.id) is None:
                features.embed(self._db, self._likeness.embedder, [person.id])
        self._warn(candidate, person, found)
        if feature is not None:
            self._likeness.add(person.id, feature)
        self.report.new_people += new
        self.report.new_photos += len(found.new)
        self.report.known_photos += found.known

    def _assess(self, candidate: Candidate, person_id: str | None) -> Assessment:
        return self.assessor.decide(candidate, person_id)

    def _changes(self, candidate: Candidate, person: Known, new: bool) -> dict[str, Any]:
        """To the details of someone who is enrolled: none, and a word on whatever the candidate says otherwise."""
        if not new:
            self.report.people.append(person.id)
            self.report.warnings += left_alone(self._db, candidate, people.require(self._db, person.id))
        elif candidate.details.list and not lists.lookup(self._db, candidate.details.list):
            self._warn_of_new_list(candidate)
            lists.add(self._db, candidate.details.list, True, self._actor)
        return {}

    def _warn_of_new_list(self, candidate: Candidate) -> None:
        """It alerts, so that a misspelt list cannot silence anyone."""
        name = candidate.details.list
        self._caveat(candidate, f"the list {name} is new, and alerts; change that if it should only log")

    def _write(
        self, candidate: Candidate, person: Known, found: Assessment, feature: Array | None, changes: dict[str, Any]
    ) -> None:
        db, actor, embedder = self._db, self._actor, self._likeness.embedder
        with editing(db):
            if found.person:
                people.edit(db, person.id, actor, **changes)
            else:
                created = candidate.exported.created if candidate.exported else None
                people.add(db, person.name, actor, candidate.details, person_id=person.id, created=created)
                self.report.people.append(person.id)
            for photo in found.new:
                photos.add(db, person.id, photo.crop, photo.digest, actor)
            if not found.person and feature is not None:
                features.put(db, embedder.fingerprint, person.id, feature)

    def _warn(self, candidate: Candidate, person: Known, found: Assessment) -> None:
        named = {person.id}
        for photo in found.new:
            if other := next((one for one in self._enrolled.lookalikes(photo.feature) if one.id not in named), None):
                named.add(other.id)
                text = f"the face resembles {other.name}, who is also enrolled; their hits may be mixed up"
                self.report.warnings.append(Caveat(photo.label, "resembles", text, other.id))
        for photo in found.new:
            self._warn_if_guessed(photo)
            self._warn_if_hard(photo)
        expires = candidate.details.expires if not found.person else None
        if expires and expires < site_today():
            text = f"the entry expired on {expires}, so {candidate.name} will not match"
            self.report.warnings.append(Caveat(candidate.label, "expired", text))

    def _warn_if_guessed(self, photo: NewPhoto) -> None:
        if guess := photo.guess:
            self.report.warnings.append(
                Caveat(photo.label, "several", str(guess), faces=guess.among, face=guess.number)
            )

    def _warn_if_hard(self, photo: NewPhoto) -> None:
        if cause := weakness(photo.crop):
            text = f"the face is {cause}, so it will be hard to match; add a better photo if there is one"
            self.report.warnings.append(Caveat(photo.label, "poor", text))
        elif self._likeness.is_crowded(photo.feature):
            text = "the face has many look-alikes, so it needs a closer match and may be missed; more photos help"
            self.report.warnings.append(Caveat(photo.label, "crowded", text))

    def _caveat(self, candidate: Candidate, text: str) -> None:
        self.report.warnings.append(Caveat(candidate.label, "details", text))
