"""The rows of a CSV, as spreadsheets save it."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, product

from models.errors import UserError

HEADER_WITHIN = 30
"""Rows. A title may come before the header."""
MAX_LINES = 1_100_000
"""Room for a spreadsheet that saves all of its 1,048,576 rows, empty or not."""
MAX_LINE = 50_000
"""Characters."""


@dataclass(frozen=True)
class TableRow:
    line: int
    cells: list[str]
    hidden: bool = False


def _text(data: bytes, file: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))  # UTF-8, or the UTF-16 of Excel's "Unicode Text"
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f'{file} is not UTF-8 text, at line {line}. Save it as "CSV UTF-8".') from error


def _lines(text: str, file: str) -> Iterator[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise UserError(f"{file} has more than {MAX_LINES:,} lines. Import it in parts.")
    for number, line in enumerate(re.finditer(".*\n|.+", text), 1):
        if line.end() - line.start() > MAX_LINE:
            raise UserError(f"{file} has over {MAX_LINE:,} characters in line {number}. Check that it is a CSV.")
        yield line[0]


def read_table(
    data: bytes, file: str, is_header: Callable[[list[str]], bool]
) -> tuple[TableRow, Iterator[TableRow]] | None:
    """The header and the rows below it, if there is one. The separator is the one that gives a header."""
    lines = _lines(_text(data, file), file)
    head = list(islice(lines, HEADER_WITHIN))
    for number, separator in product(range(len(head)), ",;\t|"):
        with suppress(UserError):  # a title may hold any quotation marks
            if is_header(next(_split(head[number:], number, separator, file)).cells):
                rows = _split(chain(head[number:], lines), number, separator, file)
                return next(rows), rows
    return None


def _split(lines: Iterable[str], skipped: int, separator: str, file: str) -> Iterator[TableRow]:
    """Strictly, since a quotation mark that is left open would swallow the rows after it."""
    padded = re.compile(rf'(?<=[^"]") +(?={re.escape(separator)}|$)')
    unpadded = (padded.sub("", line) for line in lines)
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield TableRow(line, [cell.strip() for cell in cells])
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{file} has a stray quotation mark in the row at line {line}. Remove or close it.") from error
