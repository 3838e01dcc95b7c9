"""Which column of a table holds what, by its heading."""

import re
from collections.abc import Sequence

from models.errors import UserError

COLUMNS = ("name", "photo", "external_id", "list", "reason", "notes", "expires")

_HEADINGS = {
    "name": "name fullname displayname personname employeename staffname membername person",
    "first": "firstname firstnames givenname givennames forename forenames first",
    "middle": "middlename middlenames",
    "last": "lastname surname familyname last",
    "photo": "photo photos image picture photofile photopath photofilename photoname imagefile imagepath imagefilename "
    "imagename picturefile photograph headshot portrait filename filepath file path",
    "external_id": "externalid employeeid employeenumber employeeno staffid staffnumber staffno memberid membernumber "
    "personid badgeid badgenumber badgeno badge idnumber id",
    "list": "list listname watchlist",
    "reason": "reason",
    "notes": "notes note comments comment remarks",
    "expires": "expires expiry expirydate expiration expirationdate expireson expiresat validuntil validto "
    "barreduntil banneduntil until",
}
"""Without case, spaces or anything in brackets. Of two that a table has for one column, the earlier counts."""


def heading_key(heading: str) -> str:
    return re.sub(r"\([^()]*\)|[\W_]", "", heading).casefold()


def positions(header: Sequence[str]) -> dict[str, int]:
    """Of each column that the header has."""
    keys = list(map(heading_key, header))
    found = {column: [key for key in headings.split() if key in keys] for column, headings in _HEADINGS.items()}
    return {column: keys.index(headings[0]) for column, headings in found.items() if headings}


def missing(header: Sequence[str]) -> list[str]:
    """The columns that a table of people needs, and that this header lacks."""
    held = set(positions(header))
    if {"first", "last"} <= held:
        held.add("name")
    return [column for column in ("name", "photo") if column not in held]


def check_single(header: Sequence[str], table: str) -> None:
    keys = list(map(heading_key, header))
    for column, position in positions(header).items():
        if keys.count(keys[position]) > 1:
            raise UserError(f"{table} has two {column} columns. Remove one.")


def full_name(cells: dict[str, str]) -> str:
    """Beside a first name alone or a surname alone, the column `name` often holds only the other."""
    name, first, last = cells["name"], cells["first"], cells["last"]
    if name and ((first and last) or _words(first or last) <= _words(name)):
        return name
    return " ".join(filter(None, (first or name, cells["middle"], last or name)))


def _words(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.casefold()))
