"""What an import has to recognise from earlier ones: people who were erased or edited, and photos that were removed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sqlite_utils import Database

from device.store import erasure, people, photos, stated
from device.store.database import has, new_id
from device.store.pictures import StoredCrop, picture_digest
from device.store.text import name_key
from device.watchlist.assessor import digested
from device.watchlist.candidates import Candidate, PhotoSource
from device.watchlist.enrolled import Enrolled, Known
from device.watchlist.likeness import Likeness


class WasErased(Exception):
    """The candidate is someone who has been erased."""


class EverEnrolled(Enrolled):
    """A photo that was removed counts as known, so that it stays out."""

    def __init__(self, db: Database, likeness: Likeness) -> None:
        super().__init__(db, likeness)
        self.given_ids: dict[str | None, str] = {}
        """By external id: the people who got one from this import. A dry run has stored none of them."""

    def owners(self, digest: str) -> list[Known]:
        return [*super().owners(digest), *self._all(photos.former_owners(self._db, digest))]

    def with_external_id(self, external_id: str | None) -> Known | None:
        return super().with_external_id(external_id) or self.get(self.given_ids.get(external_id, ""))


@dataclass(frozen=True)
class Past:
    """Of one candidate's photos, under the candidate's name."""

    offers: Sequence[PhotoSource]
    """With their digests, so that a file that is known is read only once."""
    owners: set[str]
    """The enrolled people who have or had one of them."""
    removed: dict[str, list[str]]
    """By person: the labels of those that were removed from them."""
    erased: bool
    """One of them, or the export's id, belonged to someone who has been erased."""


class Recall:
    def __init__(self, db: Database, enrol_erased: bool) -> None:
        self._db, self._enrol_erased = db, enrol_erased
        self._listed = erasure.ever_erased(db)
        self._rows: dict[object, list[Candidate]] = defaultdict(list)
        self._pasts: dict[int, Past] = {}

    def expect(self, candidates: Iterable[Candidate]) -> None:
        for candidate in candidates:
            self._rows[_key(candidate)].append(candidate)

    def past(self, candidate: Candidate) -> Past:
        """Call it once for each. Rows that may be one person's are looked up together, before any is enrolled."""
        if rows := self._rows.pop(_key(candidate), None):
            pasts = [self._look_up(row) for row in rows]
            all_erased = any(one.erased for one in pasts) and not any(one.owners for one in pasts)
            self._pasts |= {
                id(row): replace(one, erased=one.erased or all_erased) for row, one in zip(rows, pasts, strict=True)
            }
        return self._pasts.pop(id(candidate))

    def check(self, candidate: Candidate, past: Past) -> None:
        """Raises WasErased, unless the candidate has been enrolled again."""
        key = candidate.details.external_id
        back = past.owners or (key and people.with_external_id(self._db, key))
        if past.erased and not back and not self._enrol_erased:
            raise WasErased

    def bars(self, crop: StoredCrop) -> bool:
        """Whether an erased person had this very picture, and is to stay out."""
        formers = photos.former_owners(self._db, picture_digest(crop.picture))
        return not self._enrol_erased and any(map(self._is_gone, formers))

    def as_now_known(self, candidate: Candidate, past: Past) -> Candidate:
        """With the external id that a user has since given them, and without an id that is erased for good."""
        if candidate.exported and self._is_gone(candidate.exported.id):
            candidate = replace(candidate, exported=replace(candidate.exported, id=new_id()))
        for owner in past.owners if (key := candidate.details.external_id) else ():
            if stated.repeated(self._db, owner, {"external_id": key}).get("external_id"):
                held = people.require(self._db, owner).external_id
                return replace(candidate, details=replace(candidate.details, external_id=held))
        return candidate

    def _look_up(self, candidate: Candidate) -> Past:
        owners, removed = set(), defaultdict(list)
        erased = bool(candidate.exported and self._is_gone(candidate.exported.id))
        offers = [self._digested(candidate, offer) for offer in candidate.offers]
        for label, digest in ((offer.label, offer.digest) for offer in offers if offer.digest):
            owners.update(photos.owners(self._db, digest))
            for former in photos.former_owners(self._db, digest):
                erased |= self._is_gone(former)
                if has(self._db, "people", former):
                    removed[former].append(label)
        return Past(offers, owners | removed.keys(), removed, erased)

    def _digested(self, candidate: Candidate, offer: PhotoSource) -> PhotoSource:
        older = digested(candidate.name_cell, offer) if candidate.name_cell else offer
        if older.digest and photos.owners(self._db, older.digest):
            return older
        return digested(candidate.name, offer)

    def _is_gone(self, person_id: str) -> bool:
        return person_id in self._listed or has(self._db, "erased", person_id)


def _key(candidate: Candidate) -> object:
    return candidate.exported.id if candidate.exported else (name_key(candidate.name), candidate.details.external_id)
