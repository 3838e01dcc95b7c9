"""Decodes one video track of a file to its end, and keeps count of what is lost on the way."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import av
from av.container import InputContainer

from device.capture.dozing import REORDERING, Dozing
from device.capture.ffmpeg import pixel_aspect, seconds
from device.capture.stream_clock import JUMP, LONG_GAP

_MOST_PACKETS_BEFORE_A_PICTURE = 2000
_MOST_FAILED_READS_IN_A_ROW = 100
_PACKED = ("matroska", "flv", "avi")
"""Their packets lie end to end, so bytes that no track accounts for were skipped. FFmpeg does not say so."""
_FRAMING = 100
"""Bytes that a container may put between two packets."""
_CHUNK_HEADER = 8
_SHORT_BY = 0.5
"""Seconds by which a whole file's length may be off."""
_TRANSPORT_PACKETS = (188, 192, 204)


class Read(NamedTuple):
    picture: av.VideoFrame
    stamp: float | None
    lost: int
    """Frames that damage took, just before this one."""
    skipped: int
    """Those that were left undecoded, since nothing changed in them."""
    overtaken: int
    """More of those, which belong before the previous picture: in an open group, they are stored after the keyframe."""
    pixel_aspect: float | None


class Reading:
    """Frames count as lost only near a sign of damage. Without one, a hole in time is how the video was recorded."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, rate: float, skip_still: bool) -> None:
        self.lost = self.damaged = 0
        """Frames that could not be decoded; and those that were, with parts made up."""
        self.missing: float | None = 0.0
        """Seconds that are cut off its end. None if some are, and the file does not say how many."""
        self._container, self._stream, self._rate = container, stream, rate
        self._kind = container.format.name.partition(",")[0]
        self._owed: deque[float] = deque(maxlen=10_000)
        """The stamps of the packets whose pictures have yet to come."""
        self._last: float | None = None
        self._given_up = (0.0, 0.0)
        """The stamps on either side of the latest frames to be lost."""
        self._wary = self._refused = 0
        """For how many more pictures damage is suspected; and the packets refused since the last picture."""
        self._skipped = self._bytes = self._packets = 0
        """Bytes that held no packet, while wary; and the track's totals."""
        self._start, self._reached = seconds(stream.start_time, stream) or 0.0, 0.0
        self._end = self._place = 0
        """The byte after the last packet; and in an AVI, the last frame's number."""
        self._ends_badly = False
        # FFmpeg numbers an AVI's frames by counting those that it finds. The file's index has the true numbers.
        entries = stream.index_entries if self._kind == "avi" else ()
        self._places: dict[int | None, int] = {entry.pos + _CHUNK_HEADER: entry.timestamp for entry in entries}
        # An AVI's frames have no stamps of their own to be counted by.
        self._dozing = Dozing(stream, self._decode, live=False, allowed=skip_still and self._kind != "avi")

    def __iter__(self) -> Iterator[Read]:
        started = False
        for packet in self._demux():
            if not started and self._packets > _MOST_PACKETS_BEFORE_A_PICTURE:
                return
            for picture in self._pictures(packet):
                started = True
                yield from self._account(picture)
        for picture in self._pictures(None):
            yield from self._account(picture)
        self.missing = self._cut_off()
        self.lost += len(self._owed) if self._wary and self.missing == 0 else 0

    def losses(self) -> Iterator[tuple[str, bool]]:
        """Once it is read: each in words that follow the file's name, and whether someone could have passed unseen."""
        if self.missing is None:
            yield "is cut off in the middle of a picture, and does not say how much is missing", True
        elif self.missing:
            whole = self._reached + self.missing - self._start
            yield f"is cut off: the last {self.missing:.1f} s of its {whole:.1f} s are missing", True
        if self.lost or self.damaged:
            length = self.lost / self._rate
            yield f"is damaged. Frames lost: {self.lost} ({length:.1f} s). Decoded in part: {self.damaged}", length >= 1

    def _demux(self) -> "Iterator[av.Packet[av.VideoStream]]":
        failures = 0
        while failures < _MOST_FAILED_READS_IN_A_ROW:
            try:
                for packet in self._container.demux() if self._kind in _PACKED else self._container.demux(self._stream):
                    if packet.size:
                        failures = 0
                        self._follow(packet)
                        if packet.stream_index == self._stream.index:
                            yield cast("av.Packet[av.VideoStream]", packet)
                return
            except (av.FFmpegError, IndexError):  # IndexError is PyAV's when a damaged file seems to gain a stream
                failures, self._wary = failures + 1, REORDERING

    def _follow(self, packet: "av.Packet[Any]") -> None:
        """Note how far the file has been read, in bytes and in time."""
        framing = _FRAMING
        if self._kind == "avi" and packet.stream_index == self._stream.index and packet.dts is not None:
            dts = packet.dts = self._places.get(packet.pos, packet.dts)
            # Each frame that the recorder left out is an empty chunk.
            framing, self._place = framing + _CHUNK_HEADER * (dts - self._place), dts
        if self._kind in _PACKED and packet.pos is not None:
            if self._end and packet.pos > self._end + framing:
                self._wary, self._skipped = REORDERING, self._skipped + packet.pos - self._end
            self._end = max(packet.pos, self._end) + packet.size
        stamps = [stamp for stamp in (packet.pts, packet.dts) if stamp is not None]
        if stamps and (end := seconds(max(stamps) + (packet.duration or 0), packet)):
            self._reached = max(self._reached, end)

    def _pictures(self, packet: "av.Packet[av.VideoStream] | None") -> Iterator[av.VideoFrame]:
        """None is the end of the file. Up to there, and around damage, everything is decoded."""
        if self._wary:
            self._wary += len(self._dozing.held)
            yield from self._dozing.wake()
        if packet is not None:
            self._packets, self._bytes = self._packets + 1, self._bytes + packet.size
            # A stream may have been joined between two keyframes, and then it begins at the second.
            begun = self._last is not None or self._owed or packet.is_keyframe or self._kind == "mov"
            stamp = self._stamp(packet)
            if begun and stamp is not None and not packet.is_discard:
                self._owed.append(stamp)
        yield from self._dozing.feed(packet)

    def _decode(self, packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
        """None drains the decoder."""
        if packet is not None:
            self._ends_badly = packet.is_corrupt
        try:
            pictures = self._stream.decode(packet)
        except av.FFmpegError:
            pictures, self._refused, self._ends_badly = [], self._refused + 1, True
        self._ends_badly |= any(picture.is_corrupt for picture in pictures)
        if self._ends_badly:
            self._wary = REORDERING
        return pictures

    def _stamp(self, of: "av.Packet[av.VideoStream] | av.VideoFrame") -> float | None:
        # AVI stores no display times, and those that FFmpeg guesses are out of order around B-frames.
        return seconds(of.dts if self._kind == "avi" else of.pts, self._stream)

    def _account(self, picture: av.VideoFrame) -> Iterator[Read]:
        stamp = self._stamp(picture)
        if self._wary and stamp is not None and self._given_up[0] < stamp < self._given_up[1]:
            return  # Damage upsets the decoder's order. This frame has been counted as lost.
        lost = self._lost_before(stamp) if self._wary else 0
        skipped, overtaken = self._left_out(stamp)
        if stamp is not None:
            self._given_up = (stamp - LONG_GAP if self._last is None else self._last, stamp) if lost else self._given_up
            self._owed = deque((one for one in self._owed if one > stamp), self._owed.maxlen)
        elif self._owed:
            self._owed.popleft()
        self._last = stamp if stamp is not None or self._last is None else self._last + (1 + lost) / self._rate
        self._wary, self._refused = max(self._wary - 1, 0), 0
        self._skipped *= bool(self._wary)
        self.lost, self.damaged = self.lost + lost, self.damaged + picture.is_corrupt
        yield Read(picture, stamp, lost, skipped, overtaken, pixel_aspect(self._stream))

    def _left_out(self, stamp: float | None) -> tuple[int, int]:
        """Since the last picture, and just before it. Any other stamp that is owed comes after a jump."""
        if not self._dozing.lately or stamp is None or (last := self._last) is None:
            return 0, 0
        since = 0 if self._wary else sum(last < one < stamp for one in self._owed)
        return since, sum(last - JUMP < one < last for one in self._owed)

    def _lost_before(self, stamp: float | None) -> int:
        """The packets that gave no picture or, where packets may themselves be gone, the frames that fit the hole."""
        if stamp is None:
            return self._refused if self._packets > self._refused + 1 else 0
        if self._last is None:
            return sum(self._owed[0] <= one < stamp for one in self._owed)
        barren = sum(self._last < one < stamp for one in self._owed)
        if self._skipped or self._kind in ("mpegts", "mpeg", "avi"):
            fitting = round((stamp - self._last) * self._rate) - 1
            # More than the damage could have held is a break in the recording.
            if 0 <= fitting <= LONG_GAP * self._rate + 4 * self._skipped * self._packets / self._bytes:
                return fitting
        return barren

    def _cut_off(self) -> float | None:
        stream = self._stream
        stated = {
            "mov": seconds((stream.start_time or 0) + (stream.duration or 0), stream),
            "avi": seconds(stream.frames, stream),  # FFmpeg scales its duration down to fit the file
            **dict.fromkeys(("matroska", "flv"), (self._container.duration or 0) / av.time_base),
        }.get(self._kind)
        if stated and stated - self._reached > max(_SHORT_BY, 2 / self._rate):
            return stated - self._reached
        torn = self._kind == "mpegts" and all((self._container.size or 0) % size for size in _TRANSPORT_PACKETS)
        return None if torn or self._ends_badly else 0.0
