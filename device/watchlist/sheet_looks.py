"""What calamine does not tell of a sheet: its hidden rows, its failed formulas, and in an .ods its merged cells."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from xml.etree.ElementTree import Element, fromstring, iterparse

_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_STRICT_RELATION = "{http://purl.oclc.org/ooxml/officeDocument/relationships}id"
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"

Position = tuple[int, int]
"""Row and column, from 0."""


@dataclass
class Looks:
    hidden: set[int] = field(default_factory=set)
    errors: dict[Position, str] = field(default_factory=dict)
    """Such as #N/A, which would pass for a blank."""
    merged: list[tuple[Position, Position]] = field(default_factory=list)
    """The top and bottom cell of each."""


def looks_of(data: bytes) -> dict[str, Looks]:
    """By the sheet's name. Nothing is known of an .xls."""
    looks: dict[str, Looks] = defaultdict(Looks)
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            looks.update(_ods(archive) if "content.xml" in archive.namelist() else _xlsx(archive))
    return looks


def _xlsx(archive: zipfile.ZipFile) -> Iterator[tuple[str, Looks]]:
    targets = {one.get("Id"): one.attrib["Target"] for one in fromstring(archive.read("xl/_rels/workbook.xml.rels"))}
    for sheet in fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        target, looks, number = targets[sheet.get(_RELATION) or sheet.get(_STRICT_RELATION)], Looks(), 0
        for _, row in iterparse(archive.open(target[1:] if target.startswith("/") else f"xl/{target}")):
            if row.tag.endswith("}row"):
                number = int(row.get("r", number + 1))
                if row.get("hidden") in ("1", "true"):
                    looks.hidden.add(number - 1)
                for index, cell in enumerate(row):
                    if cell.get("t") == "e" and (error := cell.findtext("{*}v")):
                        looks.errors[number - 1, _column(cell.get("r", ""), index)] = error
                row.clear()
        yield sheet.attrib["name"], looks


def _column(reference: str, default: int) -> int:
    letters = re.sub(r"\d", "", reference)
    return reduce(lambda total, letter: total * 26 + ord(letter) - ord("@"), letters, 0) - 1 if letters else default


def _ods(archive: zipfile.ZipFile) -> Iterator[tuple[str, Looks]]:
    for sheet in fromstring(archive.read("content.xml")).iter(f"{_ODS}table"):
        looks, number = Looks(), 0
        for row in sheet.iter(f"{_ODS}table-row"):
            first, number, column = number, number + _count(row, "rows-repeated"), 0
            if row.get(f"{_ODS}visibility", "visible") != "visible":
                looks.hidden.update(range(first, number))
            for cell in row:
                if (rows := _count(cell, "rows-spanned")) > 1:
                    looks.merged.append(((first, column), (first + rows - 1, column)))
                if cell.get(_ODS_TYPE) == "error":
                    looks.errors[first, column] = "".join(cell.itertext())
                column += _count(cell, "columns-repeated")
        yield sheet.attrib[f"{_ODS}name"], looks


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_ODS}number-{what}", 1))
