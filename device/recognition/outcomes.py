"""What the pipeline hands on. Times are on the frames' clock, and rectangles in their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

from device.capture.frame import Frame
from device.recognition.faces.flaws import Flaw
from device.recognition.matching.matcher import Match
from device.recognition.templates.template import Representative, Template
from models.arrays import Array, Image


@dataclass(frozen=True)
class Pass:
    """A track's record: complete when it comes alone, and as far as it has got when it comes with a hit."""

    id: str
    camera: str
    started: float
    ended: float
    template: Template
    match: Match | None
    """The best candidate, even below the threshold. None with no usable face, or an empty watchlist."""
    person: str | None
    """Who it was taken for."""
    alert_frame: int | None
    """None if it raised no hit, as when it repeats a visit's."""
    embeddings: int
    width: float
    """Of the face at its largest."""
    yaw: float | None
    """Of the face at its most frontal."""
    rects: Sequence[tuple[int, Array]]
    """Frame index and rectangle. A pipeline keeps all of them only when asked to."""
    walk_test: bool = False
    """It began during a walk test, so it is neither stored nor a real hit."""
    unjudged: Flaw | None = None
    """Why, if it matched nobody and its best face was too poor for that to mean much."""
    views: Sequence[Representative] = ()
    """What its hit rested on, which better faces may since have pushed out of the template."""
    feature: Array | None = None
    """Its looks, fused. Only a complete pass with a usable face has one."""
    fingerprint: str = ""
    """Of the embedder that made it."""
    look: Representative | None = None
    """The face that counts for most in that feature. The template's clearest may be someone's whom the track left."""


@dataclass(frozen=True)
class Hit:
    record: Pass
    """The hit has its pass's id."""
    match: Match
    time: float
    face: Image
    """The face that decided it."""
    frame: Frame
    """The frame of that face, at reduced size. The rectangles are in its pixels."""
    rect: Array
    others: Sequence[Array]
    """Everyone else's rectangles in that frame."""


@dataclass(frozen=True)
class Seen:
    """A visit goes on."""

    hit_id: str
    time: float


Outcome = Pass | Hit | Seen


@dataclass(frozen=True)
class View:
    """A camera's latest analysed frame, with the rectangle of each face and who it is taken for."""

    frame: Frame
    faces: Sequence[tuple[Array, str | None]]
