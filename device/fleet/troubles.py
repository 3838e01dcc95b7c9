"""What is wrong in the fleet, as this box sees it. The daemon raises a fault for each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from device.fleet import rules
from device.fleet.boxes import Contact


class FleetTrouble(NamedTuple):
    kind: Literal["box_lost", "box_fault", "clock", "fleet"]
    subject: str
    text: str
    severity: int = 0


def silence(box: str, brokers: str) -> FleetTrouble:
    text = f"Box {box} has gone silent. Check its power, its network, and that it still uses the broker at {brokers}."
    return FleetTrouble("box_lost", box, text)


def of_followers(contacts: Mapping[str, Contact]) -> Iterator[FleetTrouble]:
    """Each one's own faults, whatever their kind. Those of a box that has gone silent stand."""
    for box, contact in contacts.items():
        faults, keys = contact.vitals.faults, contact.vitals.fault_keys
        if len(keys) != len(faults):  # edition 1 sends the text alone, whose figures come after a colon
            keys = [(text.partition(": ")[0], 0) for text in faults]
        for (key, worsened), text in zip(keys, faults, strict=True):
            yield FleetTrouble("box_fault", f"{box}:{key}", f"Box {box}: {text}", worsened)


def undecided(count: int) -> FleetTrouble:
    text = (
        f"Followers still match {rules.people(count)} whom this leader lacks. "
        "An admin decides on the Fleet page, or with `doorsight fleet offers`."
    )
    return FleetTrouble("fleet", "offers", text)


def unmatched(person_ids: Sequence[str], leader_url: str) -> FleetTrouble:
    """This box holds no name for them, so it can only point at the leader's page."""
    text = (
        f"This box erased {rules.people(len(person_ids))} of the leader's watchlist before it joined, and will not "
        f"match them. On the leader, erase them and enrol them anew. Start at {leader_url}/people/{person_ids[0]}"
    )
    return FleetTrouble("fleet", "erased", text, severity=len(person_ids))
