"""What `scan` and `search` have in common: their files, the progress bar, and telling of what could not be read."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from doorsight.output import printable, progress_bar
from models.errors import UserError

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from device.search.recordings import Loss, Recording
    from device.search.workers import Crew, Finished

T = TypeVar("T")

NAMED = 5
"""Of the files that are skipped."""


class Readings:
    def __init__(self, paths: Sequence[Path]) -> None:
        from device.search.recordings import find_recordings

        self.single = len(paths) == 1 and not os.path.isdir(paths[0])  # noqa: PTH112, since it never raises
        self.recordings = find_recordings(paths)
        self.losses: dict[Recording, list[Loss]] = defaultdict(list)
        self._paths = paths
        self._skipped: set[Recording] = set()

    def read(self, crew: Crew[T], order: Sequence[Recording], doing: str) -> Iterator[tuple[Recording, T | Finished]]:
        from device.search.recordings import Loss, Skipped

        with progress_bar(doing) as show:
            for recording, found in crew.read(order, lambda share: show(round(share * 1000), 1000)):
                if isinstance(found, Loss):
                    self.losses[recording].append(found)
                elif isinstance(found, Skipped):
                    self._skipped.add(recording)
                else:
                    yield recording, found
        if len(self._skipped) == len(self.recordings):
            raise UserError(printable(f"There is no video in {', '.join(map(str, self._paths))}. Check the name."))

    @property
    def remarks(self) -> list[str]:
        lines = [loss.text for one in self.recordings for loss in self.losses.get(one, ())]
        if skipped := [str(one.path) for one in self.recordings if one in self._skipped]:
            more = f", and {len(skipped) - NAMED:,} more" if len(skipped) > NAMED else ""
            lines.append(f"Skipped, as not video: {', '.join(skipped[:NAMED])}{more}.")
        return [printable(line) for line in lines]

    def tell(self) -> None:
        for line in self.remarks:
            click.echo(line, err=True)

    def exit_if_incomplete(self) -> None:
        if any(loss.grave for losses in self.losses.values() for loss in losses):
            raise click.exceptions.Exit(1)
