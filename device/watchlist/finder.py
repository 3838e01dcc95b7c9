"""The photo that a table's cell names."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from device.watchlist.layouts import is_photo
from device.watchlist.photo_files import Unusable, read_file
from device.watchlist.tree import Place, Tree, place_of

_ABSOLUTE = re.compile(r"[A-Za-z]:[/\\]|[/\\]")


class PhotoFinder:
    """It looks in the tree, and then on disk from `folder`, if there is one."""

    def __init__(self, tree: Tree, folder: Path | None) -> None:
        self.used: set[Place] = set()
        self._files = {place: read for place, read in tree.items() if read}
        self._folder = folder
        self._by_name: dict[str, list[Place]] = defaultdict(list)
        for place in sorted(self._files):
            self._by_name[place[-1].casefold()].append(place)
            if is_photo(place):
                self._by_name[PurePosixPath(place[-1]).stem.casefold()].append(place)

    def reader(self, start: Place, cell: str) -> Callable[[], bytes]:
        """`start` is the table's folder. A cell may leave out the first folders and the suffix, if one file fits."""
        if "://" in cell:
            return partial(_refuse, "Doorsight downloads nothing; save the photo beside the table, and name its file")
        exact = place_of(os.path.normpath("/".join((*start, *place_of(cell)))))
        if exact in self._files:
            found = [exact]
        elif self._folder and os.path.isfile(path := _on_disk(self._folder.joinpath(*start), cell)):  # noqa: PTH113
            self.used.update(self._fitting(cell))
            return partial(read_file, path)
        else:
            found = self._fitting(cell)
        self.used.update(found)
        if len(found) == 1:
            return self._files[found[0]]
        if found:
            return partial(_refuse, f"it could be {' or '.join(map('/'.join, found[:2]))}; give its whole path")
        if self._folder:
            return partial(_refuse, "there is no such file")
        return partial(_refuse, "no such photo came with the table; put the table and its photos in one zip")

    def _fitting(self, cell: str) -> list[Place]:
        """The files whose paths end as the cell does. A path on another computer may be the longer of the two."""
        *folders, name = map(str.casefold, place_of(cell) or ("",))
        return [
            place
            for place in self._by_name.get(name, ())
            if (len(place) > len(folders) or _ABSOLUTE.match(cell))
            and all(ours.casefold() == theirs for ours, theirs in zip(place[-2::-1], folders[::-1], strict=False))
        ]


def _on_disk(folder: Path, cell: str) -> Path:
    return folder / os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111


def _refuse(cause: str) -> bytes:
    raise Unusable(cause)
