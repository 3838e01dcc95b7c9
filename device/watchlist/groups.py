"""Whether a folder of photos is named after one person, or gathers several."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from sqlite_utils import Database

from device.store import lists, photos
from device.store.text import name_key
from device.watchlist.assessor import digest_of
from device.watchlist.candidates import PhotoSource
from device.watchlist.choice import chosen_face
from device.watchlist.layouts import is_serial
from device.watchlist.likeness import Likeness
from device.watchlist.photo_files import Unusable, decode_photo
from models.detector import Detector

SAMPLE = 8

_COLLECTION = re.compile(
    r".*\b(people|persons|faces|photos|pics|pictures|images|headshots|mugshots|portraits|badges)\b.*"
    r"|(watch|black|white|allow|block)? ?list|staff|employees|barred|banned|visitors|guests|members|residents|students"
    r"|contractors|suspects|shoplifters|vips?|dcim|(new|untitled) folder.*"
)
_BADGE_NUMBER = re.compile(r"0*[1-9]\d{2,8}")
_ABOUT_A_PHOTO = re.compile("photo|image|pic|scan|passport|card|badge|licen[cs]e|profile|front|side|left|right|shot")


class Groups:
    def __init__(self, db: Database, detector: Detector, likeness: Likeness) -> None:
        self._db, self._detector, self._likeness = db, detector, likeness
        self._lists = {name_key(one.name) for one in lists.everyone(db)}

    def is_group(self, folder: str, offers: Sequence[PhotoSource]) -> bool:
        if name_key(folder) in self._lists or _COLLECTION.fullmatch(name_key(folder.replace("_", " "))):
            return True
        stems = [PurePosixPath(offer.label).stem for offer in offers]
        named = [stem for stem in stems if not is_serial(stem) and _words(stem).isdisjoint(_words(folder))]
        if len(offers) == 1:
            is_id = any(map(str.isdigit, folder))
            return bool(named) and _is_full_name(named[0]) and not _is_full_name(folder) and not is_id
        if all(name_key(folder) in name_key(stem) for stem in stems):
            return False
        # One person's poor photos often look unlike, so that needs more to it where the files' names say nothing.
        keyed = named or all(map(_BADGE_NUMBER.fullmatch, stems))
        return self._shows_several(folder, offers, 2 if keyed else 3)

    def _shows_several(self, folder: str, offers: Sequence[PhotoSource], parts: int) -> bool:
        """Whether, in a sample, the commonest face is on no more than one photo in `parts`."""
        likeness, features = self._likeness, []
        for offer in offers[:: max(1, len(offers) // SAMPLE)]:
            with suppress(Unusable):
                if isinstance(data := offer.load(), bytes):
                    if photos.owners(self._db, digest_of(folder, None, data)):
                        return False  # it has been imported before
                    features.append(likeness.feature([chosen_face(self._detector, decode_photo(data))]))
        if len(features) < parts:
            return False
        face = likeness.commonest(features)
        return sum(likeness.score(one, face) >= likeness.fits for one in features) <= len(features) / parts


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", name_key(name)))


def _is_full_name(name: str) -> bool:
    words = re.split("[ _,]+", name.strip())
    capitals = len(words) > 1 and words[0][:1].isupper() and words[-1][:1].isupper()
    return capitals and not any(map(str.isdigit, name)) and not any(map(_ABOUT_A_PHOTO.fullmatch, _words(name)))
