"""A hit's scene: the person sharp from head to foot, and nobody else's face."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from device.recognition.faces.align import shrunk
from device.recognition.faces.rects import centre, grown, window
from device.recognition.outcomes import Hit, Outcome
from device.recognition.tracking.finder import SAME_OVERLAP
from models.arrays import Array, Image
from models.detector import Detector, overlaps

SCENE_WIDTH = 800
BACKGROUND_CELLS = 24
"""Across the picture: enough for the place and the colour of a coat, and too few for even a large face."""
FACE_CELLS = 4
"""Across a face, of which they leave nothing to recognise."""
HALF_BODY = np.array([(0.6, 0.4), (1.7, 0.85), (2.2, 2), (2.2, 5), (1.7, 9.5)])
"""The outline of one side from neck to foot, in a face's widths and heights from its centre."""
FAINT_CONFIDENCE = 0.25
"""Of a face that is hidden though it is never tracked. Lowering it blurs more that is no face."""
SEARCH_WIDTH = 64
"""Pixels at most, of the person's face in the search for others. Halving it misses some that are oddly lit."""
VEIL_CELLS = 2
"""To a face's width, where the body could be a face: enough for the clothes' shades. At 3 a near face can match."""
USUAL_SKIN = (-0.05, 0.25)
"""The tint of a fair one in white light, as the logarithms of blue and of red over green."""
SKIN_SPREAD = 0.2
"""How much bluer or less red than another a skin can be, in the same light. Raising it veils more clothes."""

Mask = NDArray[np.bool_]


def with_bystanders(outcome: Outcome, detector: Detector) -> Outcome:
    """Adds to a hit the faces about its body that no track follows: faint, turned away, or outside the zone."""
    if not isinstance(outcome, Hit):
        return outcome
    image, rect = outcome.frame.image, outcome.rect
    rows, columns = _surroundings(rect, image, 2)
    scale = min(1.0, SEARCH_WIDTH / rect[2])
    found = detector.detect(shrunk(image[rows, columns], scale)[None], FAINT_CONFIDENCE)[0]
    rects = [face.moved(1 / scale, (columns.start, rows.start)).rect for face in found]
    others = [other for other in rects if overlaps(other[None], rect[None]).item() < SAME_OVERLAP]
    return replace(outcome, others=[*outcome.others, *others])


def scene(hit: Hit) -> Image:
    """No detector finds every face. So all is blurred but this head, and what cannot be a face on this body."""
    scale = min(1.0, SCENE_WIDTH / max(hit.frame.size))
    sharp, rect = cv2.resize(hit.frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), hit.rect * scale
    picture = _blurred(sharp, BACKGROUND_CELLS)
    body = cv2.fillConvexPoly(np.zeros(sharp.shape[:2], np.uint8), _outline(rect), [1]) > 0
    faces_across = min(max(body.shape) / rect[2], BACKGROUND_CELLS)  # a far person may be behind a near face
    np.copyto(picture, _blurred(sharp, round(VEIL_CELLS * faces_across)), where=body[..., None])
    near = _surroundings(rect, sharp, 1)
    body[near] &= ~_skin(sharp[near], rect - (near[1].start, near[0].start, 0, 0))
    shown = body | _oval(grown(rect, 1.4), sharp)
    np.copyto(picture, sharp, where=shown[..., None])
    for other in hit.others:
        head = grown(other * scale, 1.6)
        if picture[part := window(head, sharp.shape)].size:
            np.copyto(picture[part], _blurred(picture[part], FACE_CELLS), where=_oval(head, sharp)[part][..., None])
    own = _oval(rect, sharp)
    picture[own] = sharp[own]
    rows, columns = window(grown(rect, 1.4), sharp.shape)
    cv2.rectangle(picture, (columns.start, rows.start), (columns.stop, rows.stop), (40, 180, 255), 2)
    return picture


def _outline(face: Array) -> NDArray[np.int32]:
    """Where the body of someone who stands upright lies."""
    corners = np.vstack([HALF_BODY, HALF_BODY[::-1] * (-1, 1)])
    return np.array(centre(face) + corners * face[2:], np.int32)


def _surroundings(face: Array, image: Image, margin: float) -> tuple[slice, slice]:
    """The window that holds its body, and so many faces' room on each side."""
    body = np.array(cv2.boundingRect(_outline(face)), float)
    return window(body + margin * np.tile(face[2:], 2) * (-1, -1, 2, 2), image.shape)


def _oval(rect: Array, image: Image) -> Mask:
    ellipse = centre(rect).tolist(), rect[2:].tolist(), 0
    return cv2.ellipse(np.zeros(image.shape[:2], np.uint8), ellipse, [1], cv2.FILLED) > 0


def _skin(image: Image, face: Array) -> Mask:
    """Patches that may be skin in this face's light, and are large enough to be another. With their surroundings."""
    logs = np.log(cv2.blur(image, (3, 3)).astype(np.float32) + 8)
    tints = logs[..., ::2] - logs[..., 1:2]
    own = np.median(tints[_oval(grown(face, 0.7), image)], axis=0)
    # A darker skin is redder and less blue by any amount. Someone nearer the camera may stand in another light.
    blue, red = tints[..., 0] - SKIN_SPREAD, tints[..., 1] + SKIN_SPREAD
    alike = np.any([(blue < like[0]) & (red > like[1]) for like in (own, USUAL_SKIN)], axis=0).astype(np.float32)
    side = max(3, round(face[2] / 2))
    patches = (cv2.blur(alike, (side, side)) > 0.5).astype(np.uint8)
    return cv2.dilate(patches, np.ones((side, side), np.uint8)) > 0


def _blurred(image: Image, cells: int) -> Image:
    """Shrunk to this many cells along its longer side, and enlarged again."""
    height, width = image.shape[:2]
    size = [max(1, side * cells // max(height, width)) for side in (width, height)]
    return cv2.resize(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (width, height))
