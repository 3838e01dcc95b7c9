"""One face followed through frames, and all that is known of it."""

import math
import uuid
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from device.capture.frame import Frame
from device.faces.face import Face
from device.matching.matcher import Match
from device.matching.visits import Visit
from device.outcomes import Pass
from device.templates.evidence import Evidence, Look
from device.templates.scheduler import Standing
from device.templates.template import Template, rank
from device.tracking.boxes import centre
from models.arrays import Array


@dataclass(frozen=True)
class Moment:
    frame: Frame
    box: Array
    others: Sequence[Array]


@dataclass(eq=False)
class Track:
    camera: str
    started: float
    template: Template
    boxes: deque[tuple[int, float, Array]]
    """Frame index, time and box."""
    walk_test: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    ended: float = -math.inf
    """When it was last seen."""
    sightings: int = 0
    width: float = 0.0
    evidence: Evidence = field(default_factory=Evidence)
    looked: float = -math.inf
    """Faces up to this time have had their chance to be embedded."""
    newest: Face | None = None
    improved: float = -math.inf
    """When it last collected a face clearly better than any before."""
    decided: tuple[bool, int] | None = None
    """Whether its last decision was a final one, and the matcher's revision then."""
    match: Match | None = None
    person: str | None = None
    visit: Visit | None = None
    alert_frame: int | None = None
    reported: float = -math.inf
    """When the store was last told that its visit goes on."""
    moment: Moment | None = None
    """For a hit's picture."""
    _moment_rank: float = -math.inf
    _worth: float = -math.inf

    def see(self, frame: Frame, box: Array) -> None:
        self.boxes.append((frame.index, frame.time, box))
        self.ended, self.sightings, self.width = frame.time, self.sightings + 1, max(self.width, float(box[2]))
        if self.visit:
            self.visit.last_seen = max(self.visit.last_seen, frame.time)

    def collect(self, face: Face, moment: Moment) -> None:
        self.template.add(face)
        self.newest = face
        if face.worth > self._worth + 0.01:
            self.improved, self._worth = face.time, face.worth
        if rank(face) > self._moment_rank - 0.05:
            self.moment, self._moment_rank = moment, max(self._moment_rank, rank(face))

    def faces(self) -> list[Face]:
        """The template's, the best first; and the newest, which may be poorer than those and yet someone else."""
        faces = self.template.faces()
        return faces if self.newest is None or self.newest in faces else [*faces, self.newest]

    def standing(self, shortfall: float) -> Standing:
        return Standing(self.evidence.looks, self.looked, shortfall, self.person is not None, self.sightings)

    def add(self, look: Look) -> None:
        self.evidence.add(look)
        self.evidence.count += 1
        self.looked, self.decided = self.ended, None

    def could_become(self, later: "Track") -> bool:
        """Whether someone could have walked from the end of this track to the start of the other."""
        if self.ended >= later.started or self.walk_test != later.walk_test or not (self.boxes and later.boxes):
            return False
        (_, left, last), (_, came, first) = self.boxes[-1], later.boxes[0]
        distance = float(np.linalg.norm(centre(first) - centre(last))) / max(first[3], last[3])
        return bool(distance < 1.5 + 6 * (came - left) and abs(math.log(first[3] / last[3])) < 0.5 + (came - left) / 3)

    def absorb(self, later: "Track") -> None:
        """Go on as the later track, which has proved to be the same face."""
        for face in later.template.faces():
            self.template.add(face)
        self.boxes.extend(later.boxes)
        self.evidence.add(*later.evidence.looks)
        self.evidence.count += later.evidence.count
        self.sightings += later.sightings
        self.ended, self.looked, self.width = later.ended, later.looked, max(self.width, later.width)
        self.improved, self._worth, self.decided = later.improved, later._worth, None
        self.newest, self.moment, self._moment_rank = later.newest, later.moment, later._moment_rank

    def split(self, stranger: Face) -> "Track":
        """Hand what was collected since the track moved to someone else over to a new track."""
        known = self.evidence.looks[0].anchor
        faces = self.faces()
        own = [f.time for f in faces if f.time < stranger.time and f.likeness(known) > f.likeness(stranger)]
        last = max(own, default=known.time)
        layout, seed = self.template.layout, self.template.seed
        boxes = deque((box for box in self.boxes if box[1] > last), self.boxes.maxlen)
        later = Track(self.camera, boxes[0][1] if boxes else stranger.time, Template(layout, (), seed), boxes)
        later.ended, later.sightings, later.width, later.moment = self.ended, len(boxes), self.width, self.moment
        later.walk_test, later.newest = self.walk_test, self.newest
        later.template = Template(layout, [face for face in faces if face.time > last], seed)
        self.template = Template(layout, [face for face in faces if face.time <= last], seed)
        self.boxes = deque((box for box in self.boxes if box[1] <= last), self.boxes.maxlen)
        self.ended = self.looked = last
        return later

    def record(self) -> Pass:
        template = self.template.copy()
        return Pass(
            id=self.id,
            camera=self.camera,
            started=self.started,
            ended=self.ended,
            template=template,
            match=self.match,
            person=self.person,
            alert_frame=self.alert_frame,
            embeddings=self.evidence.count,
            width=self.width,
            yaw=min((face.yaw for face in template.faces()), default=None),
            boxes=[(index, box) for index, _, box in self.boxes],
            walk_test=self.walk_test,
        )
