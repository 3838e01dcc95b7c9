"""The faces in a frame, for as little detection as will find them all."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from device.capture.frame import Frame
from device.capture.motion import Motion
from device.recognition.faces.align import shrunk
from device.recognition.faces.rects import grown, window
from device.recognition.faces.zoom import zoom
from models.arrays import Array
from models.detector import Detection, Detector, overlaps

SEARCH_SECONDS = 0.35
"""Between searches for newcomers, while others are being followed."""
IDLE_SEARCH_SECONDS = 0.2
"""The same while nobody is, when there is time to spare."""
STILL_SEARCH_SECONDS = 15
"""Even a still scene is searched this often, in case of a change too faint to notice."""
SEARCH_SCALE, SEARCH_SIDES = 0.4, (384, 640)
"""A search is of a picture this much smaller, with its longer side kept between these. Its cost goes with the area."""
SEARCH_CONFIDENCE = 0.45
"""Low, since each face that a search finds is checked in a crop of its own."""
CROP_SIDES, CROP_FILL = (64, 96), 0.62
"""For a small face and for any other, and how much of it the face fills. The larger gives the better landmarks."""
SAME_OVERLAP = 0.35
"""Two detections that overlap by more are of one face."""
MOSTLY_INSIDE = 0.85
"""The share of a face that must be in the picture for its landmarks to be believed."""
SMALL_FACE = 24
"""Pixels of height. A smaller face is followed in a smaller, cheaper crop."""


def search_scale(size: tuple[int, int]) -> float:
    """Faces must be about 10 pixels wide after scaling. In a large picture, the smallest are too far off to matter."""
    longest, (least, most) = max(size), SEARCH_SIDES
    return min(1.0, min(max(SEARCH_SCALE * longest, least), most) / longest)


class Finder:
    """Searches the part of the frame that changed, at reduced size, and in between looks only where faces should be."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._motion = Motion()
        self._searched = -math.inf

    def find(self, frame: Frame, expected: Sequence[Array], sure: Sequence[bool]) -> list[Detection] | None:
        """None if nothing has changed. Each of `expected` is a track's; a `sure` one is missed only with cause."""
        changed = self._motion.changed(frame.luma)
        waited = frame.time - self._searched
        if waited >= STILL_SEARCH_SECONDS:
            changed = np.array([0, 0, *frame.size], float)
        if changed is None:
            return None
        followed: list[Detection] = []
        if waited < (SEARCH_SECONDS if expected else IDLE_SEARCH_SECONDS):
            found = self._zoom(frame, expected)
            followed = [face for face in found if face]
            if all(face or not certain for face, certain in zip(found, sure, strict=True)):
                return _distinct(followed)
        self._searched = frame.time
        self._motion.searched()
        rough = _unlike(self._search(frame, [changed, *(grown(rect, 2) for rect in expected)]), followed)
        return _distinct(followed + [face for face in self._zoom(frame, [face.rect for face in rough]) if face])

    def _search(self, frame: Frame, rects: Sequence[Array]) -> list[Detection]:
        scale = search_scale(frame.size)
        corners = np.array([(*rect[:2], *(rect[:2] + rect[2:])) for rect in rects])
        margin = max(frame.size) / 12  # the rest of a face of which only a part changed
        low, high = corners[:, :2].min(axis=0) - margin, corners[:, 2:].max(axis=0) + margin
        rows, columns = window(np.concatenate([low, high - low]), frame.image.shape)
        small = shrunk(frame.image[rows, columns], scale)
        faces = self._detector.detect(small[None], SEARCH_CONFIDENCE)[0]
        return [face.moved(1 / scale, (columns.start, rows.start)) for face in faces]

    def _zoom(self, frame: Frame, rects: Sequence[Array]) -> list[Detection | None]:
        found: dict[int, Detection | None] = {}
        for size, small in zip(CROP_SIDES, (True, False), strict=True):
            if numbers := [number for number, rect in enumerate(rects) if (rect[3] < SMALL_FACE) == small]:
                faces = zoom(self._detector, frame.image, [rects[number] for number in numbers], size, CROP_FILL)
                found.update(zip(numbers, faces, strict=True))
        return [(face := found[number]) and _doubted_if_cut(face, frame.size) for number in range(len(rects))]


def _doubted_if_cut(face: Detection, size: tuple[int, int]) -> Detection:
    """The detector stays confident of a face that is half out of the picture, and makes up its landmarks."""
    left, top, width, height = face.rect.tolist()
    inside = (min(left + width, size[0]) - max(left, 0)) * (min(top + height, size[1]) - max(top, 0)) / width / height
    return (
        face if inside > MOSTLY_INSIDE else replace(face, confidence=face.confidence * max(inside, 0) / MOSTLY_INSIDE)
    )


def _unlike(faces: list[Detection], known: list[Detection]) -> list[Detection]:
    if not faces or not known:
        return faces
    shared = overlaps(np.array([face.rect for face in faces]), np.array([face.rect for face in known])).max(axis=1)
    return [face for face, overlap in zip(faces, shared, strict=True) if overlap < SAME_OVERLAP]


def _distinct(faces: list[Detection]) -> list[Detection]:
    """Two crops can find the same face."""
    if len(faces) < 2:
        return faces
    rects, confidences = [face.rect.tolist() for face in faces], [face.confidence for face in faces]
    kept = cv2.dnn.NMSBoxes(rects, confidences, 0, SAME_OVERLAP)
    return [faces[number] for number in kept]
