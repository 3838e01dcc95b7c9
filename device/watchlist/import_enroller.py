"""Enrolment for an import, which also brings details up to date, and has a line for each person whom it touches."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlite_utils import Database

from device.recognition.matching.matcher import Matcher
from device.store import exclusions, lists, people, stated
from device.store.database import is_id, lazily
from device.store.following import editing
from device.store.import_reports import LineKind, ReportLine
from device.store.pictures import StoredCrop
from device.watchlist.assessor import Assessment
from device.watchlist.candidates import Candidate, PhotoSource
from device.watchlist.enrolled import Known
from device.watchlist.enroller import Enroller
from device.watchlist.enrolment_report import Caveat, Refusal
from device.watchlist.import_lists import ImportLists
from device.watchlist.live_gallery import site_today
from device.watchlist.photo_files import Unusable
from device.watchlist.recall import EverEnrolled, Past, Recall, WasErased
from models.arrays import Array
from models.load import Models

QUOTED = 80
"""Characters of a value that a line shows."""


@dataclass
class _Turn:
    """What one candidate says, and what comes of it."""

    said: dict[str, Any]
    past: Past
    person: Known | None = None
    changed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)


class ImportEnroller(Enroller):
    _view = EverEnrolled
    _enrolled: EverEnrolled
    _turn: _Turn

    def __init__(
        self, db: Database, models: Models, matcher: Matcher, actor: str, dry_run: bool, list_name: str, recall: Recall
    ) -> None:
        """`list_name` is for those who name no list."""
        super().__init__(db, models, matcher, actor, dry_run)
        self.lists = ImportLists(db, actor, dry_run)
        self._list_name, self._recall = list_name, recall
        self._said: dict[str, dict[str, Any]] = {}
        """By person: what their rows have said so far."""
        self._held: dict[str, dict[str, Any]] = {}
        """By person: their name and details, with this import's changes, which a dry run has not stored."""
        self._counted: set[str] = set()

    def take(self, given: Candidate, past: Past) -> tuple[str | None, list[ReportLine]]:
        """The id of the person, and what became of them."""
        known_as = self._recall.as_now_known(given, past)
        said = {key: value for key, value in vars(given.details).items() if value} | {"name": given.name}
        if given.endless:
            said["expires"] = None
        if named := given.details.list or self._list_name:
            said["list"] = (self.lists.name(named) if is_id(named) else named).casefold()
        turn = self._turn = _Turn(said, past)
        people_before, photos_before = self.report.new_people, self.report.new_photos
        self.enrol(replace(known_as, details=replace(known_as.details, list=self._list_of(given))))
        if not (person := turn.person):
            return None, []
        if added := self.report.new_photos - photos_before:
            turn.changed.append(f"{added} photo{'s' if added > 1 else ''} added")
        for label in past.removed.get(person.id, ()):
            turn.kept.append(f"{'the photo' if label == given.label else label} stays removed")
        parts: dict[LineKind, list[str]] = {
            "new" if self.report.new_people > people_before else "changed": turn.changed,
            "kept": turn.kept,
        }
        name = self._held[person.id]["name"]
        lines = [
            ReportLine(kind, name, given.label, "; ".join(what), person.id) for kind, what in parts.items() if what
        ]
        return person.id, lines

    def _list_of(self, candidate: Candidate) -> str:
        """A name or an id."""
        if not (named := candidate.details.list):
            return self._list_name
        return self.lists.exported.get(named) or lists.unambiguous(self._db, named)

    def _assess(self, candidate: Candidate, person_id: str | None) -> Assessment:
        """The same file under another name has another digest, but gives the very same crop."""
        found = super()._assess(candidate, person_id)
        if not found.person and any(self._recall.bars(photo.crop) for photo in found.new):
            raise WasErased
        return found

    def _changes(self, candidate: Candidate, person: Known, new: bool) -> dict[str, Any]:
        """A blank says nothing, and the first row wins. What an earlier import said too undoes no edit made since."""
        turn, earlier = self._turn, self._said.setdefault(person.id, {})
        turn.person = person
        may_rename = candidate.exported or (person.external_id and person.external_id == candidate.details.external_id)
        clash = [key for key, value in turn.said.items() if earlier.get(key, value) != value]
        if clash := [key for key in clash if key != "name" or may_rename]:
            self._caveat(candidate, f"an earlier row gives {person.name} another {' and '.join(clash)}, which stays")
        turn.said = {key: value for key, value in turn.said.items() if key not in earlier}
        earlier |= turn.said
        changes = {} if new else self._differences(candidate, person, bool(may_rename))
        if new:
            self._introduce(candidate, person)
        if key := self._held[person.id]["external_id"]:
            self._enrolled.given_ids[key] = person.id
        return changes

    def _introduce(self, candidate: Candidate, person: Known) -> None:
        held = vars(candidate.details) | {"name": person.name, "list": self._list_key(candidate)}
        self._held[person.id] = held
        self._counted.add(person.id)
        shown = (key for key in ("list", "external_id", "expires") if held[key])
        self._turn.changed += [f"{key.replace('_', ' ')} {self._shown(key, held[key])}" for key in shown]

    def _differences(self, candidate: Candidate, person: Known, may_rename: bool) -> dict[str, Any]:
        turn, changes = self._turn, {}
        if first := person.id not in self._held:
            stored = people.require(self._db, person.id)
            self._held[person.id] = vars(stored.details) | {"name": stored.name}
            self.report.people.append(person.id)
        held = self._held[person.id]
        # A photo's digest covers the name that it came under, which is all there is to go by after an older import.
        repeated = {"name": person.id in turn.past.owners and not candidate.exported}
        repeated |= stated.repeated(self._db, person.id, turn.said)
        for key, value in turn.said.items():
            if key == "list":
                value = self.lists.find(candidate.details.list) if repeated.get(key) else self._list_key(candidate)
            if value == held[key] or (key == "name" and not may_rename and not repeated[key]):
                continue
            was = f"{key.replace('_', ' ')} {self._shown(key, held[key])}"
            if repeated.get(key):
                turn.kept.append(f"{was} stays, as edited here")
            else:
                turn.changed.append(f"{was} → {self._shown(key, value)}")
                changes[key] = held[key] = value
        if changes and person.id not in self._counted:
            self._counted.add(person.id)
            self.report.updated_people += 1
        if (first or "expires" in changes) and held["expires"] and held["expires"] < site_today():
            text = f"the entry expired on {held['expires']}, so {held['name']} will not match"
            self.report.warnings.append(Caveat(candidate.label, "expired", text))
        return changes

    def _list_key(self, candidate: Candidate) -> str:
        """The list is made if it is new."""
        name = candidate.details.list or lists.FIRST
        if not (key := self.lists.find(name)):
            self._warn_of_new_list(candidate)
            key = self.lists.add(name, True)
        return key

    def _shown(self, key: str, value: Any) -> str:
        if key == "list":
            return self.lists.described(value)
        if key == "expires":
            return str(value or "never")
        return f"“{value[:QUOTED]}{'…' if value[QUOTED:] else ''}”" if value else "blank"

    def _write(
        self, candidate: Candidate, person: Known, found: Assessment, feature: Array | None, changes: dict[str, Any]
    ) -> None:
        super()._write(candidate, person, found, feature, changes)
        self._note(person.id, self._turn.said)
        self._restore_exclusions(candidate, person.id)

    def _note(self, person_id: str, said: dict[str, Any]) -> None:
        with lazily(self._db), editing(self._db):
            stated.note(self._db, people.require(self._db, person_id).id, said)

    def _restore_exclusions(self, candidate: Candidate, person_id: str) -> None:
        """Each only once, since a user may have removed it."""
        for offers, expires in candidate.exported.exclusions if candidate.exported else ():
            held = {exclusions.picture(self._db, one.id) for one in exclusions.of(self._db, person_id)}
            days, said = min((expires - time.time()) / 86_400, exclusions.MAX_DAYS), {offers[0].label: expires}
            if days > 0 and not stated.repeated(self._db, person_id, said) and (views := list(self._views(offers))):
                if held.isdisjoint(view.picture for view in views):
                    exclusions.add(self._db, person_id, views[0], self._actor, days, more=views[1:])
                self._note(person_id, said)

    def _views(self, offers: Sequence[PhotoSource]) -> Iterator[StoredCrop]:
        for offer in offers[: exclusions.MAX_VIEWS]:
            try:
                if isinstance(crop := offer.load(), StoredCrop):
                    yield crop
            except Unusable as error:
                self.report.refusals.append(Refusal(offer.label, str(error)))
