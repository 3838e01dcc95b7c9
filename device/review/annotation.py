"""Rectangles and names drawn on pictures, and on a copy of a video."""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw

from device.capture.orientation import Correction
from device.capture.video import Video
from device.recognition.faces.rects import window
from device.review.lettering import lettering
from models.arrays import Array, Image
from models.errors import UserError
from models.files import drafting

NAMED, UNKNOWN = (40, 180, 255), (235, 235, 235)
TICKS = 90_000
MAX_LABEL = 40

Marks = Iterable[tuple[str | None, Sequence[tuple[int, Array]]]]
"""For each pass, its name and its rectangles by frame index."""


def outline(image: Image, rect: Array, named: bool) -> None:
    left, top, width, height = (round(value) for value in rect.tolist())
    cv2.rectangle(image, (left, top), (left + width, top + height), NAMED if named else UNKNOWN, 2)


def draw(image: Image, rect: Array, name: str | None) -> None:
    outline(image, rect, bool(name))
    if name:
        label, (left, top) = _label(name[:MAX_LABEL]), (round(value) for value in rect[:2].tolist())
        place = image[window(np.array([max(left, 0), max(top - len(label), 0), *label.shape[1::-1]]), image.shape)]
        place[:] = label[: place.shape[0], : place.shape[1]]


@lru_cache
def _label(name: str) -> Image:
    text, font = lettering(name)
    left, top, right, bottom = map(round, font.getbbox(text))
    height = max(22, bottom - top + 4)
    label = Pillow.new("RGB", (right - left + 8, height), NAMED)
    ImageDraw.Draw(label).text((4 - left, (height - bottom - top) // 2), text, font=font, fill=(0, 0, 0))
    return np.asarray(label)


def check_target(target: Path, source: Path) -> None:
    """Say now what would otherwise fail after the whole scan."""
    if target.exists() and target.samefile(source):
        raise UserError(f"{target} is the video itself. Give the annotated copy another name.")
    if os.path.lexists(target):
        raise UserError(f"{target} exists, and is left as it is. Remove it, or give the annotated copy another name.")
    if target.suffix.lower() not in (".mp4", ".mkv", ".mov"):
        raise UserError(f"The annotated copy must be an .mp4, .mkv or .mov file, and {target} is not.")
    if not target.parent.is_dir():
        raise UserError(f"There is no folder {target.parent} to write the annotated copy in.")


def write_annotated(source: Path, target: Path, marks: Mapping[int, Marks], correction: Correction) -> None:
    """The copy has a video track for each of the source's that is in `marks`, by its number."""
    with ExitStack() as stack:
        videos = {number: stack.enter_context(Video(source, number, correction)) for number in marks}
        out = stack.enter_context(av.open(stack.enter_context(drafting(target, replace=False)), "w"))
        streams = {number: out.add_stream("libx264", options={"preset": "veryfast"}) for number in marks}
        tracks = [_drawn(videos[number], streams[number], marks[number]) for number in marks]
        for stream, picture in heapq.merge(*tracks, key=lambda one: one[1].pts or 0):
            out.mux(stream.encode(picture))
        for stream in streams.values():
            out.mux(stream.encode())


def _drawn(video: Video, stream: av.VideoStream, marks: Marks) -> Iterator[tuple[av.VideoStream, av.VideoFrame]]:
    rects, last = _by_frame(marks), -1
    stream.codec_context.time_base = Fraction(1, TICKS)
    for frame in video:
        if last < 0:
            stream.codec_context.width, stream.codec_context.height = (side + side % 2 for side in frame.size)
        image = frame.image.copy()
        for rect, name in rects.pop(frame.index, ()):
            draw(image, rect, name)
        picture = av.VideoFrame.from_ndarray(image, "bgr24")
        last = max(round(frame.time * TICKS), last + TICKS // 1000)
        picture.pts, picture.time_base = last, Fraction(1, TICKS)
        yield stream, picture


def _by_frame(marks: Marks) -> dict[int, list[tuple[Array, str | None]]]:
    """Only some frames were analysed; the rectangles glide across those in between."""
    found = defaultdict(list)
    for name, rects in marks:
        for (start, first), (stop, second) in pairwise(rects):
            for index in range(start, stop):
                found[index].append((first + (second - first) * (index - start) / (stop - start), name))
        for index, rect in rects[-1:]:
            found[index].append((rect, name))
    return found
