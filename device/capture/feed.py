"""What each way of reading a camera gives: decoded pictures, and then the reason why they stopped."""

from collections.abc import Generator
from enum import Enum
from typing import NamedTuple, TypeAlias

import av

from device.capture.orientation import UPRIGHT, Orientation

MAX_PIXELS = 8192 * 4352
"""The largest picture that is decoded: 8K. One such frame takes 160 MB once converted."""

KEYFRAME_PATIENCE = 6
"""How many time-outs a camera that is sending data may take over a picture. Some send few keyframes."""


class Decoded(NamedTuple):
    picture: av.VideoFrame
    stamp: float | None
    """Seconds on the stream's own clock, if it has one."""
    key: bool
    """It was coded on its own, and not as a change to other pictures."""
    orientation: Orientation = UPRIGHT
    effort: float = 0.0
    """Seconds that this thread waited for the decoder, if that is known."""
    repeat: bool = False
    """A frame has come and was left undecoded, since nothing changed in it. The picture is the last one again."""


Feed: TypeAlias = Generator[Decoded, None, None]


class Problem(Enum):
    REFUSED = "the connection was refused. Check the address and port, and that the camera's stream is switched on"
    UNREACHABLE = "the camera cannot be reached. Check its name or address, its power and its cable"
    PASSWORD = "wrong user name or password. Check the login in the camera's URL"
    PATH = "wrong path: the camera has no such stream. Look up the stream's URL in the camera's manual"
    HANDSHAKE = "the TLS handshake failed. Check the port, and that the camera encrypts its stream there"
    CERTIFICATE = (
        "its certificate has changed, so it was sent no password. If the camera was reset or replaced, "
        "accept the new one on its page, or with `doorsight cameras accept`"
    )
    TRANSPORT = "it offers its video neither over TCP nor over unicast UDP. Switch one of them on in the camera"
    NO_UDP = "it gives no video over TCP, and none arrives over UDP. Let UDP from the camera through any firewall"
    TIMED_OUT = "timed out waiting for video. Check the camera's power and network"
    NOT_VIDEO = (
        "what it sends is not video that can be decoded. "
        "Use the URL of its H.264, H.265 or MJPEG stream, not of a page, a snapshot or a playlist"
    )
    CLOSED = "the camera closed the connection. It may be restarting, or have too many viewers"
    SERVER = "the camera answered with an error. It may be restarting, or have too many viewers"
    SPARSE = "it keeps stalling, or sends too few frames. Check its network, and set 10 frames a second or more"
    FROZEN = "its picture is frozen. Restart the camera, and any recorder or relay on the way"
    UNPLUGGED = "no such device. Check that the camera is plugged in"
    BUSY = "the device is busy. Close the other program that is using it"
    FORBIDDEN = "no permission to open the device. Add this user to the video group"


class CaptureError(Exception):
    """A camera gives no pictures. The text says why in plain words, and holds no password."""

    def __init__(self, problem: Problem | str) -> None:
        super().__init__(problem.value if isinstance(problem, Problem) else problem)
        self.problem = problem


def network_problem(error: Exception) -> Problem:
    """Why a socket did not connect."""
    if isinstance(error, ConnectionRefusedError):
        return Problem.REFUSED
    return Problem.TIMED_OUT if isinstance(error, TimeoutError) else Problem.UNREACHABLE
