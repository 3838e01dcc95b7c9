"""The pictures of a hit."""

import cv2
import numpy as np

from device.outcomes import Hit
from device.tracking.boxes import grown, window
from models.arrays import Image

SCENE_WIDTH = 800


def scene(hit: Hit) -> Image:
    """The frame with only this person sharp. The rest is blurred too, since not every face gets detected."""
    scale = min(1.0, SCENE_WIDTH / max(hit.frame.size))
    sharp = cv2.resize(hit.frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    picture = _blurred(sharp, cells=max(sharp.shape) // 12)
    box = hit.box * scale
    body = window(box + np.array([-0.8, 0.9, 1.6, 3]) * np.tile(box[2:], 2), sharp.shape)
    picture[body] = sharp[body]
    for other in hit.others:
        face = window(grown(other * scale, 1.5), sharp.shape)
        if picture[face].size:
            picture[face] = _blurred(picture[face], cells=4)
    head = window(grown(box, 1.3), sharp.shape)
    picture[head] = sharp[head]
    cv2.rectangle(picture, (head[1].start, head[0].start), (head[1].stop, head[0].stop), (40, 180, 255), 2)
    return picture


def _blurred(image: Image, cells: int) -> Image:
    """Shrunk to this many cells along its longer side, and enlarged again."""
    height, width = image.shape[:2]
    size = [max(1, side * cells // max(height, width)) for side in (width, height)]
    return cv2.resize(cv2.resize(image, size, interpolation=cv2.INTER_AREA), (width, height))
