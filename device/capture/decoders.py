"""Chooses how a source is read, and opens it."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from device.capture import ffmpeg, gstreamer
from device.capture.feed import CaptureError, Decoded, Feed, Problem
from device.capture.pins import Pins
from device.capture.source import Source, network_source
from device.capture.stream_clock import LONG_GAP
from device.capture.tunnel import tunnel
from device.capture.url import Url
from device.capture.video import Video
from models.errors import UserError

DECODERS = ("auto", "ffmpeg", "gstreamer")

_Reader = Callable[[Source, float, threading.Event], Feed]


def check_decoder(decoder: str) -> None:
    if decoder not in DECODERS:
        raise UserError(f"There is no decoder called {decoder!r}. Choose one of {', '.join(DECODERS)}.")
    if decoder == "gstreamer":
        gstreamer.load()


def connect(
    source: Source, decoder: str, timeout: float, stopped: threading.Event, pins: Pins, skip_still: bool = False
) -> Feed:
    """Pictures until `stopped` is set or a file ends; any other ending raises CaptureError or UserError."""
    *others, last = source.readings()
    read = _reader(source, decoder, skip_still)
    for reading in others:
        try:
            yield from _reach(read, reading, timeout, stopped, pins)
            return
        except CaptureError as error:
            if error.problem is not Problem.PASSWORD:
                raise
    yield from _reach(read, last, timeout, stopped, pins)


def _reach(read: _Reader, source: Source, timeout: float, stopped: threading.Event, pins: Pins) -> Feed:
    if source.url and source.url.is_tls:  # never over UDP, which would not be encrypted
        with tunnel(source.url, pins, timeout) as near:
            yield from read(network_source(near), timeout, stopped)
    elif source.kind == "rtsp":
        yield from _over_tcp_or_udp(read, source, timeout, stopped)
    else:
        yield from read(source, timeout, stopped)


def _over_tcp_or_udp(read: _Reader, source: Source, timeout: float, stopped: threading.Event) -> Feed:
    """TCP loses no packets, so it comes first. A camera that lacks it may give any error, hang up, or send nothing."""
    problems: list[Problem | str] = []
    for udp in (False, True):
        with closing(read(replace(source, udp=udp), timeout, stopped)) as feed:
            try:
                first = next(feed, None)
            except CaptureError as error:
                problems.append(error.problem)
                if udp or error.problem in (Problem.PASSWORD, Problem.REFUSED, Problem.UNREACHABLE):
                    break
                if error.problem is Problem.TIMED_OUT and not (source.url and _answers(source.url, timeout / 5)):
                    break
                continue
            if first:
                yield first
                yield from feed
            return
    over_tcp, last = problems[0], problems[-1]
    if last is Problem.TIMED_OUT and over_tcp is not last:
        raise CaptureError(Problem.NO_UDP)
    raise CaptureError(last if over_tcp is Problem.TRANSPORT or last is Problem.PASSWORD else over_tcp)


def _answers(url: Url, timeout: float) -> bool:
    """Whether an RTSP server is awake there. One that is down must not be on UDP when it comes back."""
    try:
        with socket.create_connection(url.endpoint, timeout) as camera:
            camera.sendall(b"OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n")
            return camera.recv(4096).startswith(b"RTSP/")
    except OSError:
        return False


def _reader(source: Source, decoder: str, skip_still: bool) -> _Reader:
    if source.is_file:
        return partial(_play, skip_still=skip_still)
    if source.kind != "http" and (  # over HTTP, FFmpeg copes with more containers and passwords
        source.kind == "csi" or decoder == "gstreamer" or (decoder == "auto" and gstreamer.has_jetson_decoder())
    ):
        return gstreamer.connect
    return partial(ffmpeg.connect, skip_still=skip_still)


def _play(source: Source, timeout: float, stopped: threading.Event, skip_still: bool) -> Feed:
    with Video(source.address, skip_still=skip_still) as video:
        start, last = time.monotonic(), 0.0
        for decoded in _every_frame(video):
            moment = decoded.stamp or 0.0
            if moment - last > LONG_GAP:  # the recorder was off, and there is nothing to wait for
                start -= moment - last
            last = moment
            if stopped.wait(start + moment - time.monotonic()):
                return
            yield decoded


def _every_frame(video: Video) -> Iterator[Decoded]:
    """A repeat stands for each that was left out."""
    before = None
    for frame in video:
        if before:
            for step in range(1, steps := frame.index - before.index):
                stamp = before.time + (frame.time - before.time) * step / steps
                yield Decoded(before.picture, stamp, False, before.orientation, repeat=True)
        yield Decoded(frame.picture, frame.time, frame.picture.key_frame, frame.orientation)
        before = frame
