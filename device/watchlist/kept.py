"""What to say when someone is added who turns out to be enrolled, and whose details stay as they are."""

from collections.abc import Iterator

from sqlite_utils import Database

from device.store import lists
from device.store.people import Person
from device.watchlist.candidates import Candidate
from device.watchlist.enrolment_report import Caveat
from device.watchlist.live_gallery import site_today


def left_alone(db: Database, candidate: Candidate, person: Person) -> Iterator[Caveat]:
    """It quotes what was not saved, so that nothing typed is lost."""
    given = candidate.details
    names = {one.id: one.name for one in lists.everyone(db)}
    pairs = {
        "name": (candidate.name if candidate.name.casefold() != person.name.casefold() else "", person.name),
        "list": (given.list and names.get(lists.lookup(db, given.list) or "", given.list), person.list),
        "external id": (given.external_id, person.external_id),
        "reason": (given.reason, person.reason),
        "notes": (given.notes, person.notes),
        "last day of matching": (given.expires, person.expires),
    }
    if unsaved := [f"the {field} “{new}”" for field, (new, held) in pairs.items() if new and new != held]:
        text = f"their details were already stored, and stay as they are; edit them to set {', '.join(unsaved)}"
        yield Caveat(person.name, "kept", text)
    if person.has_expired(site_today()):
        yield Caveat(person.name, "expired", f"their entry expired on {person.expires}, so they will not match")
