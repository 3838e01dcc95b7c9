"""Keep the running cameras in step with their records."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from device.capture.camera import Camera, CameraState
from device.capture.frame import Frame
from device.capture.pins import Pins
from device.capture.source import parse_source
from device.service.loop import InferenceLoop
from device.service.survey import Survey
from device.store.cameras import CameraRecord
from models.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Watched:
    record: CameraRecord
    camera: Camera | None
    problem: str | None = None
    """Why there is no camera."""

    @property
    def state(self) -> CameraState:
        if self.camera:
            return self.camera.state
        return CameraState("paused") if self.record.pause else CameraState("offline", self.problem)


class Cameras:
    def __init__(self, loop: InferenceLoop, survey: Survey, decoder: str, skip_still: bool) -> None:
        self.watched: dict[str, Watched] = {}
        """By id. It is replaced and never changed, so any thread may read it."""
        self.pins = Pins()
        self.walk_tests = survey.walk_tests
        self._loop = loop
        self._survey = survey
        self._decoder, self._skip_still = decoder, skip_still
        self._names: dict[str, str] = {}
        self._sizes: dict[str, tuple[int, int]] = {}

    def name(self, camera_id: str) -> str:
        """Also of a camera that has just been removed, whose last passes are still being written."""
        return self._names.get(camera_id, camera_id)

    def apply(self, records: Sequence[CameraRecord]) -> None:
        before, wanted = self.watched, {record.id: record for record in records}
        kept = {id: one for id, one in before.items() if id in wanted and _feed(wanted[id]) == _feed(one.record)}
        self._halt([one for id, one in before.items() if id not in kept])
        self._names |= {record.id: record.name for record in records}
        for id in before.keys() - wanted.keys():
            self.walk_tests.stop(id)
            self._loop.call(partial(self._begin_afresh, before[id].record))
        for id, record in wanted.items():
            if record.pause:
                self.walk_tests.stop(id)
            if id not in kept or kept[id].record.zone != record.zone or self._is_resized(kept[id]):
                self._loop.call(partial(self._begin_afresh, record))
            if id in kept and (camera := kept[id].camera):
                camera.name = record.name
        self.watched = {
            record.id: Watched(record, old.camera, old.problem) if (old := kept.get(record.id)) else self._start(record)
            for record in records
        }

    def _is_resized(self, watched: Watched) -> bool:
        """As when the stream is changed in the camera's own settings."""
        size = watched.state.size
        return size is not None and self._sizes.setdefault(watched.record.id, size) != size

    def _begin_afresh(self, record: CameraRecord) -> None:
        """On the loop, so that no face that was in view until now counts for the camera as it is from now on."""
        self._loop.close(record.id)
        self._loop.righting.set_zone(record.id, record.zone)
        self._survey.forget(record.id)
        self._sizes.pop(record.id, None)

    def stop(self) -> None:
        self._halt(list(self.watched.values()))

    def _start(self, record: CameraRecord) -> Watched:
        def offer(frame: Frame) -> None:
            self._loop.offer(frame.corrected(record.correction))

        if record.pause:
            log.info("%s", record.pause_notice)
            return Watched(record, None)
        try:
            ended = partial(self._loop.camera_ended, record.id)
            source = parse_source(record.address)
            camera = Camera(record.id, source, offer, ended, self._decoder, pins=self.pins, skip_still=self._skip_still)
        except UserError as error:
            log.error("Camera %s: %s", record.name, error)
            return Watched(record, None, str(error))
        camera.name = record.name
        camera.start()
        return Watched(record, camera)

    def _halt(self, watched: Sequence[Watched]) -> None:
        for one in watched:
            if one.camera:
                one.camera.stop()
                self._loop.camera_ended(one.record.id)


def _feed(record: CameraRecord) -> object:
    """A change to any of this takes a new connection, or none."""
    return record.address, record.correction, bool(record.pause)
