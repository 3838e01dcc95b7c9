"""Where the picture has changed."""

import cv2
import numpy as np

from models.arrays import Array

CELLS = 64
"""Along the longer side."""
SAMPLES = 3
"""A cell is the mean of this many samples each way, which keeps sensor noise from counting as change."""
MIN_CHANGE = 7
"""Grey levels."""


class Motion:
    """Compares with the picture as it was when last searched, so that even the slowest entry adds up."""

    def __init__(self) -> None:
        self._reference: Array | None = None
        self._latest: Array | None = None

    @property
    def has_reference(self) -> bool:
        return self._reference is not None

    def changed(self, luma: Array) -> Array | None:
        """A rectangle around all that changed, or None."""
        height, width = luma.shape
        size = [max(1, CELLS * side // max(height, width)) for side in (width, height)]
        samples = cv2.resize(luma, (size[0] * SAMPLES, size[1] * SAMPLES))
        self._latest = cv2.resize(samples, size, interpolation=cv2.INTER_AREA)
        if self._reference is None or self._reference.shape != self._latest.shape:
            return np.array([0.0, 0.0, width, height])
        _, moved = cv2.threshold(cv2.absdiff(self._latest, self._reference), MIN_CHANGE, 1, cv2.THRESH_BINARY)
        rect = cv2.boundingRect(moved)
        return np.multiply(rect, (width / size[0], height / size[1]) * 2) if rect[2] else None

    def searched(self) -> None:
        self._reference = self._latest
