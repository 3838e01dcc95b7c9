"""One decoded picture, converted only as far as somebody asks for."""

from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np

from models.arrays import Array, Image


@dataclass(eq=False)
class Frame:
    camera: str
    """The camera's id."""
    index: int
    """Counts from 0 in each connection or file."""
    time: float
    """Seconds on the stream's clock. It never goes back, and for a camera it stays close to time.monotonic()."""
    picture: av.VideoFrame
    arrived: float = 0.0
    """time.monotonic() when the frame reached this process."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.picture.width, self.picture.height

    @cached_property
    def image(self) -> Image:
        return self.picture.to_ndarray(format="bgr24", threads=1)

    @cached_property
    def luma(self) -> Array:
        """(height, width) uint8 brightness. For the usual pixel formats it is a view, and costs nothing."""
        if self.picture.format.name not in ("yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "nv12"):
            return cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)
        plane = self.picture.planes[0]
        return np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
