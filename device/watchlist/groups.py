"""Whether a folder of photos is named after one person, or gathers several."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from device.store import lists, photos
from device.store.text import name_key
from device.watchlist.assessor import Assessor, digested
from device.watchlist.candidates import PhotoSource
from device.watchlist.choice import choose
from device.watchlist.layouts import is_serial
from device.watchlist.photo_files import Unusable, decode_photo

SAMPLE = 8

_GATHERING = re.compile(
    r"\b(people|persons|faces|photos|pics|pictures|images|headshots|mugshots|portraits|badges?|dcim"
    r"|(watch|black|white|allow|block)? ?list|staff|employees|barred|banned|visitors|guests|members|residents|students"
    r"|contractors|customers|suspects|shoplifters|vips?|shift|team|department|(new|untitled) folder)\b",
    re.IGNORECASE,
)
_BADGE_NUMBER = re.compile(r"0*[1-9]\d{2,8}")
_ABOUT_A_PHOTO = re.compile("photo|image|pic|scan|passport|card|badge|licen[cs]e|profile|front|side|left|right|shot")


class Groups:
    def __init__(self, assessor: Assessor) -> None:
        self._assessor = assessor
        self._lists = {name_key(one.name) for one in lists.everyone(assessor.db)}

    def is_group(self, folder: str, offers: Sequence[PhotoSource]) -> bool:
        """A word such as "staff" settles it alone. Beside others it is a hint, since it may be a surname."""
        rest, gathering = _GATHERING.subn("", folder.replace("_", " "))
        if name_key(folder) in self._lists or (gathering and not _words(rest)):
            return True
        personal = _is_full_name(re.sub(r"\d", "", rest))
        stems = [PurePosixPath(offer.label).stem for offer in offers]
        named = [stem for stem in stems if not is_serial(stem) and not _echoes(stem, rest)]
        full_names, badges = any(map(_is_full_name, named)), all(map(_BADGE_NUMBER.fullmatch, stems))
        if len(offers) == 1:
            # An id, or a name in a script that has no capitals, may be a whole one.
            whole = personal or any(map(str.isdigit, folder)) or folder.lower() == folder.upper()
            odd = (full_names or (not personal and (named or badges))) if gathering else (full_names and not whole)
            return bool(odd) and not self._is_enrolled(digested(folder, offers[0]))
        if all(name_key(folder) in name_key(stem) for stem in stems):
            return False
        # One person's poor photos often look unlike, so that needs more to it where the names say nothing.
        hinted = full_names or badges or sum(map(bool, (not personal, gathering, named))) > 1
        return self._shows_several(folder, offers, 2 if hinted else 3)

    def _shows_several(self, folder: str, offers: Sequence[PhotoSource], parts: int) -> bool:
        """Whether, in a sample, the commonest face is on no more than one photo in `parts`."""
        assessor, likeness, features = self._assessor, self._assessor.likeness, []
        assessor.sampled.clear()
        for offer in offers[:: max(1, len(offers) // SAMPLE)] if len(offers) >= parts else ():
            if self._is_enrolled(offer := digested(folder, offer)):
                return False
            with suppress(Unusable):
                if offer.digest and isinstance(data := offer.load(), bytes):
                    chosen = assessor.sampled[offer.digest] = choose(assessor.detector, decode_photo(data))
                    features.append(likeness.feature([chosen.crop]))
        if len(features) < parts:
            return False
        face = likeness.commonest(features)
        return sum(likeness.score(one, face) >= likeness.fits for one in features) <= len(features) / parts

    def _is_enrolled(self, offer: PhotoSource) -> bool:
        """Then someone has taken the folder's name for a person's before."""
        return bool(offer.digest and photos.owners(self._assessor.db, offer.digest))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", name_key(name)))


def _echoes(stem: str, folder: str) -> bool:
    """As "John Smith" does the folders "John" and "jsmith"."""
    return any(word in (name_key(folder) if len(word) > 3 else _words(folder)) for word in _words(stem))


def _is_full_name(name: str) -> bool:
    words = re.findall(r"[^\W_][^ _,()]*", name)
    capitals = len(words) > 1 and words[0][:1].isupper() and words[-1][:1].isupper()
    return capitals and not any(map(str.isdigit, name)) and not any(map(_ABOUT_A_PHOTO.fullmatch, _words(name)))
