"""Whom a folder, a zip or a table describes. Where that could be read in two ways, it stops."""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from device.watchlist import columns, workbook
from device.watchlist.candidates import Candidate
from device.watchlist.enrolment_report import Caveat, Refusal
from device.watchlist.export_index import ExportedList, from_index, read_index
from device.watchlist.finder import PhotoFinder
from device.watchlist.layouts import FolderJudge, from_folders, is_photo, is_table, suffix, unwrapped
from device.watchlist.photo_files import Unusable, read_file
from device.watchlist.table import PeopleTable, from_table, tables_in
from device.watchlist.tree import INDEX, Place, Tree, open_tree
from models.errors import UserError

Item = Candidate | Refusal | Caveat | ExportedList


@dataclass(frozen=True)
class ImportSource:
    path: Path
    list_name: str = ""
    """For those who name no list."""
    uploaded_as: str = ""
    """What the sender calls it. An uploaded table can name only files that came with it."""
    enrol_erased: bool = False
    """Whether those in it who have been erased come back."""

    @property
    def name(self) -> str:
        return self.uploaded_as or self.path.absolute().name


@contextmanager
def items_of(source: ImportSource, judge: FolderJudge) -> Iterator[list[Item]]:
    """Their photos can be read until the block ends."""
    path, name = source.path, source.name
    if not path.is_dir() and not path.is_file():
        raise UserError(f"There is no file or folder {path}. Name a folder of photos, a zip of one, or a table.")
    if path.is_file() and is_photo((path.name,)):
        raise UserError(f"{name} is a single photo. Add it as a person, or import the folder that holds it.")
    if path.is_dir() or path.suffix.lower() == ".zip" or (not is_table((path.name,)) and zipfile.is_zipfile(path)):
        with open_tree(path, name) as tree:
            yield _some(_from_tree(tree, source, judge), name)
    else:
        tables = [((), one) for one in tables_in(_read(partial(read_file, path), name), name)]
        yield _some(_from_tables(tables, PhotoFinder({}, None if source.uploaded_as else path.parent), source), name)


def _some(items: Iterable[Item], name: str) -> list[Item]:
    found = list(items)
    if all(isinstance(item, Caveat) for item in found):
        raise UserError(f"{name} names nobody. It should hold <name>/<photos>, <name>.jpg, or rows of a table.")
    return found


def _from_tree(whole: Tree, source: ImportSource, judge: FolderJudge) -> Iterable[Item]:
    """An export's index says who is who, or else a table among the photos does, or else their names do."""
    tree = unwrapped(whole, None if source.path.is_dir() else judge)
    if read := tree.get((INDEX,)):
        index = read_index(_read(read, INDEX))
        return [*index.lists, *from_index(index, tree)]
    for searched in (tree,) if tree is whole else (tree, whole):
        if tables := list(_tables(searched)):
            finder = PhotoFinder(searched, source.path if source.path.is_dir() and not source.uploaded_as else None)
            return [*_from_tables(tables, finder, source), *_unused(searched, finder)]
    return from_folders(tree, judge)


def _unused(tree: Tree, finder: PhotoFinder) -> Iterator[Caveat]:
    for place in sorted(place for place in tree if _is_saved_as_csv(place, tree)):
        yield Caveat("/".join(place), "details", "the CSV of the same name is read in its place")
    if left := [place for place, read in tree.items() if read and is_photo(place) and place not in finder.used]:
        yield Caveat("/".join(min(left)), "details", f"the table leaves out {len(left):,} of the photos")


def _is_saved_as_csv(place: Place, tree: Tree) -> bool:
    return suffix(place) in workbook.SUFFIXES and (*place[:-1], f"{PurePosixPath(place[-1]).stem}.csv") in tree


def _tables(tree: Tree) -> Iterator[tuple[Place, PeopleTable]]:
    """Each with its folder. Those at the top come alone. Text, or a table in someone's folder, counts if it fits."""
    files = {place: read for place, read in sorted(tree.items()) if read and not _is_saved_as_csv(place, tree)}
    top = [place for place in files if len(place) == 1 and is_table(place)]
    with_photos = {place[0] for place in files if is_photo(place)}
    for place in top or files:
        label = "/".join(place)
        if is_table(place) and place[0] not in with_photos:
            yield from ((place[:-1], one) for one in tables_in(_read(files[place], label), label))
        elif is_table(place) or (len(place) == 1 and suffix(place) == ".txt"):
            with suppress(UserError):
                yield from ((place[:-1], one) for one in tables_in(files[place](), label) if not one.flaw)


def _from_tables(
    tables: Sequence[tuple[Place, PeopleTable]], finder: PhotoFinder, source: ImportSource
) -> Iterator[Item]:
    usable = [table for _, table in tables if not table.flaw]
    if tables and not usable:
        nearest = min((table for _, table in tables), key=lambda one: (one.hidden, len(columns.missing(one.header))))
        fix = "" if is_table((source.name,)) else " If it is not about these photos, move it away."
        raise UserError(f"{nearest.label} {nearest.flaw}.{fix}")
    filled = [table for table in usable if table.rows]
    if filled[1:] and not source.list_name and not all("list" in columns.positions(one.header) for one in filled):
        raise UserError(
            f"{filled[0].label} and {filled[1].label} both list people, who may belong on different lists. "
            "Give each table a list column, or choose one list for them all."
        )
    for start, table in tables:
        if table.flaw:
            yield Caveat(table.label, "details", f"it is left out, since it {table.flaw}")
        else:
            yield from from_table(table, partial(finder.reader, start))


def _read(read: Callable[[], bytes], name: str) -> bytes:
    try:
        return read()
    except Unusable as error:
        raise UserError(f"Cannot import {name}: {error}.") from error
