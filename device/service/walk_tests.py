"""Walk tests: someone who is enrolled walks past a door, which meanwhile raises no hits.

Nothing of a test is stored. Its faces are in memory while it runs, and go when it ends or anyone is erased.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from sqlite_utils import Database

from device.base.wall_clock import utc_offset
from device.recognition.faces.flaws import Flaw
from device.recognition.matching.matcher import Match, Matcher
from device.recognition.outcomes import Pass
from device.store.database import has
from device.store.erasure import count_erased
from device.store.pictures import jpeg
from models.errors import UserError

WALK_TEST_SECONDS = 600
"""A door under test raises no alarm, so a forgotten test has to end by itself."""
KEPT_OTHERS = 30
"""Of the passes that are not known to be the walker's. All of theirs are kept."""
DOUBT_SHORTFALL = 2
"""A pass that is this near to matching the walker may be theirs. Raising it asks about more strangers."""


@dataclass(frozen=True)
class Sample:
    width: float
    yaw: float | None
    """None if no face was clear enough to measure."""
    unjudged: Flaw | None


@dataclass(frozen=True)
class Walk:
    """A pass during a test, whoever made it."""

    id: str
    time: float
    """UTC."""
    sample: Sample
    match: Match | None
    person: str | None
    """Who it was taken for."""
    face: bytes | None
    is_walker: bool | None
    """None if it may be, and the installer has not said."""


@dataclass(frozen=True)
class WalkTest:
    walker: str
    matcher: Matcher
    erasures: int
    """How many there had been when its faces were last dropped."""
    walks: tuple[Walk, ...] = ()
    """The newest first."""
    unseen: int = 0
    """Times that the walker went by and left no pass, as the installer says."""

    def guess(self, record: Pass) -> bool | None:
        if record.person:
            return record.person == self.walker
        match = record.match
        near = match and match.person == self.walker and self.matcher.shortfall(match) < DOUBT_SHORTFALL
        return None if near or record.unjudged or not match else False

    def with_walk(self, walk: Walk) -> "WalkTest":
        """The oldest stranger makes room, before any pass that is in doubt."""
        walks = (walk, *self.walks)
        others = sorted((one for one in walks if not one.is_walker), key=lambda one: one.is_walker is False)
        dropped = {one.id for one in others[KEPT_OTHERS:]}
        return replace(self, walks=tuple(one for one in walks if one.id not in dropped))

    def without_faces(self) -> "WalkTest":
        return replace(self, walks=tuple(replace(one, face=None) for one in self.walks))


class WalkTests:
    """Each camera's latest. Any thread may use it."""

    def __init__(self, ends: dict[str, float]) -> None:
        """`ends` is the pipeline's."""
        self._ends = ends
        self._tests: dict[str, WalkTest] = {}
        self._lock = threading.Lock()

    def start(self, db: Database, camera: str, walker: str, matcher: Matcher) -> None:
        if walker not in matcher.gallery.people:
            raise UserError("That person cannot match just now. They may have expired, or still be being prepared.")
        test = WalkTest(walker, matcher, count_erased(db))
        with self._lock:
            self._tests[camera], self._ends[camera] = test, time.monotonic() + WALK_TEST_SECONDS

    def stop(self, camera: str) -> None:
        self._ends.pop(camera, None)
        self._change(camera, WalkTest.without_faces)

    def seconds_left(self, camera: str) -> float:
        return max(0.0, self._ends.get(camera, 0) - time.monotonic())

    def latest(self, db: Database, camera: str) -> WalkTest | None:
        self.tidy(db)
        return self._tests.get(camera)

    def note(self, record: Pass, sample: Sample) -> None:
        def add(test: WalkTest) -> WalkTest:
            faces = record.template.faces() if self.seconds_left(record.camera) else []
            face, when = jpeg(faces[0].image) if faces else None, record.ended + utc_offset()
            return test.with_walk(Walk(record.id, when, sample, record.match, record.person, face, test.guess(record)))

        self._change(record.camera, add)

    def mark(self, camera: str, walk_id: str, is_walker: bool) -> None:
        def marked(test: WalkTest) -> WalkTest:
            walks = (replace(one, is_walker=is_walker) if one.id == walk_id else one for one in test.walks)
            return replace(test, walks=tuple(walks))

        self._change(camera, marked)

    def count_unseen(self, camera: str, more: int) -> None:
        self._change(camera, lambda test: replace(test, unseen=max(0, test.unseen + more)))

    def forget(self, camera: str) -> None:
        """The walks so far say nothing of the camera as it is now. A test that is running starts afresh."""
        if self.seconds_left(camera):
            self._change(camera, lambda test: replace(test, walks=(), unseen=0))
        else:
            self._discard(camera)

    def tidy(self, db: Database) -> None:
        """Call it several times a second."""
        for camera in list(self._tests):
            if not self.seconds_left(camera):
                self._change(camera, WalkTest.without_faces)
            self._follow_erasures(db, camera)

    def _follow_erasures(self, db: Database, camera: str) -> None:
        if not (test := self._tests.get(camera)):
            return
        named = {test.walker, *(one.person for one in test.walks if one.person)}
        gone, erasures = {one for one in named if not has(db, "people", one)}, count_erased(db)

        def cleared(test: WalkTest) -> WalkTest:
            walks = tuple(one for one in test.without_faces().walks if one.person not in gone)
            return replace(test, walks=walks, erasures=erasures)

        if test.walker in gone:
            self._discard(camera)
        elif gone or erasures != test.erasures:
            self._change(camera, cleared)

    def _change(self, camera: str, change: Callable[[WalkTest], WalkTest]) -> None:
        with self._lock:
            if camera in self._tests:
                self._tests[camera] = change(self._tests[camera])

    def _discard(self, camera: str) -> None:
        with self._lock:
            self._ends.pop(camera, None)
            self._tests.pop(camera, None)
