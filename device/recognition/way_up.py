"""Which way up a camera is, by the faces that move in its picture."""

import math
from collections.abc import Sequence

import numpy as np

from device.capture.frame import Frame
from device.capture.motion import Motion
from device.capture.orientation import turned_point
from device.recognition.faces.align import shrunk, warp
from device.recognition.faces.rects import centre, grown, window
from device.recognition.faces.zoom import central
from device.recognition.tracking.finder import CROP_FILL, CROP_SIDES, search_scale
from models.arrays import Array
from models.detector import Detector, overlaps

SURE, MARGIN = 0.8, 0.05
"""A face votes for the way up in which the detector is this confident, and by this much more than in any other."""
VOTES = 3
"""The lead that turns a camera, or that closes the question for an upright one. A frame has one vote."""
MAX_LEAD = 20
"""Of a camera that has been turned. It is never beyond doubt, since someone lying down could have misled it."""
LOOK_SECONDS, SURE_LOOK_SECONDS = 0.25, 2
"""Between looks; and the same once the lead is at its greatest, and undisputed."""
SPARE_LOOKS, SECONDS_A_LOOK = 40, 5
"""It saves up so many looks, and earns them so slowly, which bounds the cost of movement with no faces in it."""
SEARCH_CONFIDENCE = 0.6
MAX_FACES = 3


class WayUp:
    def __init__(self, detector: Detector) -> None:
        self.turns = 0
        """Quarter turns clockwise that bring the camera's picture upright."""
        self._detector = detector
        self._motion: Motion | None = None
        self._lead = 0
        self._held = {0}
        """The ways that it has been taken to be."""
        self._rival, self._rival_votes = 0, 0
        self._dissenters: list[Array] = []
        """A face that has just voted for another way, and votes again in the next frame without waiting for a look.

        That is only while nothing is known, or if it is for going back on a turn.
        """
        self._looked = self._spent_until = -math.inf

    @property
    def settled(self) -> bool:
        return self._held == {0} and self._lead >= VOTES

    def reopen(self) -> None:
        """The camera has been off, and may have been mounted anew."""
        self._lead = min(self._lead, MAX_LEAD if self.turns else VOTES - 1)
        self._dissenters, self._motion = [], None

    def see(self, frame: Frame, tracked: Sequence[Array]) -> None:
        """The frame has had `turns` already, and the rectangles of the faces last seen are in its pixels."""
        if self._dissenters:
            votes = self._votes(frame, [*self._dissenters, *tracked])
        elif (moved := self._movement(frame)) is not None:
            votes = self._votes(frame, [rect for rect in tracked if overlaps(rect[None], moved[None]).any()])
            if 0 not in votes:
                votes |= self._votes(frame, self._search(frame, moved))
        else:
            return
        self._dissenters = []
        if votes:
            way = min(votes, key=lambda way: (way != 0, way != self.turns))
            self._count(way, votes[way])

    def _count(self, way: int, rect: Array) -> None:
        if way == self.turns:
            self._lead, self._rival_votes = min(self._lead + 1, MAX_LEAD), 0
            return
        self._rival, self._rival_votes = way, self._rival_votes + 1 if way == self._rival else 1
        self._spent_until -= SECONDS_A_LOOK  # the next look does not wait to be earned
        if self._rival_votes >= self._lead + VOTES:
            self.turns, self._lead, self._rival_votes, self._motion = way, VOTES - 1, 0, None
            self._held.add(way)
        elif self._lead == 0 or way in self._held:
            self._dissenters = [rect]

    def _movement(self, frame: Frame) -> Array | None:
        """Where the picture has changed, if a look is due. A poster that hangs askew has no say."""
        sure = self._lead == MAX_LEAD and not self._rival_votes
        if frame.time < max(self._looked + (SURE_LOOK_SECONDS if sure else LOOK_SECONDS), self._spent_until):
            return None
        first, self._motion, self._looked = self._motion is None, self._motion or Motion(), frame.time
        if (moved := self._motion.changed(frame.luma)) is None:
            return None
        self._motion.searched()
        if first:
            return None
        self._spent_until = max(self._spent_until, frame.time - SPARE_LOOKS * SECONDS_A_LOOK) + SECONDS_A_LOOK
        return moved

    def _search(self, frame: Frame, moved: Array) -> list[Array]:
        """The faces that would be found if the frame lay in any other way, the surest first."""
        scale, margin = search_scale(frame.size), max(frame.size) / 12
        rows, columns = window(moved + np.array([-1, -1, 2, 2]) * margin, frame.image.shape)
        small = shrunk(frame.image[rows, columns], scale)
        found = []
        for turns in (1, 2, 3):
            turned = np.ascontiguousarray(np.rot90(small, -turns))
            for face in self._detector.detect(turned[None], SEARCH_CONFIDENCE)[0]:
                rect = turned_rect(face.rect, -turns, (turned.shape[1], turned.shape[0])) / scale
                rect[:2] += columns.start, rows.start
                if overlaps(grown(rect, 0.8)[None], moved[None]).any():
                    found.append((face.confidence, rect))
        return [rect for _, rect in sorted(found, key=lambda one: -one[0])]

    def _votes(self, frame: Frame, rects: Sequence[Array]) -> dict[int, Array]:
        """For each way up that some face speaks for, in turns of the camera's own picture, where that face is now."""
        votes, side = {}, CROP_SIDES[1]
        for rect in rects[:MAX_FACES]:
            scale = side * CROP_FILL / max(*rect[2:].tolist(), 1)
            shift = side / 2 - centre(rect) * scale
            crop = warp(frame.image, (complex(scale), complex(*shift)), side)
            found = self._detector.detect(np.stack([np.rot90(crop, -turns) for turns in range(4)]), SURE - MARGIN)
            faces = [(face, turns) for turns, faces in enumerate(found) if (face := central(faces, side))]
            faces.sort(key=lambda one: -one[0].confidence)
            if faces and faces[0][0].confidence >= max([SURE, *(face.confidence + MARGIN for face, _ in faces[1:])]):
                face, turns = faces[0]
                in_crop = turned_rect(face.rect, -turns, (side, side))
                votes[(self.turns + turns) % 4] = (in_crop - [*shift, 0, 0]) / scale
        return votes


def turned_rect(rect: Array, turns: int, size: tuple[int, int]) -> Array:
    """Where a rectangle lies once its picture, of this size, has had so many quarter turns clockwise."""
    left, top, width, height = rect.tolist()
    corners = np.array([turned_point(left, top, turns, size), turned_point(left + width, top + height, turns, size)])
    return np.concatenate([corners.min(axis=0), np.ptp(corners, axis=0)])
