"""What users type into names and notes. It is stored as typed, but for spacing and Unicode's equivalent spellings."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from models.errors import UserError

MAX_NAME = 200
MAX_NOTES = 5000

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_APOSTROPHES = str.maketrans("", "", "'`´‘’ʹʻʼʾʿ′＇")
_JOINING = ".-‐‒–—"
"""A name may be typed with these, with spaces in their place, or with neither."""
_BREAKS = re.compile(rf'[\s{re.escape(_JOINING)}_,;()"“”„«»·・、]+')
_SPELLINGS = {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "ŋ": "n", "ə": "e"}
_IDEOGRAPHIC_SPACE = re.compile("(?<=[{0}]) (?=[{0}])".format("\\u1100-\\u11ff\\u3040-\\u9fff\\U00020000-\\U0003ffff"))
"""Chinese, Japanese and Korean names are written with a space or without."""


def paragraph(text: str, what: str, limit: int = MAX_NOTES) -> str:
    text = unicodedata.normalize("NFC", text.replace("\r\n", "\n")).strip()
    if len(text) > limit:
        raise UserError(f"The {what} has {len(text):,} characters. Shorten it to {limit:,}.")
    if _CONTROL.search(text):
        raise UserError(f"The {what} holds a control character, or bytes that are not UTF-8. Type it again.")
    return text


def line(text: str, what: str, limit: int = MAX_NAME) -> str:
    """Not empty, and with a plain space for each tab, line break or no-break space."""
    if not (text := paragraph(re.sub(r"\r\n|[\t\r\n\xa0]", " ", text), what, limit)):
        raise UserError(f"The {what} is empty. Give one.")
    return text


def name_key(name: str, form: Literal["NFKC", "NFKD"] = "NFKC") -> str:
    """Equal for every way of typing one name: without case, and with single spaces between words."""
    return " ".join(unicodedata.normalize(form, name).casefold().split())


def folded(text: str) -> str:
    """For searching and sorting: in plain letters, and without punctuation. The database holds names in this form."""
    letters = name_key(text.translate(_APOSTROPHES), "NFKD")
    plain = " ".join("".join(map(_plain, letters)).split())
    return _IDEOGRAPHIC_SPACE.sub("", plain) or name_key(text)


def terms(search: str) -> list[str]:
    """What must each be part of a folded name. So "Åberg,Zoë" finds Zoë Åberg, and "anne-marie" Anne Marie."""
    parts = _BREAKS.split(unicodedata.normalize("NFKC", search.translate(_APOSTROPHES)))
    return [term for part in parts for term in folded(part).split()] or name_key(search).split()


@lru_cache(4096)
def _plain(character: str) -> str:
    """Unicode takes é apart, but says only in their names that ł and ø are l and o."""
    if unicodedata.combining(character) or unicodedata.category(character) == "Cf" or character in _JOINING:
        return ""
    if _BREAKS.match(character):
        return " "
    marked = re.fullmatch(r"LATIN SMALL LETTER (?:DOTLESS )?(\w)(?: WITH .+)?", unicodedata.name(character, ""))
    return marked[1].lower() if marked else _SPELLINGS.get(character, character)
