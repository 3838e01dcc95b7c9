"""Reads live cameras through PyAV, and holds the decoding steps that files share."""

import errno
import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial
from typing import Any

import av
from av.container import InputContainer

from device.capture.dozing import Dozing
from device.capture.feed import KEYFRAME_PATIENCE, MAX_PIXELS, CaptureError, Decoded, Feed, Problem
from device.capture.orientation import UPRIGHT
from device.capture.source import Source

DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}

# Past 1080p one core may fall behind the camera. Each further thread delays the pictures by one frame.
_ONE_CORE_PIXELS = 1920 * 1200
# Not `fflags=nobuffer`: it throws away the packets read while probing, and with them the first keyframe.
_QUICK_START = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
# TLS is the tunnel's job, and comes here only with a redirect. Video is not to leave the site through a proxy.
_NETWORK = {"tls_verify": "0", "http_proxy": ""}
_RTSP = {"protocol_whitelist": "rtsp,rtsps,rtp,tcp,tls", "rtsp_transport": "tcp", "allowed_media_types": "video"}
# A keyframe comes as one burst of datagrams, which the socket must have room for.
_OVER_UDP = {"protocol_whitelist": "rtsp,rtp,tcp,udp", "rtsp_transport": "udp", "buffer_size": str(4 << 20)}
# These have no timestamps, and FFmpeg makes some up at 25 a second.
_UNTIMED = ("mpjpeg", "mjpeg", "h264", "hevc")
_HTTP = {
    "protocol_whitelist": "http,https,tcp,tls",
    "format_whitelist": ",".join([*_UNTIMED, "flv", "live_flv", "mpegts", "mp4", "matroska"]),
    # FLV and MPEG-TS name their streams only as they go, and sound may come first.
    "probesize": str(4 << 20),
    "analyzeduration": "1000000",
}
# Most webcams reach a useful size and rate only as MJPEG. The driver picks the nearest size that it has.
_USB_MJPEG = {"input_format": "mjpeg", "video_size": "1920x1080"}
_TAGGING = ("mov", "matroska", "avi")

_PROBLEMS: dict[type[Exception], Problem] = {
    ConnectionRefusedError: Problem.REFUSED,
    ConnectionError: Problem.CLOSED,
    EOFError: Problem.CLOSED,
    TimeoutError: Problem.TIMED_OUT,
    av.error.ExitError: Problem.TIMED_OUT,
    av.error.HTTPUnauthorizedError: Problem.PASSWORD,
    av.error.HTTPForbiddenError: Problem.PASSWORD,
    av.error.HTTPClientError: Problem.PATH,
    av.error.HTTPServerError: Problem.SERVER,
    ValueError: Problem.NOT_VIDEO,
}
_DEVICE_PROBLEMS: dict[int | None, Problem] = {
    errno.ENOENT: Problem.UNPLUGGED,
    errno.ENODEV: Problem.UNPLUGGED,
    errno.EBUSY: Problem.BUSY,
    errno.EACCES: Problem.FORBIDDEN,
}


def connect(source: Source, timeout: float, stopped: threading.Event, skip_still: bool) -> Feed:
    heard, opened = time.monotonic(), False
    try:
        with _open(source, timeout) as container:
            opened = True
            if (stream := video_stream(container)) is None:
                raise CaptureError(Problem.NOT_VIDEO)
            if stream.codec_context.width * stream.codec_context.height > _ONE_CORE_PIXELS:
                stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", 3
            timed = container.format.name not in _UNTIMED
            dozing = Dozing(stream, partial(decode, stream), live=True, allowed=skip_still and timed)
            heard = decoded = time.monotonic()
            for packet in container.demux(stream):
                if stopped.is_set():
                    return
                if time.monotonic() - heard >= timeout:
                    break  # On a time-out FFmpeg first hands over what it has buffered, and would then wait again.
                began = time.monotonic()
                # Of the pictures that catch up with a camera, only the newest is of use.
                pictures = deque(dozing.feed(packet), 1 if dozing.held else None)
                effort = time.monotonic() - began
                for picture in pictures:
                    stamp = seconds(picture.pts, stream) if timed else None
                    orientation = UPRIGHT.tagged(pixel_aspect(stream))
                    yield (last := Decoded(picture, stamp, picture.key_frame, orientation, effort / len(pictures)))
                if dozing.held and not pictures:
                    yield Decoded(last.picture, seconds(packet.dts, stream), False, last.orientation, repeat=True)
                if pictures or dozing.held:
                    decoded = time.monotonic()
                if packet.size:
                    heard = time.monotonic()
                if heard - decoded > KEYFRAME_PATIENCE * timeout:
                    raise CaptureError(Problem.NOT_VIDEO)
        problem: Problem | str = Problem.CLOSED
    except av.FFmpegError as error:
        problem = Problem.CLOSED if opened and source.url else _explain(error, source)
    # FFmpeg reports a time-out as whatever it was doing when interrupted. Its errors quote the URL, so none is chained.
    raise CaptureError(Problem.TIMED_OUT if time.monotonic() - heard >= timeout else problem)


def open_input(name: str, format: str | None, options: dict[str, str], timeout: float | None = None) -> InputContainer:
    # Before PyAV 19, which needs Python 3.12, a title that is not UTF-8 is an error by default.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
    container: InputContainer = av.open(name, "r", format=format, options=options, timeout=timeout, **lenient)
    return container


def video_streams(container: InputContainer) -> list[av.VideoStream]:
    """Those of moving pictures, and not a cover."""
    cover = av.stream.Disposition.attached_pic
    return [stream for stream in container.streams.video if stream.codec_context and not stream.disposition & cover]


def video_stream(container: InputContainer, number: int = 0) -> av.VideoStream | None:
    """One of them, set up to decode on the caller's thread."""
    for stream in video_streams(container)[number:]:
        stream.codec_context.thread_count = 1
        stream.codec_context.options = dict(DECODER_OPTIONS)
        return stream
    return None


def pixel_aspect(stream: av.VideoStream) -> float | None:
    """As of the last picture decoded. Where a container has a tag of its own, that overrules the codec's."""
    tags = stream.sample_aspect_ratio, stream.codec_context.sample_aspect_ratio
    tag = next(filter(None, tags if stream.container.format.name.startswith(_TAGGING) else tags[::-1]), None)
    return float(tag) if tag else None


def decode(stream: av.VideoStream, packet: "av.Packet[av.VideoStream] | None") -> list[av.VideoFrame]:
    """The pictures that a packet completes; none if it is damaged. None drains the decoder."""
    try:
        return stream.decode(packet)
    except av.FFmpegError:
        return []


def seconds(ticks: int | None, of: "av.VideoStream | av.Packet[Any]") -> float | None:
    base = of.time_base
    return None if ticks is None or not base else ticks * base.numerator / base.denominator


def _open(source: Source, timeout: float) -> InputContainer:
    def attempt(format: str | None, options: dict[str, str]) -> InputContainer:
        return open_input(source.address, format, _QUICK_START | DECODER_OPTIONS | options, timeout)

    if source.kind == "rtsp":
        return attempt("rtsp", _NETWORK | _RTSP | (_OVER_UDP if source.udp else {}))
    if source.kind == "http":
        return attempt(None, _NETWORK | _HTTP)
    with suppress(av.FFmpegError):
        return attempt("v4l2", _USB_MJPEG)
    return attempt("v4l2", {})


def _explain(error: av.FFmpegError, source: Source) -> Problem | str:
    if source.kind == "usb":
        return _DEVICE_PROBLEMS.get(error.errno, Problem.NOT_VIDEO)
    if error.errno in (errno.EIO, errno.EHOSTUNREACH, errno.ENETUNREACH):
        return Problem.UNREACHABLE
    if error.errno == errno.EPROTONOSUPPORT:
        return Problem.TRANSPORT
    known = (problem for kind, problem in _PROBLEMS.items() if isinstance(error, kind))
    return next(known, f"FFmpeg reports: {error.strerror}. Check the camera's URL")
