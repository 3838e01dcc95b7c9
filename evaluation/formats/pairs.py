"""LFW's pairs.txt."""

from dataclasses import dataclass
from pathlib import Path

from evaluation.formats.lines import Line, read_lines
from models.errors import UserError

FOLDS = 10


@dataclass(frozen=True)
class Pair:
    first: str
    """A photo's path without its extension, as in Ada_Lovelace/Ada_Lovelace_0001."""
    second: str
    same: bool
    fold: int
    line: Line


def read_pairs(path: Path) -> list[Pair]:
    """The first line may give the folds, and the pairs of each kind in a fold. If not, there are ten folds."""
    lines = read_lines(path)
    heading, folds = lines[0], None
    if len(heading.cells) <= 2:
        lines = lines[1:]
        counts = [heading.whole(cell, "a count in the heading") for cell in heading.cells]
        folds = counts[0] if len(counts) == 2 and counts[0] > 1 else None
        promised = 2 * counts[-1] * (counts[0] if len(counts) == 2 else 1)
    else:
        promised = len(lines)
    photos = [_photos(line) for line in lines]
    if promised != len(lines):
        raise heading.error(f"the heading promises {promised} pairs, and {len(lines)} follow. Correct it, or delete it")
    if len(lines) < 2:
        raise UserError(f"{path} has too few pairs: each is judged by a threshold chosen on the others.")
    return [
        # Without folds, a file may list all pairs of one kind first, so they are dealt out in turn.
        Pair(*pair, number * folds // len(lines) if folds else number % FOLDS, line)
        for number, (pair, line) in enumerate(zip(photos, lines, strict=True))
    ]


def _photos(line: Line) -> tuple[str, str, bool]:
    cells = line.cells
    if len(cells) not in (3, 4):
        raise line.error("a pair is NAME NUMBER NUMBER or NAME NUMBER NAME NUMBER, with no space inside a name")
    names, numbers = ((cells[0], cells[0]), cells[1:]) if len(cells) == 3 else (cells[::2], cells[1::2])
    first, second = (
        f"{name}/{name}_{line.whole(number, 'the number of a photo'):04}"
        for name, number in zip(names, numbers, strict=True)
    )
    return first, second, names[0] == names[1]
