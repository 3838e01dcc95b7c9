"""Names in any script, set in whichever of this machine's fonts has their letters."""

import logging
import subprocess
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from anyascii import anyascii
from PIL import ImageFont, features

log = logging.getLogger(__name__)

SIZE = 16


class Lettering(NamedTuple):
    text: str
    font: ImageFont.FreeTypeFont | ImageFont.ImageFont


class _Installed(NamedTuple):
    path: str
    number: int
    """Of the font within its file."""
    ranges: list[range]
    """The characters that it has."""


def lettering(name: str) -> Lettering:
    """A name that cannot be set as it is written is spelt in ASCII, and never left as a row of boxes."""
    name = unicodedata.normalize("NFC", name)
    if not name.isascii():
        if font := _font_for(name):
            return Lettering(name, font)
        _tell_of_spelling()
    return Lettering(anyascii(name).strip() or "(listed)", ImageFont.load_default(SIZE))


def _font_for(name: str) -> ImageFont.FreeTypeFont | None:
    # Without Raqm, which needs the system's FriBiDi, letters are neither joined nor put in their order.
    if not (shaped := features.check("raqm")) and any(map(_needs_shaping, name)):
        return None
    wanted = {ord(one) for one in name if not (shaped and unicodedata.category(one) == "Cf")}
    for font in _installed():
        if all(any(code in span for span in font.ranges) for code in wanted):
            with suppress(OSError):  # as for a font of bitmaps
                return ImageFont.truetype(font.path, SIZE, font.number)
    return None


def _needs_shaping(character: str) -> bool:
    return unicodedata.bidirectional(character) in ("R", "AL") or unicodedata.category(character).startswith("M")


@cache
def _installed() -> list[_Installed]:
    """In fontconfig's order of preference."""
    command = ["fc-match", "--sort", "--format", r"%{file}\t%{index}\t%{charset}\n", "sans-serif"]
    try:
        listed = subprocess.run(command, capture_output=True, check=True, text=True, errors="surrogateescape").stdout
    except (OSError, subprocess.CalledProcessError):
        return []
    rows = (line.rsplit("\t", 2) for line in listed.splitlines())
    return [_Installed(path, int(number), list(map(_span, charset.split()))) for path, number, charset in rows]


def _span(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first, 16), int(last or first, 16) + 1)


@cache
def _tell_of_spelling() -> None:
    log.warning(
        "Some names are spelt in Latin letters, since no font here can set them. "
        "For their own script, install fontconfig, libfribidi0, fonts-noto-core and fonts-noto-cjk."
    )
