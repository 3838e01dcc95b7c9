"""Leaves a still scene undecoded but for a keyframe now and then, and holds back what it takes to catch up."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import av

from device.capture.frame import Frame
from device.capture.motion import Motion
from device.capture.packet_sizes import PacketSizes
from device.capture.stream_clock import JUMP

Packet: TypeAlias = "av.Packet[av.VideoStream]"
Decode: TypeAlias = "Callable[[Packet | None], list[av.VideoFrame]]"
"""Gives the pictures that a packet completes or, for None, all that the decoder still owes."""

LOOK_SECONDS = 9.9
"""At most, between the keyframes that are decoded. They show what comes too slowly for the packets' sizes to."""
STILL_SECONDS = 1.9
"""Before dozing off, so that the last tracks are decided."""
FAINTEST_BYTES = 3000
"""A face of 33 pixels with no body, gliding by in a second, adds about 4,000 at ordinary quality."""
FAINTEST_LIVE_BYTES = 1500
"""A camera's frames before the alarm are of no use any more, so it must come in the first few."""
DIMMEST = 64
"""A picture's mean grey level. In a dimmer one a face may add no more bytes than the camera's clock does."""
MOST_LIVE_PIXELS = 64 * 1920 * 1080
"""In a camera's group of pictures. Catching up on more would make a hit late."""
REORDERING = 20
"""Pictures. The hole that a damaged or skipped packet leaves shows among the next so many."""
_CODECS = ("h264", "hevc")
_PADDING = 0xFF


class Dozing:
    """Give it every packet in turn."""

    def __init__(self, stream: av.VideoStream, decode: Decode, live: bool, allowed: bool) -> None:
        self.held: list[Packet] = []
        """Empty while it is awake. They begin at a keyframe: a camera's latest, or a recording's last decoded."""
        self.lately = 0
        """For how many more pictures a packet that gives none was left out, and not lost."""
        self._stream, self._decode, self._live = stream, decode, live
        self._tick = float(stream.time_base or 0)
        self._able = allowed and stream.codec_context.name in _CODECS
        self._sizes = PacketSizes(FAINTEST_LIVE_BYTES if live else FAINTEST_BYTES)
        self._motion = Motion()
        self._moved = False
        """Whether a picture has changed since the last keyframe."""
        self._time = self._still_since = self._looked = 0.0
        self._shown: int | None = None
        """The stamp of a keyframe that has been given, and will come again on waking."""

    def feed(self, packet: "Packet | None") -> Iterator[av.VideoFrame]:
        """None, or an empty packet, is the stream's end."""
        if not self._able:
            yield from self._decode(packet)
        elif packet is None or not packet.size:
            yield from self.wake()
            yield from self._watch(self._decode(packet))
        elif (calm := self._follow(packet)) and packet.is_keyframe and (self.held or self._may_doze()):
            yield from self._doze(packet)
        elif calm and self.held:
            self.held.append(packet)
        else:
            if latest := max((place for place, one in enumerate(self.held) if one.is_keyframe), default=0):
                yield from self._look(latest)
            yield from self.wake()
            yield from self._watch(self._decode(packet))

    def wake(self) -> Iterator[av.VideoFrame]:
        held, self.held = self.held, []
        for packet in held:
            yield from self._watch(self._decode(packet))

    def _follow(self, packet: Packet) -> bool:
        """Whether the stream runs on as a still scene's does."""
        if (stamp := packet.pts) is None:  # frames that are left out could not be counted
            return False
        before, self._time = self._time, stamp * self._tick
        broken = packet.is_corrupt or abs(self._time - before) > JUMP
        self._moved |= broken
        size = packet.size - bytes(packet).count(_PADDING)  # a constant bit rate is made up with these
        if not packet.is_keyframe:
            self._sizes.add(size)
            return not (broken or self._sizes.changed)
        moved, self._moved = self._moved, broken
        if moved:
            self._motion, self._still_since = Motion(), self._time
        alike = self._sizes.begin(size, still=not moved)
        return self._sizes.safe and not moved and (alike or not self.held)  # pictures overrule sizes

    def _may_doze(self) -> bool:
        pixels = self._sizes.group_length * self._stream.codec_context.width * self._stream.codec_context.height
        return self._time - self._still_since >= STILL_SECONDS and not (self._live and pixels > MOST_LIVE_PIXELS)

    def _doze(self, keyframe: Packet) -> Iterator[av.VideoFrame]:
        if not self.held:
            yield from self._watch(self._finish())
        due = not self.held or self._sizes.odd_keyframe or self._time - self._looked >= LOOK_SECONDS
        self.held = [keyframe] if self._live else [*self.held, keyframe]
        if due:
            self._looked = self._time
            yield from self._look(len(self.held) - 1)
        if self._moved:
            yield from self.wake()

    def _look(self, place: int) -> Iterator[av.VideoFrame]:
        """Decode one held keyframe. If nothing has changed in it, what came before is let go."""
        alone = self._decode(self.held[place]) + self._finish()
        if len(alone) == 1 and alone[0].key_frame and not self._has_moved(alone[0]):
            self.held, self._shown = self.held[place:], alone[0].pts
            yield alone[0]
        else:
            self._moved = True

    def _finish(self) -> list[av.VideoFrame]:
        """Empty the decoder, so that it can go on from any keyframe."""
        pictures = self._decode(None)
        self._stream.codec_context.flush_buffers()
        self.lately = REORDERING
        return pictures

    def _watch(self, pictures: list[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        for picture in pictures:
            if self._shown is not None and picture.pts is not None and picture.pts <= self._shown:
                self._shown = None if picture.pts == self._shown else self._shown
                continue
            self._shown, self.lately = None, max(self.lately - 1, 0)
            self._has_moved(picture)
            yield picture

    def _has_moved(self, picture: av.VideoFrame) -> bool:
        if not self._moved:
            # The two fields of a picture may come as two packets, which would be miscounted.
            self._moved = picture.is_corrupt or picture.interlaced_frame or self._differs(Frame("", 0, 0, picture))
        return self._moved

    def _differs(self, frame: Frame) -> bool:
        """From the first picture since anything last moved. Nothing is still in a picture too dim to tell."""
        first, rect = not self._motion.has_reference, self._motion.changed(frame.luma)
        if first:
            self._motion.searched()
            return bool(frame.luma[::8, ::8].mean() < DIMMEST)
        return not (rect is None or _is_caption(rect.tolist(), frame.size))


def _is_caption(rect: list[float], size: tuple[int, int]) -> bool:
    """Most cameras print a running clock along the top or the bottom."""
    (_, top, width, height), (across, down) = rect, size
    return width <= across / 3 and height <= down / 12 and (top + height <= down / 8 or top >= down * 7 / 8)
