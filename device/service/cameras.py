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
        return self.camera.state if self.camera else CameraState("offline", self.problem, 0.0, None)


class Cameras:
    def __init__(self, loop: InferenceLoop, survey: Survey, decoder: str, skip_still: bool) -> None:
        self.watched: dict[str, Watched] = {}
        """By id. It is replaced and never changed, so any thread may read it."""
        self.pins = Pins()
        self._loop = loop
        self._survey = survey
        self._decoder, self._skip_still = decoder, skip_still
        self._names: dict[str, str] = {}

    def name(self, camera_id: str) -> str:
        """Also of a camera that has just been removed, whose last passes are still being written."""
        return self._names.get(camera_id, camera_id)

    def apply(self, records: Sequence[CameraRecord]) -> None:
        before = self.watched
        wanted = {record.id: (record.address, record.correction) for record in records}
        kept = {id: one for id, one in before.items() if wanted.get(id) == (one.record.address, one.record.correction)}
        self._halt([one for id, one in before.items() if id not in kept])
        self._names |= {record.id: record.name for record in records}
        for record in records:
            if record.id not in kept or kept[record.id].record.zone != record.zone:
                self._loop.call(partial(self._loop.righting.set_zone, record.id, record.zone))
                self._survey.forget(record.id)
        self.watched = {
            record.id: Watched(record, old.camera, old.problem) if (old := kept.get(record.id)) else self._start(record)
            for record in records
        }

    def stop(self) -> None:
        self._halt(list(self.watched.values()))

    def _start(self, record: CameraRecord) -> Watched:
        def offer(frame: Frame) -> None:
            self._loop.offer(frame.corrected(record.correction))

        try:
            ended = partial(self._loop.camera_ended, record.id)
            source = parse_source(record.address)
            camera = Camera(record.id, source, offer, ended, self._decoder, pins=self.pins, skip_still=self._skip_still)
        except UserError as error:
            log.error("Camera %s: %s", record.name, error)
            return Watched(record, None, str(error))
        camera.start()
        return Watched(record, camera)

    def _halt(self, watched: Sequence[Watched]) -> None:
        for one in watched:
            if one.camera:
                one.camera.stop()
                self._loop.camera_ended(one.record.id)
