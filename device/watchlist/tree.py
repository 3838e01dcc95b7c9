"""The files of a folder or a zip, alike. A zip is read in place, so no member's name ever becomes a path on disk."""

import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from device.watchlist.photo_files import MAX_BYTES, Unusable, check_size, read_file
from models.errors import UserError

MAX_FILES = 500_000
MAX_DEPTH = 6
MAX_EXPANSION = 20
"""Photos hardly shrink in a zip. One that grows past this many times its size, and past MAX_BYTES, is refused."""
INDEX = "doorsight-watchlist.json"
MAX_INDEX_BYTES = 400 * 2**20
"""Room to describe an export of MAX_FILES photos."""

Place = tuple[str, ...]
Tree = dict[Place, Callable[[], bytes] | None]
"""By path: how to read each file, and None for a folder that may be empty."""

_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini"}


@contextmanager
def open_tree(path: Path, title: str) -> Iterator[Tree]:
    """`title` is what errors call it."""
    if path.is_dir():
        yield _folder(path)
        return
    try:
        _check_count(_declared_count(path), title)
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise UserError(f"{title} is damaged or cut short. Make the zip again.") from error
    with archive:
        yield _zip(archive, path.stat().st_size, title)


def inside(tree: Tree, *folder: str) -> Tree:
    depth = len(folder)
    return {place[depth:]: read for place, read in tree.items() if place[:depth] == folder and len(place) > depth}


def place_of(name: str) -> Place:
    """Windows writes backslashes, and macOS writes accents apart from their letters."""
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


def _is_clutter(name: str) -> bool:
    """Excel keeps a lock file named ~$… beside an open workbook."""
    hidden = name.startswith(".") and not name.startswith("..") and name != ".storage"  # which is Double Take's
    return hidden or name.startswith("~$") or name.lower() in _CLUTTER


def _folder(root: Path) -> Tree:
    def unreadable(error: OSError) -> None:
        if (folder := Path(error.filename)) == root:
            raise error
        tree[_place(folder)] = None

    def _place(path: Path) -> Place:
        return tuple(unicodedata.normalize("NFC", part) for part in path.relative_to(root).parts)

    tree: Tree = {}
    for folder, folders, files in os.walk(root, onerror=unreadable, followlinks=True):
        if place := _place(Path(folder)):
            tree[place] = None
        folders[:] = [name for name in folders if not _is_clutter(name) and len(place) < MAX_DEPTH]
        for name in (name for name in files if not _is_clutter(name)):
            tree[(*place, unicodedata.normalize("NFC", name))] = partial(read_file, Path(folder, name), _limit(name))
        _check_count(len(tree), root.name)
    return tree


def _declared_count(path: Path) -> int:
    """zipfile has no public way to count the members without making an object of each."""
    with path.open("rb") as file:
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    return int(end[zipfile._ECD_ENTRIES_TOTAL]) if end else 0  # type: ignore[attr-defined]


def _zip(archive: zipfile.ZipFile, size: int, title: str) -> Tree:
    members = archive.infolist()
    _check_count(len(members), title)
    if sum(member.file_size for member in members) > max(MAX_BYTES, MAX_EXPANSION * size):
        raise UserError(f"{title} unpacks to over {MAX_EXPANSION} times its size. Unpack it, and import the folder.")
    if any(member.flag_bits & 1 for member in members):
        raise UserError(f"{title} has a password. Unpack it, and import the folder.")
    tree: Tree = {}
    for member in members:
        name = member.filename
        if not member.flag_bits & 0x800:
            with suppress(UnicodeError):
                name = name.encode("cp437").decode()  # macOS and Linux write UTF-8 without saying so
        if (place := place_of(name)) and not any(map(_is_clutter, place)):
            tree[place] = None if name.endswith(("/", "\\")) else partial(_read, archive, member)
    return tree


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_size(member.file_size, _limit(member.filename))
    # zipfile bounds the memory that a member takes only for these two methods.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unusable("the zip packs it by an unusual method; unpack the zip, and import the folder")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError) as error:
        raise Unusable("the zip is damaged here; make it again") from error


def _limit(name: str) -> int:
    return MAX_INDEX_BYTES if name.endswith(INDEX) else MAX_BYTES


def _check_count(count: int, title: str) -> None:
    if count > MAX_FILES:
        raise UserError(f"{title} holds more than {MAX_FILES:,} files. Import it in parts.")
