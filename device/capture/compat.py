"""Where PyAV 14 to 19 differ."""

from typing import Any

import av
from av.container import InputContainer
from av.video.reformatter import ColorRange

_VERSION = int(av.__version__.partition(".")[0])


def open_input(name: str, format: str | None, options: dict[str, str], timeout: float | None = None) -> InputContainer:
    """Before 19, a title that is not UTF-8 is an error by default."""
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if _VERSION < 19 else {}
    container: InputContainer = av.open(name, "r", format=format, options=options, timeout=timeout, **lenient)
    return container


def conversion_options(picture: av.VideoFrame) -> dict[str, Any]:
    """Make reformat() use one thread, and the picture's own colour matrix and range."""
    if _VERSION >= 17:
        return {"threads": 1}
    # These versions heed matrix and range only when the two ranges differ. The second means nothing for RGB.
    if picture.color_range == ColorRange.JPEG or picture.format.name.startswith(("yuvj", "gray")):
        return {"src_color_range": ColorRange.JPEG, "dst_color_range": ColorRange.MPEG}
    return {"src_color_range": ColorRange.MPEG, "dst_color_range": ColorRange.JPEG}


def is_cover_art(stream: av.VideoStream) -> bool:
    """The first releases of 14 cannot tell."""
    return hasattr(stream, "disposition") and bool(stream.disposition & av.stream.Disposition.attached_pic)
