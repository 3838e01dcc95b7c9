"""Drawn faces that the detector takes for real, for checks that need a face and must not ship anyone's."""

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from models.arrays import Image

SIDE = 256
BACKGROUND = 150


def drawn_face(seed: int) -> Image:
    """(SIDE, SIDE, 3). Each seed gives other colours and proportions."""
    rng = np.random.default_rng(seed)
    skin = np.array([115, 145, 195]) * rng.uniform(0.7, 1.15)
    hair = np.array([30, 40, 55]) * rng.uniform(0.5, 1.6)
    width, gap, brow, nose, mouth = rng.uniform((60, 25, 11, 146, 19), (72, 31, 18, 156, 27))
    picture = np.full((SIDE, SIDE, 3), BACKGROUND, np.float32)

    def blot(x: float, y: float, across: float, down: float, colour: object, soft: float = 1, tilt: float = 0) -> None:
        mask = np.zeros((SIDE, SIDE), np.float32)
        cv2.ellipse(mask, ((128 + x, y), (2 * across, 2 * down), tilt), 1, cv2.FILLED)
        picture[:] += (np.asarray(colour) - picture) * cv2.GaussianBlur(mask, (0, 0), soft)[..., None]

    blot(0, 225, 38, 40, skin * 0.7, 2)
    blot(0, 105, width + 10, 88, hair, 2)
    blot(0, 134, width, 86, skin * 0.85, 1.5)
    blot(0, 130, width - 14, 68, skin, 8)
    blot(rng.uniform(-20, 20), 48, width - 4, rng.uniform(14, 28), hair, 2, rng.uniform(-12, 12))
    slant = rng.uniform(-10, 12)
    for side in (-1, 1):
        blot(side * gap, 113, 18, 10, skin * 0.68, 4)
        blot(side * gap, 115, 12, 5, (205, 210, 215))
        blot(side * gap, 114.5, 5.5, 5.5, hair * 0.8)
        blot(side * gap, 110, 13, 1.6, hair)
        blot(side * (gap + 1), 115 - brow, 18, rng.uniform(2.5, 3.5), hair, 1.3, side * slant)
        blot(side * 11, nose - 14, 3, 16, skin * 0.78, 3, -side * 12)
        blot(side * 8, nose + 3, 4.5, 2.5, skin * 0.4, 1.5)
    blot(0, nose - 7, 6, 9, skin * 1.1, 3)
    blot(0, nose + 28, mouth, 8, skin * (0.72, 0.62, 0.85), 1.5)
    blot(0, nose + 27, mouth + 1, 1.3, skin * 0.3)
    picture += cv2.GaussianBlur(rng.normal(0, 10, (SIDE, SIDE)), (0, 0), 1.2)[..., None]
    return picture.clip(0, 255).astype(np.uint8)


def write_doorway(path: Path, seconds: int, people: int, size: tuple[int, int] = (1920, 1080), rate: int = 15) -> None:
    """An H.264 clip in which drawn faces 0, 1, ... each take three seconds to walk up to the camera."""
    with av.open(str(path), "w") as out:
        stream = out.add_stream("libx264", rate, {"preset": "superfast", "crf": "25", "bf": "0", "g": str(2 * rate)})
        stream.codec_context.width, stream.codec_context.height = size
        for picture in _doorway(seconds, people, size, rate):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        out.mux(stream.encode())


def _doorway(seconds: int, people: int, size: tuple[int, int], rate: int) -> Iterator[Image]:
    rng = np.random.default_rng(0)
    width, height = size
    wall = cv2.resize(rng.uniform(110, 180, (18, 32, 1)).repeat(3, axis=2), size)
    walls = [(wall + rng.normal(0, 1.5, (height, width, 1))).astype(np.uint8) for _ in range(7)]  # with sensor noise
    faces = [drawn_face(seed) for seed in range(people)]
    for index in range(seconds * rate):
        picture = walls[index % len(walls)].copy()
        for number, face in enumerate(faces):
            if 0 <= (along := (index / rate - number * (seconds - 4) / max(people - 1, 1)) / 3) <= 1:
                scale = height / SIDE / (12 - 8 * along)
                placing = np.array([[scale, 0, width * (0.15 + 0.27 * (number % 3))], [0, scale, height * along / 3]])
                cv2.warpAffine(face, placing, size, picture, borderMode=cv2.BORDER_TRANSPARENT)
        yield picture
