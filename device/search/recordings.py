"""Which files to read, and the passes in one of them. `scan` and `search` both read here."""

import copy
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from device.capture.frame import Frame
from device.capture.orientation import UNCORRECTED, Correction
from device.capture.video import Video, count_video_tracks
from device.recognition.matching.matcher import Matcher
from device.recognition.outcomes import Pass
from device.recognition.pipeline import Pipeline
from device.recognition.scan import scan
from device.watchlist.photo_files import SUFFIXES as PHOTO_SUFFIXES
from models.errors import UserError
from models.load import Models

_VIDEO = "mp4 m4v mov 3gp mkv webm avi ts mts m2ts mpg mpeg flv asf wmv dav h264 264 h265 265 hevc mjpeg"
VIDEO_SUFFIXES = frozenset(f".{suffix}" for suffix in _VIDEO.split())
"""A file with one of these that cannot be read is a damaged video. Files with others are tried too."""

Advance = Callable[[float, float], None]
"""Is told the share of a file that has been read, and the seconds of video so far in this track. It may raise."""


@dataclass(frozen=True)
class Recording:
    path: Path
    expected: bool = True
    """False if it only lay in a folder, and its name does not say that it is video."""


@dataclass(frozen=True)
class FilmedPass:
    record: Pass
    whereabouts: dict[str, int | str]
    """`video_track`, from 1, if the file has several; and `clock`, when the pass began, if the recorder says."""


@dataclass(frozen=True)
class Loss:
    text: str
    grave: bool
    """Someone could have passed unseen."""
    unread_track: int | None = None
    """From 0, if it is that a whole video track cannot be opened."""


@dataclass(frozen=True)
class Skipped:
    """The file is no video."""


def find_recordings(paths: Iterable[Path]) -> list[Recording]:
    """Each once, and a folder's in the order of their names, with those of its subfolders. Hidden ones are left out."""
    found: dict[str, Recording] = {}
    for path in paths:
        inside = _within(path) if os.path.isdir(path) else [Recording(path)]  # noqa: PTH112, since it never raises
        for recording in inside:
            found.setdefault(os.path.realpath(recording.path), recording)
    return list(found.values())


def _within(folder: Path) -> Iterator[Recording]:
    def refuse(error: OSError) -> None:
        raise UserError(f"Cannot look into {error.filename}: {error.strerror}. Make it readable, or name the others.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "lost+found")
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            yield Recording(path, path.suffix.lower() in VIDEO_SUFFIXES)


@dataclass(frozen=True)
class Reader:
    models: Models
    matcher: Matcher
    """Each video track starts from it as it is now, so what one teaches the calibration changes no other."""
    correction: Correction = UNCORRECTED
    keep_rects: bool = False
    skip_still: bool = False
    threads: int = 1

    def read(self, recording: Recording, progress: Advance) -> Iterator[FilmedPass | Loss | Skipped]:
        """Raises a UserError if it cannot be opened."""
        if not recording.expected and not _is_video(recording.path):
            yield Skipped()
            return
        count = count_video_tracks(recording.path)
        for number in range(max(count, 1)):
            try:
                video = Video(recording.path, number, self.correction, skip_still=self.skip_still, threads=self.threads)
            except UserError as error:
                if count < 2:
                    raise
                yield Loss(str(error), True, number)
                continue
            with video:
                for record in self._passes(_reported(video, number, max(count, 1), progress)):
                    where: dict[str, int | str] = {"video_track": number + 1} if count > 1 else {}
                    if video.clock:
                        where["clock"] = (video.clock + timedelta(seconds=record.started)).isoformat(timespec="seconds")
                    yield FilmedPass(record, where)
            what = f"Video track {number + 1} of {recording.path}" if count > 1 else recording.path
            yield from (Loss(f"{what} {loss}.", grave) for loss, grave in video.reading.losses())

    def _passes(self, frames: Iterable[Frame]) -> Iterator[Pass]:
        pipeline = Pipeline(self.models, copy.copy(self.matcher), self.keep_rects)
        return (outcome for outcome in scan(pipeline, frames) if isinstance(outcome, Pass))


def _reported(video: Video, number: int, count: int, progress: Advance) -> Iterator[Frame]:
    for frame in video:
        progress((number + min(frame.time / (video.duration or math.inf), 1)) / count, frame.index / video.rate)
        yield frame


def _is_video(path: Path) -> bool:
    """FFmpeg would play a photo."""
    if path.suffix.lower() in PHOTO_SUFFIXES:
        return False
    try:
        Video(path).close()
    except UserError:
        return False
    return True
