"""The frames of one video file, in display order."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from itertools import chain, pairwise
from pathlib import Path

import av
from av.container import InputContainer

from device.capture.feed import MAX_PIXELS
from device.capture.ffmpeg import DECODER_OPTIONS, open_input, seconds, video_stream, video_streams
from device.capture.frame import Frame
from device.capture.orientation import UNCORRECTED, UPRIGHT, Correction, Orientation
from device.capture.reading import Reading
from device.capture.source import existing_file
from device.capture.stream_clock import FileClock
from models.errors import UserError

_USUAL_RATE = 25.0
_LIGHT_FRAME_BYTES = 5000
"""On average. Such a file decodes quickly on one thread, or is mostly left out."""
_FIX = "Give a file that plays, such as H.264 in MP4"
_FIRST_YEAR = 2000
"""A recorder whose clock is earlier has not had it set."""
# FFmpeg would draw a text file as a film, and follow a playlist to other files.
_NOT_VIDEO = frozenset(["tty", "bin", "xbin", "adf", "idf", "concat", "hls", "dash"])
# It would take timestamps that start again for ones that have wrapped, and put a day between them.
_OPTIONS = {"protocol_whitelist": "file", "correct_ts_overflow": "0"}


class Video:
    """Can be iterated once."""

    duration: float | None
    """Seconds, if the file says."""
    rate: float
    """Frames a second, on average."""
    clock: datetime | None
    """When it began by the recorder's own clock, if the file says. With no time zone, it is the recorder's."""
    reading: Reading
    """What has been lost, so far."""

    def __init__(
        self,
        path: str | Path,
        number: int = 0,
        correction: Correction = UNCORRECTED,
        *,
        skip_still: bool = False,
        threads: int = 1,
    ) -> None:
        """`number` picks among the file's video tracks, from 0. `skip_still` leaves out most of a still scene.

        More `threads` decode a heavy file sooner, for a tenth more CPU time.
        """
        self._path, self._number, self._correction = existing_file(path), number, correction
        self._container = _open(self._path)
        try:
            self._start(skip_still, threads)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Frame]:
        return self._frames

    def close(self) -> None:
        self._frames: Iterator[Frame] = iter(())
        self._container.close()

    def _start(self, skip_still: bool, threads: int) -> None:
        stream = video_stream(self._container, self._number)
        if stream is None or self._container.format.name in _NOT_VIDEO:
            raise self._refusal("it holds no video")
        width, height = stream.codec_context.width, stream.codec_context.height
        if width * height > MAX_PIXELS:
            raise self._refusal(f"its pictures are {width}×{height}, past the limit of 8K (8192×4352)", "Scale it down")
        self.duration = seconds(stream.duration, stream) or (self._container.duration or 0) / av.time_base or None
        # A raw stream has no duration, and its "average" is always 25.
        self.rate = float((self.duration and stream.average_rate) or stream.guessed_rate or _USUAL_RATE)
        if (self._container.bit_rate or math.inf) / 8 / self.rate > _LIGHT_FRAME_BYTES:
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
        self.reading = Reading(self._container, stream, self.rate, skip_still)
        frames = self._read(stream)
        if (first := next(frames, None)) is None:
            raise self._refusal("no picture in it can be decoded, being damaged or past the limit of 8K")
        self._frames = chain([first], frames)

    def _read(self, stream: av.VideoStream) -> Iterator[Frame]:
        clock, index, turn = FileClock(self.rate), -1, UPRIGHT
        for read, following in pairwise(chain(self.reading, [None])):
            assert read
            if index < 0:
                turn, self.clock = _orientation(read.picture), _recorders_clock(stream, read.stamp)
            missing = read.lost + read.skipped + (following.overtaken if following else 0)
            index += 1 + missing
            time = clock.time(read.stamp, following and following.stamp, missing)
            orientation = self._correction.of(turn.tagged(read.pixel_aspect))
            yield Frame("file", index, time, read.picture, orientation=orientation)

    def _refusal(self, why: str, fix: str = _FIX) -> UserError:
        return _refusal(self._path, f"in video track {self._number + 1}, {why}" if self._number else why, fix)


def count_video_tracks(path: str | Path) -> int:
    with _open(existing_file(path)) as container:
        return len(video_streams(container))


def _open(path: Path) -> InputContainer:
    try:
        return open_input(str(path), None, _OPTIONS | DECODER_OPTIONS)
    except av.FFmpegError as error:
        if isinstance(error, PermissionError):
            raise _refusal(path, "permission denied", "Make it readable by this user") from None
        raise _refusal(path, "it is not a video, or it is damaged", _FIX) from None


def _refusal(path: Path, why: str, fix: str) -> UserError:
    return UserError(f"Cannot read {path}: {why}. {fix}.")


def _recorders_clock(stream: av.VideoStream, first_stamp: float | None) -> datetime | None:
    """Dahua's recorders stamp each frame with their local time. Other files may have the time of their making."""
    with suppress(KeyError, ValueError, OverflowError, OSError):
        if stream.container.format.name == "dhav":
            clock = datetime.fromtimestamp(first_stamp or 0, timezone.utc).replace(tzinfo=None)
        else:
            clock = datetime.fromisoformat(stream.container.metadata["creation_time"].replace("Z", "+00:00"))
        return clock if _FIRST_YEAR <= clock.year < _FIRST_YEAR + 200 else None
    return None


def _orientation(picture: av.VideoFrame) -> Orientation:
    """From the display matrix, which sends (x, y) to (ax + cy, bx + dy)."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return UPRIGHT
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    return Orientation(True, b < 0, c < 0) if abs(b) > abs(a) else Orientation(False, d < 0, a < 0)
