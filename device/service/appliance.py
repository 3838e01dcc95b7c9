"""Everything that runs on the box but the web server."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlite_utils import Database

from device.addresses import parse_broker
from device.alerts.events import timestamp
from device.alerts.publisher import Publisher
from device.folder import DataFolder
from device.matching.matcher import Matcher
from device.matching.visits import VISIT_SECONDS
from device.pipeline import Pipeline
from device.service.cameras import Cameras
from device.service.clock import clock_synced, utc_offset
from device.service.faults import Faults, Trouble, broker_trouble, camera_troubles, disk_troubles
from device.service.loop import InferenceLoop
from device.service.recorder import Recorder
from device.service.survey import Survey
from device.service.watcher import Watcher
from device.settings import Settings
from device.store import hits, outbox
from device.store.cameras import CameraRecord
from device.store.database import connect, meta, open_database
from device.watchlist.live import LiveGallery
from models.load import Models

log = logging.getLogger(__name__)

STALLED_SECONDS = 10
STOP_SECONDS = 4


class Appliance:
    """Use it as a context manager: it runs inside the block."""

    def __init__(
        self,
        folder: DataFolder,
        settings: Settings,
        models: Models,
        matcher: Matcher,
        given: Sequence[CameraRecord] = (),
    ) -> None:
        self.folder, self.settings, self.matcher = folder, settings, matcher
        self.failed = threading.Event()
        """Set when a thread has died. The process should then exit, to be started afresh."""
        self.loop = InferenceLoop(Pipeline(models, matcher), lambda outcome: self.recorder.report(outcome))
        self.models = self.loop.queued(models)
        """For any thread but the loop's."""
        self.gallery = LiveGallery(matcher, self.models.embedder)
        self.cameras = Cameras(self.loop, settings.decoder)
        with open_database(folder) as db:
            self.device_id: str = settings.device_id or meta(db, "device_id")
            now = time.time()
            for camera, person, hit_id, last_seen in hits.open_visits(db, now - VISIT_SECONDS, now + 1):
                self.loop.pipeline.visits.begin(camera, person, hit_id, last_seen - utc_offset())
        self.publisher = Publisher(parse_broker(settings.mqtt), self.device_id, self.health) if settings.mqtt else None
        self.survey = Survey(self.loop.pipeline.walk_tests)
        self.recorder: Recorder = Recorder(settings, self.publisher, self.survey, self.cameras.name)
        self._watcher = Watcher(settings, self.loop, self.gallery, self.cameras, given)
        self.faults = Faults(self.publisher, self._troubles)
        self._running: list[tuple[Callable[[], None], threading.Thread]] = []

    def __enter__(self) -> "Appliance":
        if self.publisher:
            self._start("mqtt", self.publisher.run, self.publisher.stop)
        self._start("store", self.recorder.run, self.recorder.stop)
        self._start("inference", lambda _: self.loop.run(), self.loop.stop)
        with connect(self.folder) as db:
            self.gallery.refresh(db)  # before the first frame
        self._start("watcher", self._watcher.run, self._watcher.stop)
        self._start("faults", self.faults.run, self.faults.stop)
        return self

    def __exit__(self, *_: object) -> None:
        """Stop from the cameras downstream, so that open tracks are decided, written and sent."""
        deadline = time.monotonic() + STOP_SECONDS
        for stop, thread in reversed(self._running):
            stop()
            thread.join(min(STOP_SECONDS / 2, max(0, deadline - time.monotonic())))

    def _start(self, name: str, run: Callable[[Database], None], stop: Callable[[], None]) -> None:
        def work() -> None:
            try:
                with connect(self.folder) as db:
                    run(db)
            except Exception:
                log.exception("The %s thread failed", name)
                self.failed.set()

        thread = threading.Thread(target=work, name=name, daemon=True)
        self._running.append((stop, thread))
        thread.start()

    @property
    def turning(self) -> bool:
        return time.monotonic() - self.loop.turned < STALLED_SECONDS

    def _troubles(self) -> Iterator[Trouble]:
        yield from camera_troubles(self.cameras.watched, self.loop.views)
        yield from disk_troubles(shutil.disk_usage(self.folder.path).free, self.recorder.problem)
        if self.publisher and (problem := self.publisher.problem):
            yield broker_trouble(self.publisher.broker, problem)

    def health(self, db: Database) -> dict[str, Any]:
        """The payload of the health topic. It names no person and holds no password."""
        publisher = self.publisher
        return {
            "time": timestamp(time.time()),
            "clock_synced": clock_synced(),
            "inference": "running" if self.turning else "stalled",
            "runtime": self.models.runtime,
            "embedder": self.models.embedder.model.id,
            "calibration": self.matcher.state,
            "cameras": [
                {
                    "id": id,
                    "name": one.record.name,
                    "status": one.state.status,
                    "problem": one.state.problem,
                    "fps": round(one.state.fps, 1),
                    "dropped_frames": self.loop.dropped[id],
                }
                for id, one in self.cameras.watched.items()
            ],
            "disk": {
                "free_bytes": shutil.disk_usage(self.folder.path).free,
                "problem": self.recorder.problem,
                "dropped_records": self.recorder.dropped,
            },
            "broker": publisher and {"address": str(publisher.broker), "problem": publisher.problem},
            "outbox": {"waiting": outbox.size(db)},
            "watchlist": {
                "revision": self.gallery.revision,
                "people": len(self.matcher.gallery),
                "awaiting_features": len(self.gallery.lacking),
            },
        }
