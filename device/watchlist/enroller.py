"""Enrol candidates one at a time, each in a transaction of their own, and report on them."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from device.recognition.faces.in_photos import weakness
from device.recognition.matching.matcher import Matcher
from device.store import exclusions, features, lists, people, photos
from device.store.database import is_id, new_id
from device.store.following import check_editable, editing
from device.store.pictures import StoredCrop
from device.watchlist.assessor import Assessment, Assessor, NewPhoto
from device.watchlist.candidates import Candidate, PhotoSource
from device.watchlist.enrolled import Enrolled, Known
from device.watchlist.enrolment_report import Caveat, EnrolmentReport, Refusal
from device.watchlist.export_index import ExportedList
from device.watchlist.kept import left_alone
from device.watchlist.likeness import Likeness
from device.watchlist.live_gallery import site_today
from device.watchlist.photo_files import Unusable
from models.arrays import Array
from models.load import Models


class Enroller:
    def __init__(self, db: Database, models: Models, matcher: Matcher, actor: str, dry_run: bool = False) -> None:
        check_editable(db)
        self.report = EnrolmentReport()
        self._db, self._actor, self._dry_run = db, actor, dry_run
        self._likeness = Likeness(matcher, models.embedder)
        self._enrolled = Enrolled(db, self._likeness)
        self._assessor = Assessor(db, models.detector, self._likeness, self._enrolled, self.report)
        self._stated: dict[str, dict[str, Any]] = {}
        """By person: the details that earlier candidates gave."""
        self._new_lists: set[str] = set()

    def enrol(self, candidate: Candidate, person_id: str | None = None) -> None:
        """Raises UserError for a name or details that cannot be stored."""
        name, details = people.tidied(candidate.name, candidate.details)
        candidate = replace(candidate, name=name, details=details)
        found = self._assessor.decide(candidate, person_id)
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
        changes = self._changes(candidate, person) if new or candidate.updates else self._keep(candidate, person)
        if self._dry_run:
            if feature is not None:
                self._enrolled.plan(person, feature, [photo.digest for photo in found.new])
        else:
            self._write(candidate, person, found, feature, changes)
        self._warn(candidate, person, found)
        if feature is not None:
            self._likeness.add(person.id, feature)
        self.report.new_people += new
        self.report.new_photos += len(found.new)
        self.report.known_photos += found.known
        self.report.updated_people += bool(changes)

    def restore_list(self, exported: ExportedList) -> None:
        """An export adds lists. It changes none, except the first while nobody is on the watchlist."""
        db, name = self._db, exported.name
        stored = {one.id: one for one in lists.everyone(db)}
        same = stored.get(lists.named(db, name) or "")
        self._new_lists.add(name.casefold())
        if exported.id == lists.FIRST and (not same or same.id == lists.FIRST) and not db.table("people").count:
            if not self._dry_run and (not same or (same.name, same.alerts) != (name, exported.alerts)):
                lists.edit(db, lists.FIRST, self._actor, name=name, alerts=exported.alerts)
        elif not same and not self._dry_run:
            lists.add(db, name, exported.alerts, self._actor)
        elif same and same.alerts != exported.alerts:
            here = "alerts here, and only logs" if same.alerts else "only logs here, and alerts"
            self.report.warnings.append(Caveat(name, "details", f"this list {here} in the export; it stays as it is"))

    def _changes(self, candidate: Candidate, person: Known) -> dict[str, Any]:
        """What the candidate says anew of someone who is enrolled. A blank says nothing, and the first row wins."""
        given = {key: value for key, value in vars(candidate.details).items() if value}
        if candidate.exported or (person.external_id and person.external_id == candidate.details.external_id):
            given["name"] = candidate.name
        stored = people.get(self._db, person.id)
        if stored and person.id not in self._stated:
            self.report.people.append(person.id)
        if "list" in given:
            given["list"] = lists.lookup(self._db, given["list"]) or self._new_list(candidate)
        earlier = self._stated.setdefault(person.id, {})
        if clash := [key for key, value in given.items() if earlier.setdefault(key, value) != value]:
            self._caveat(candidate, f"an earlier row gives {person.name} another {' and '.join(clash)}, which stays")
        if not stored:
            return {}
        held = vars(stored.details) | {"name": stored.name}
        changes = {key: earlier[key] for key in given if earlier[key] != held[key]}
        if "list" in changes:
            to = {one.id: one.name for one in lists.everyone(self._db)}.get(changes["list"], candidate.details.list)
            self._caveat(candidate, f"{stored.name} moves from the list {stored.list} to {to}")
        return changes

    def _keep(self, candidate: Candidate, person: Known) -> dict[str, Any]:
        """No changes, and a word on whatever the candidate says otherwise."""
        self.report.people.append(person.id)
        self.report.warnings += left_alone(self._db, candidate, people.require(self._db, person.id))
        return {}

    def _new_list(self, candidate: Candidate) -> str:
        """It alerts, so that a misspelt list cannot silence anyone. Returns its id, or in a dry run its name."""
        if is_id(name := candidate.details.list):
            return lists.id_of(self._db, name)  # it has just been removed, and its id is no name for a new one
        if name.casefold() not in self._new_lists:
            self._new_lists.add(name.casefold())
            self._caveat(candidate, f"the list {name} is new, and alerts; change that if it should only log")
        return name.casefold() if self._dry_run else lists.add(self._db, name, True, self._actor)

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
        self._restore_exclusions(candidate, person.id)
        if features.of(db, embedder.fingerprint, person.id) is None:
            features.embed(db, embedder, [person.id])

    def _restore_exclusions(self, candidate: Candidate, person_id: str) -> None:
        for offers, expires in candidate.exported.exclusions if candidate.exported else ():
            held = {exclusions.picture(self._db, one.id) for one in exclusions.of(self._db, person_id)}
            days = min((expires - time.time()) / 86_400, exclusions.MAX_DAYS)
            if days > 0 and (views := list(self._views(offers))) and held.isdisjoint(view.picture for view in views):
                exclusions.add(self._db, person_id, views[0], self._actor, days, more=views[1:])

    def _views(self, offers: Sequence[PhotoSource]) -> Iterator[StoredCrop]:
        for offer in offers[: exclusions.MAX_VIEWS]:
            try:
                if isinstance(crop := offer.load(), StoredCrop):
                    yield crop
            except Unusable as error:
                self.report.refusals.append(Refusal(offer.label, str(error)))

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
        expires = candidate.details.expires if candidate.updates or not found.person else None
        if expires and expires < site_today():
            text = f"the entry expired on {expires}, so {candidate.name} will not match"
            self.report.warnings.append(Caveat(candidate.label, "expired", text))

    def _warn_if_guessed(self, photo: NewPhoto) -> None:
        if guess := photo.guess:
            text = f"it shows {guess.among} faces, and face {guess.number + 1} from the left was taken"
            self.report.warnings.append(Caveat(photo.label, "several", text, faces=guess.among, face=guess.number))

    def _warn_if_hard(self, photo: NewPhoto) -> None:
        if cause := weakness(photo.crop):
            text = f"the face is {cause}, so it will be hard to match; add a better photo if there is one"
            self.report.warnings.append(Caveat(photo.label, "poor", text))
        elif self._likeness.is_crowded(photo.feature):
            text = "the face has many look-alikes, so it needs a closer match and may be missed; more photos help"
            self.report.warnings.append(Caveat(photo.label, "crowded", text))

    def _caveat(self, candidate: Candidate, text: str) -> None:
        self.report.warnings.append(Caveat(candidate.label, "details", text))
