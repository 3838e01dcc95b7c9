"""Everything that runs on the box but the web server."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from sqlite_utils import Database

from device.alerts.access import device_id
from device.alerts.notify.courier import Courier
from device.alerts.notify.dispatcher import Dispatcher
from device.alerts.notify.senders import Letterhead
from device.alerts.publisher import Publisher
from device.backup import own_backups
from device.backup.making import back_up
from device.base.folder import DataFolder
from device.base.settings import LiveSettings, Settings
from device.base.settings_file import SettingsFile
from device.base.wall_clock import utc_offset
from device.base.worker import Worker
from device.fleet.ledger import recall_erasures
from device.fleet.messages import Vitals
from device.fleet.sync import FleetSync
from device.recognition.matching.matcher import Matcher
from device.recognition.matching.visits import VISIT_SECONDS
from device.recognition.pipeline import Pipeline
from device.service import health
from device.service.cameras import Cameras
from device.service.faults import Faults
from device.service.hit_picture import with_bystanders
from device.service.loop import InferenceLoop
from device.service.recorder import WRITES, Recorder
from device.service.settings_keeper import SettingsKeeper
from device.service.survey import Survey
from device.service.sweeper import Sweeper
from device.service.watcher import Watcher
from device.store import hits
from device.store.cameras import CameraRecord
from device.store.database import connect
from device.store.opening import open_database
from device.watchlist.live_gallery import LiveGallery
from models.load import Models

log = logging.getLogger(__name__)

T = TypeVar("T")

STALLED_SECONDS = 10
STOP_SECONDS = {
    "check": 0.1,
    "settings": 0.1,
    "faults": 0.2,
    "fleet": 0.3,
    "watcher": 1,
    "inference": 2.5,
    "store": 3.1,
    "notify": 3.4,
    "mqtt": 4.4,
}
"""In the order of stopping. Each is waited for until this long after the stop, which leaves time for the rest."""


class Appliance:
    """Use it as a context manager: it runs inside the block."""

    def __init__(
        self,
        folder: DataFolder,
        settings: Settings,
        models: Models,
        matcher: Matcher,
        given: Sequence[CameraRecord] = (),
        file: SettingsFile | None = None,
    ) -> None:
        """`file` is where `settings` came from. With none, those that were given override the data folder's file."""
        self.folder, self.live, self.matcher = folder, LiveSettings(settings), matcher
        file = file or SettingsFile(folder.settings, settings.model_dump(exclude_unset=True), variables=False)
        self.settings_keeper = SettingsKeeper(folder, file, self.live, matcher)
        self.given_cameras = given
        """From the command line, and so not stored."""
        self.failed = threading.Event()
        """Set when a thread has died. The process should then exit, to be started afresh."""
        self.loop = InferenceLoop(
            Pipeline(models, matcher), lambda outcome: self.recorder.report(with_bystanders(outcome, models.detector))
        )
        self.models = self.loop.queued(models)
        """For any thread but the loop's."""
        sweeper = Sweeper(self.live)
        self.gallery = LiveGallery(matcher, self.models.embedder, sweeper.timekeeper.today)
        self.survey = Survey(self.loop.pipeline.walk_tests)
        self.cameras = Cameras(self.loop, self.survey, settings.decoder, settings.skip_still_video)
        self.soundness = sweeper.soundness
        with open_database(folder, own_backups.forget) as db, suppress(sqlite3.DatabaseError):
            self.soundness.prepare(db)
            recall_erasures(db, folder)
            sweeper.timekeeper.follow(db)  # the watcher tries again
        self._first_id = self.read(lambda db: device_id(db, settings))
        self.mqtt = self.read(lambda db: Publisher(db, folder, self.live, self.health, partial(health.headlines, self)))
        """It runs even while the box has no broker."""
        self.dispatcher = self.read(lambda db: Dispatcher(db, self.mqtt, self.letterhead, self._start_courier))
        if sweeper.timekeeper.continuous:  # by another clock, a visit of long ago could silence a hit
            self.read(self._resume_visits)
        self.recorder: Recorder = Recorder(self.live, self.dispatcher, self.survey, self.cameras.name)
        self._watcher = Watcher(sweeper, self.loop, self.gallery, self.cameras, given)
        self.fleet = FleetSync(folder, self.live, self.vitals, back_up)
        self.faults = Faults(self.dispatcher, partial(health.troubles, self))
        self._running: dict[str, Worker] = {}

    def connect(self) -> Database:
        """For the calling thread."""
        return connect(self.folder, own_backups.forget)

    def read(self, query: Callable[[Database], T]) -> T:
        """For what a start needs, even from a damaged database."""
        return self.soundness.carry_on(self.connect, query)

    def _resume_visits(self, db: Database) -> None:
        now = time.time()
        for camera, person, hit_id, last_seen in hits.open_visits(db, now - VISIT_SECONDS, now + 1):
            self.loop.pipeline.visits.begin(camera, person, hit_id, last_seen - utc_offset())

    def __enter__(self) -> "Appliance":
        self._start("store", self.recorder, self.recorder.run, WRITES)
        self._start("inference", self.loop, lambda _: self.loop.run())
        self.read(self._watcher.prepare)
        self._start("mqtt", self.mqtt, self.mqtt.run)
        self._start("notify", self.dispatcher, self.dispatcher.run)
        self._start("watcher", self._watcher, self._watcher.run)
        self._start("settings", self.settings_keeper, self.settings_keeper.run)
        self._start("fleet", self.fleet, self.fleet.run)
        self._start("faults", self.faults, self.faults.run)
        self._start("check", self.soundness, self.soundness.run)
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """Stop from the cameras downstream, so that open tracks are decided, written and sent."""
        began = time.monotonic()
        for name, seconds in STOP_SECONDS.items():
            self._running[name].stop()
            self._running[name].join(began + seconds - time.monotonic())
        if not error and not self.failed.is_set():
            self.settings_keeper.confirm_by_restart()

    def _start(self, name: str, worker: Worker, run: Callable[[Database], None], writes: Sequence[str] = ()) -> None:
        def work() -> None:
            try:
                # A fleet must not be told what is only part of the watchlist.
                self.soundness.keep_running(worker, self.connect, run, None if worker is self.fleet else writes)
            except Exception:
                log.exception("The %s thread failed", name)
                self.failed.set()

        self._running[name] = worker
        worker.spawn(name, work)

    def _start_courier(self, courier: Courier) -> None:
        self._start("courier", courier, courier.run)

    def letterhead(self) -> Letterhead:
        return Letterhead(self.device_id, self.settings.dashboard_url)

    @property
    def settings(self) -> Settings:
        """As they are at this moment."""
        return self.live.current

    @property
    def publisher(self) -> Publisher | None:
        """None while the box has no broker."""
        return self.mqtt if self.mqtt.access else None

    @property
    def device_id(self) -> str:
        return access.device_id if (access := self.mqtt.access) else self._first_id

    @property
    def turning(self) -> bool:
        return time.monotonic() - self.loop.turned < STALLED_SECONDS

    def vitals(self) -> Vitals:
        return health.vitals(self)

    def health(self, db: Database) -> dict[str, Any]:
        return health.report(self, db)
