"""What a restore would cost, in words."""

from collections.abc import Mapping

from sqlite_utils import Database

from device.backup import own_files
from device.base.folder import DataFolder
from device.fleet import membership
from device.store.migrations import STEPS, applied

NAMED = 5

_DETAILS = "id, name, list_id, external_id, reason, notes, expires"
_RECORDS = {
    "People": "SELECT id, name FROM people",
    "Changes to people": f"SELECT json_array({_DETAILS}), name, id FROM people",
    "Photos": "SELECT id, NULL FROM photos",
    "Exclusions": "SELECT id, NULL FROM exclusions",
    "Lists": "SELECT json_array(id, name, alerts), name FROM lists",
    "Hits": "SELECT id, NULL FROM hits",
    "Holds": "SELECT id, NULL FROM hits WHERE held",
    "Reviews": "SELECT id, NULL FROM reviews",
    "Cameras, or changes to them": "SELECT json_array(id, name, address, zone), name FROM cameras",
    "Cameras' certificates": "SELECT json_array(place, fingerprint), place FROM certificates",
    "Destinations, or changes to them": "SELECT json_array(id, name, url, secret, choices), name FROM destinations",
    "Users, or their new passwords and roles": "SELECT json_array(id, role, password_hash), name FROM users",
    "API tokens": "SELECT id, name FROM tokens",
    "Audit entries": "SELECT json_array(time, action, subject), NULL FROM audit",
}
"""What identifies each record, its name, and for a change, whose it is."""
_REVOKED = {
    "Removed users who would be back": "users",
    "Revoked API tokens that would work again": "tokens",
    "Removed destinations that would get alerts again": "destinations",
}


def losses(
    folder: DataFolder, old: Database | None, new: Database, contents: Mapping[str, bytes], left_out: list[str]
) -> list[str]:
    """`old` is None if the box's database is missing or damaged. `left_out` names those erased since the backup."""
    if not old:
        found = ["Whatever is in the damaged database"] if folder.database.exists() else []
    elif applied(old) != set(STEPS):
        found = ["Whatever is in the present database, which is another Doorsight version's"]
    else:
        found = _lost_records(old, new)
    if left_out:
        found.append(
            f"People in the backup who were erased since, and are left out: {len(left_out):,} ({', '.join(left_out)})"
        )
    held = own_files.files(folder)
    changed = [name for name, data in held.items() if contents.get(name, data) != data and name != folder.erased.name]
    if changed:
        found.append(f"The present contents of {', '.join(changed)}")
    if membership.FILE in held and membership.FILE not in contents:
        found.append("This box's place in its fleet")
    if membership.FILE in contents and membership.Membership.model_validate_json(contents[membership.FILE]).leads:
        found.append(
            "On every box of the fleet that this one leads, edits since the backup; newer people are offered back"
        )
    return found


def _lost_records(old: Database, new: Database) -> list[str]:
    lost, staying = {}, {person_id for (person_id,) in new.execute("SELECT id FROM people")}
    for noun, query in _RECORDS.items():
        kept = {row[0] for row in new.execute(query)}
        rows = [row for row in old.execute(query) if row[0] not in kept]
        lost[noun] = [name for _, name, *person in rows if staying.issuperset(person)]
    for noun, table in _REVOKED.items() if old.table("users").count else ():
        held = {row["id"] for row in old.table(table).rows}
        lost[noun] = [row["name"] for row in new.table(table).rows if row["id"] not in held]
    return [f"{noun}: {len(names):,}{_some(names)}" for noun, names in lost.items() if names]


def _some(names: list[str | None]) -> str:
    shown = [name for name in names[:NAMED] if name]
    return f" ({', '.join(shown)}{', …' if len(names) > NAMED else ''})" if shown else ""
