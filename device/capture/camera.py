"""One camera's thread: connects, hands over frames, says what is wrong, and tries again."""

import logging
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

from device.base.lapses import CALM_SECONDS
from device.base.worker import Worker
from device.capture.decoders import check_decoder, connect
from device.capture.feed import KEYFRAME_PATIENCE, CaptureError, Problem
from device.capture.frame import Frame
from device.capture.liveness import Liveness, Strain
from device.capture.pins import Pins
from device.capture.source import Source
from device.capture.stream_clock import LiveClock
from models.errors import UserError

log = logging.getLogger(__name__)

TIMEOUT = 5.0
"""Seconds of silence after which a camera is offline. Lowering it drops cameras on a slow network."""
RETRY = 0.5
"""Seconds before the first new attempt. The wait doubles with each failure, up to 8 times this."""
LOGIN_RETRIES = (120, 600, 1800)
"""Seconds of waiting after each refused login; the last repeats. Cameras lock an account after a few in a row."""

_RATE_WINDOW = 3.0
_REPEAT_SECONDS = 0.9
"""A still picture is delivered again this often, so that passes end on time and a viewer sees that it is live."""


@dataclass(frozen=True)
class CameraState:
    status: Literal["connecting", "online", "offline", "finished", "paused"]
    problem: str | None = None
    """Why it is offline, in plain words. So is a camera whose frames are too few or frozen, though they are used."""
    fps: float = 0.0
    """Frames that arrived each second, over the last few."""
    size: tuple[int, int] | None = None
    """Width and height of the last frame."""
    limping: bool = False
    """It is offline, and yet frames have come of late."""
    lagging: bool = False
    """This box decodes its video more slowly than it comes."""


class Camera(Worker):
    """Calls `deliver` with each frame, and `ended` when a run of frames is over, both on its own thread."""

    def __init__(
        self,
        id: str,
        source: Source,
        deliver: Callable[[Frame], None],
        ended: Callable[[], None],
        decoder: str = "auto",
        *,
        pins: Pins | None = None,
        skip_still: bool = False,
        timeout: float = TIMEOUT,
        retry: float = RETRY,
    ) -> None:
        super().__init__()
        check_decoder(decoder)
        self.id = id
        self.name = id
        """For the log."""
        self.source = source
        self._deliver = deliver
        self._ended = ended
        self._decoder = decoder
        self._pins = pins or Pins()
        self._skip_still = skip_still
        self._timeout = timeout
        self._retry = retry
        self._clock = LiveClock()
        self._liveness, self._strain = Liveness(), Strain()
        self._state = CameraState("connecting")
        self._logged: set[str | None] = set()
        self._gave_frames = False
        self._heard = time.monotonic()
        self._last_fault = ""

    @property
    def state(self) -> CameraState:
        state = self._state
        # No time-out interrupts a driver, disk or name server that hangs, or a stream that goes on without pictures.
        patience = KEYFRAME_PATIENCE + 1 if state.status == "connecting" else 1.5
        silent = time.monotonic() - self._heard > patience * self._timeout
        if silent and (state.status == "connecting" or self._gave_frames):
            return replace(state, status="offline", problem=Problem.TIMED_OUT.value, fps=0.0, limping=False)
        return state

    def start(self) -> None:
        """Once stopped, the thread ends with the next frame, or when it times out. `wake` has it try again now."""
        self.spawn(f"camera {self.id}", self._run)

    def _run(self) -> None:
        wait, refusals = self._retry, 0
        while not self._stopping.is_set():
            problem = self._attempt()
            gave_frames = self._gave_frames
            finished = problem is None or self._stopping.is_set() or (self.source.is_file and gave_frames)
            limping = self._state.limping and time.monotonic() - self._heard < CALM_SECONDS
            self._change(CameraState("finished" if finished else "offline", problem, 0.0, self._state.size, limping))
            if gave_frames:
                wait, refusals, self._gave_frames = self._retry, 0, False
                self._call(self._ended)
            if finished:
                return
            if problem == Problem.PASSWORD.value and not gave_frames:  # else only the session has lapsed
                self._sleep(LOGIN_RETRIES[min(refusals, len(LOGIN_RETRIES) - 1)])
                refusals += 1
            else:
                self._sleep(wait)
            wait = min(2 * wait, 8 * self._retry)

    def _attempt(self) -> str | None:
        """One connection from start to end, and what went wrong with it."""
        try:
            self._watch()
        except (CaptureError, UserError) as error:
            return str(error)
        except Exception as error:
            self._log_fault(error)
            return f"an unexpected {type(error).__name__}. The log has the details"
        return None

    def _watch(self) -> None:
        self._clock.restart()
        arrivals: deque[float] = deque(maxlen=1000)
        delivered = 0.0
        feed = connect(self.source, self._decoder, self._timeout, self._stopping, self._pins, self._skip_still)
        with closing(feed):
            for index, (picture, stamp, key, orientation, effort, repeat) in enumerate(feed):
                now = self._heard = time.monotonic()
                frame = Frame(self.id, index, self._clock.time(stamp, now), picture, now, orientation)
                problem, self._gave_frames = self._liveness.see(frame, key), True
                self._strain.note(effort, now)
                state = CameraState("online", None, _rate(arrivals, now), frame.size, lagging=self._strain.lags(now))
                if problem:
                    state = replace(state, status="offline", problem=problem.value, limping=True)
                self._change(state)
                if not repeat or frame.time - delivered >= _REPEAT_SECONDS:
                    delivered = frame.time
                    self._call(self._deliver, frame)

    def _call(self, callback: Callable[..., None], *arguments: Frame) -> None:
        try:
            callback(*arguments)
        except Exception as error:
            self._log_fault(error)

    def _change(self, state: CameraState) -> None:
        before, self._state = self._state, state
        if state.status != before.status:
            self._logged.clear()
        if state.problem in self._logged:
            return
        self._logged.add(state.problem)
        if state.problem:
            log.warning("Camera %s (%s) is %s: %s", self.name, self.source.logged, state.status, state.problem)
        else:
            log.info("Camera %s (%s) is %s", self.name, self.source.logged, state.status)

    def _log_fault(self, error: Exception) -> None:
        if (fault := type(error).__name__) != self._last_fault:
            self._last_fault = fault
            log.error("Camera %s: %s", self.name, self.source.scrub("".join(traceback.format_exception(error))))


class NoPicture(UserError):
    def __init__(self, source: Source, error: CaptureError) -> None:
        super().__init__(f"No picture from {source.logged}: {error}.")
        self.problem = error.problem


def first_frame(source: Source, decoder: str = "auto", *, pins: Pins | None = None, timeout: float = TIMEOUT) -> Frame:
    """Connect once, to test a camera."""
    check_decoder(decoder)
    try:
        with closing(connect(source, decoder, timeout, threading.Event(), pins or Pins())) as feed:
            first = next(feed)
    except CaptureError as error:
        raise NoPicture(source, error) from None
    now = time.monotonic()
    return Frame("test", 0, now, first.picture, now, first.orientation)


def _rate(arrivals: deque[float], now: float) -> float:
    """Note one more arrival, and give the recent number a second."""
    arrivals.append(now)
    while len(arrivals) > 2 and arrivals[0] < now - _RATE_WINDOW:
        arrivals.popleft()
    # The first frames come in a burst, which would read as thousands a second.
    return (len(arrivals) - 1) / max(now - arrivals[0], 0.5)
