"""The template: at most 20 pose-quality bins of at most 5 faces each."""

import random
from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from device.recognition.faces.crop import Crop
from device.recognition.faces.face import Face
from device.recognition.templates.pooling import pool
from models.catalogue import Layout

YAW_EDGES = (20, 40, 60)
QUALITY_EDGES = (0.45, 0.55, 0.65, 0.75)
FACES_PER_BIN = 5
OUTLIER_CONFIDENCE = 0.7
"""At or below it, the detector's landmarks are often wrong, or there is no face."""
FADING = 0.008
"""Worth lost for each second of age. Without it, a long track would stay as it first looked, scarf and all."""


class Bin(NamedTuple):
    yaw: int
    quality: int


@dataclass(frozen=True)
class Representative:
    bin: Bin
    kind: str
    """Pooled; random; look, for a pass's best; or for a look that a hit rested on, view-0 and so on."""
    crop: Crop


def bin_of(face: Face) -> Bin:
    return Bin(bisect(YAW_EDGES, face.yaw), bisect(QUALITY_EDGES, face.quality))


def rank(face: Face) -> float:
    return face.worth + FADING * face.time


def without_outliers(faces: Iterable[Face]) -> list[Face]:
    """If every face is an outlier, the most confident one stays."""
    faces = list(faces)
    sure = [face for face in faces if face.confidence > OUTLIER_CONFIDENCE]
    return sure or sorted(faces, key=lambda face: face.confidence)[-1:]


class Template:
    def __init__(self, layout: Layout, faces: Iterable[Face] = (), seed: int = 0) -> None:
        self.layout = layout
        self.seed = seed
        self.bins: dict[Bin, list[Face]] = {}
        """The bins that hold anything, each with its best face first."""
        for face in faces:
            self.add(face)

    def add(self, face: Face) -> None:
        key = bin_of(face)
        self.bins[key] = sorted([*self.bins.get(key, ()), face], key=rank, reverse=True)[:FACES_PER_BIN]

    def discard(self, face: Face) -> None:
        key = bin_of(face)
        if kept := [other for other in self.bins.pop(key, ()) if other is not face]:
            self.bins[key] = kept

    def faces(self) -> list[Face]:
        """The best first."""
        return sorted(without_outliers(face for faces in self.bins.values() for face in faces), key=rank, reverse=True)

    def copy(self) -> "Template":
        return Template(self.layout, self.faces(), self.seed)

    def representatives(self) -> list[Representative]:
        """For each bin, its pooled face and one drawn at random. A bin of one face gives that face once."""
        draw = random.Random(self.seed)
        landmarks = np.array(self.layout.landmarks)
        chosen = []
        for key, faces in sorted(self.copy().bins.items()):
            chosen.append(
                Representative(key, "pooled", Crop(pool(faces[0], faces).image, landmarks, faces[0].confidence))
            )
            if len(faces) > 1:
                face = draw.choice(faces)
                chosen.append(Representative(key, "random", Crop(face.image, landmarks, face.confidence)))
        return chosen
