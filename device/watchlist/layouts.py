"""Who is who in a tree of photos: `<name>/<photos>` and `<name>.jpg`, wherever other programs put them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from device.watchlist import table
from device.watchlist.candidates import Candidate, PhotoSource
from device.watchlist.enrolment_report import Refusal
from device.watchlist.photo_files import SUFFIXES
from device.watchlist.tree import INDEX, Place, Tree, inside
from models.errors import UserError

FOLDERS_TRIED = 10
"""Before anyone is enrolled, to see whether folders stand for people."""

_COMPANIONS = {".txt", ".md", ".json", ".xml", ".xmp", ".aae", ".db", ".yml", ".log", *table.SUFFIXES}
"""Files that often lie among photos, and that nobody takes for one."""
_SERIAL = re.compile(
    r"[\W\d_]*(img|image|dsc[nf]?|pxl|p|photo|pic|face|front|portrait|whatsapp.*|screenshot.*)?[\W\d_]*"
)
_COLLECTION = re.compile("people|persons|faces|photos|pictures|images|watchlist|staff|barred")
_FROM_A_CAMERA = re.compile(
    r"_?(img|image|dsc[nf]?|pxl|gopr|photo|picture|scan|untitled)([\W_]*e?\d.*)?|(whatsapp image|screen ?shot)\b.*"
    r"|((mvimg|win|signal)[_-])?20\d\d-?\d\d-?\d\d[ _-]\d\d[._-]?\d\d[._-]?\d\d.*"
)
_TABLE = "a table with the columns name and photo"

FolderJudge = Callable[[str, Sequence[PhotoSource]], bool]
"""Whether a folder of this name, with these photos, gathers several people."""


class NamedFolder(Candidate):
    """Nothing but their folder's name says who they are."""


def is_photo(place: Place) -> bool:
    return suffix(place) in SUFFIXES


def is_table(place: Place) -> bool:
    return suffix(place) in table.SUFFIXES


def is_serial(stem: str) -> bool:
    """Whether a file's name says nothing of who is in it."""
    return bool(_SERIAL.fullmatch(stem.casefold()))


def suffix(place: Place) -> str:
    return PurePosixPath(place[-1]).suffix.lower()


def unwrapped(tree: Tree, is_group: FolderJudge | None) -> Tree:
    """Without the folders that only wrap the rest. A zip passes `is_group`, as it may wrap `<name>.jpg` files too."""
    for start in (("clips", "faces"), (".storage", "train")):  # in Frigate's media folder, and Double Take's
        if found := inside(tree, *start):
            return found
    photos = [place for place, read in tree.items() if read and is_photo(place)]
    tops = {place[0] for place in photos}
    if tops <= {"train", "matches", "latest"} and any(len(place) > 2 and place[0] == "train" for place in photos):
        return inside(tree, "train")
    indexed = (INDEX,) in tree or any(len(place) == 1 and is_table(place) for place in tree)
    if indexed or len(tops) != 1 or len(photos[0]) == 1 or tops == {"train"}:
        return tree
    within = inside(tree, top := tops.pop())
    return unwrapped(within, is_group) if _is_wrapper(top, within, is_group) else tree


def _is_wrapper(name: str, tree: Tree, is_group: FolderJudge | None) -> bool:
    """Otherwise it is one person's folder, or its files' names are no names."""
    offers = [
        PhotoSource(place[0], read) for place, read in tree.items() if read and len(place) == 1 and is_photo(place)
    ]
    if not offers or any(map(is_table, tree)) or _COLLECTION.fullmatch(name.casefold()):
        return True
    return is_group is not None and not _are_serial(offers) and is_group(name, offers)


def _are_serial(offers: Sequence[PhotoSource]) -> bool:
    return all(is_serial(PurePosixPath(offer.label).stem) for offer in offers)


def from_folders(tree: Tree, is_group: FolderJudge) -> Iterator[Candidate | Refusal]:
    """Names are kept exactly as they are."""
    folders: dict[str, list[PhotoSource]] = defaultdict(list)
    occupied = {place[0] for place, read in tree.items() if read and suffix(place) not in _COMPANIONS}
    for place, read in sorted(tree.items()):
        label = "/".join(place)
        if _is_frigate_attempt(place) or (read and suffix(place) in _COMPANIONS):
            continue
        if not read:
            if len(place) == 1 and label not in occupied and label != "train":
                yield Refusal(label, "the folder holds no photo, or cannot be read", name=label)
        elif len(place) > 2:
            yield Refusal(label, "it lies too deep; put photos at <name>/<photo> or <name>.jpg", name=place[-2])
        elif len(place) == 2:
            folders[place[0]].append(PhotoSource(label, read))
        elif _FROM_A_CAMERA.fullmatch(PurePosixPath(label).stem.casefold()):
            yield Refusal(label, f"the file's name is no person's; rename it, or add {_TABLE}")
        else:
            yield Candidate(label, PurePosixPath(label).stem if is_photo(place) else label, [PhotoSource(label, read)])
    yield from _from_named_folders(folders, is_group)


def _from_named_folders(folders: dict[str, list[PhotoSource]], is_group: FolderJudge) -> Iterator[Candidate]:
    """Where half of them are no one person's, the rest may only seem to be."""
    sample = list(folders)[:: max(1, len(folders) // FOLDERS_TRIED)]
    if (groups := [name for name in sample if is_group(name, folders[name])]) and 2 * len(groups) >= len(sample):
        raise UserError(f"Nobody was imported, since the folder {groups[0]} {_group_flaw(folders[groups[0]])}.")
    yield from (NamedFolder(name, name, offers) for name, offers in folders.items())


def check_one_person(candidate: Candidate, is_group: FolderJudge) -> None:
    """Call it at the candidate's turn, since it may run the models on their photos."""
    if isinstance(candidate, NamedFolder) and is_group(candidate.name, candidate.offers):
        raise UserError(f"The folder {_group_flaw(candidate.offers)}.")


def _group_flaw(offers: Sequence[PhotoSource]) -> str:
    if _are_serial(offers):
        fix = f"give each person a folder, name each photo after its person, or add {_TABLE}"
    else:
        fix = f"import it by itself and choose its list, name its photos after its person, or add {_TABLE}"
    return f"does not seem to be one person's; {fix}"


def _is_frigate_attempt(place: Place) -> bool:
    """Frigate keeps the passers-by that it tried to recognise in faces/train, named after their event's time."""
    return (
        len(place) == 2
        and place[0] == "train"
        and (suffix(place) == ".webp" or bool(re.match(r"\d{9,}\.\d+-", place[1])))
    )
