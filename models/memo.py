"""Models that never work on the same picture twice."""

import hashlib
import math
import time
from dataclasses import replace

import numpy as np

from models.arrays import Array, Image
from models.detector import Detection, Detector
from models.embedder import Embedder
from models.runtime import Network, in_chunks

BATCH = 16


class Memo:
    """Stands in for a network."""

    def __init__(self, network: Network, limit: float = math.inf) -> None:
        """Past `limit` pictures, it forgets them all."""
        self.asked: set[bytes] = set()
        """The pictures asked for. Clear it, to count those that one method needs."""
        self.seconds = 0.0
        """CPU time spent in here."""
        self._network, self._limit = network, limit
        self._features: dict[bytes, Array] = {}

    def __len__(self) -> int:
        return len(self._features)

    def run(self, images: Image) -> Array:
        started = time.process_time()
        if len(self) > self._limit:
            self._features.clear()
            self.asked.clear()
        keys = [hashlib.sha256(image.tobytes()).digest() for image in images]
        if new := {key: row for row, key in enumerate(keys) if key not in self._features}:
            self._features.update(zip(new, in_chunks(self._network.run, images[[*new.values()]], BATCH), strict=True))
        self.asked.update(keys)
        self.seconds += time.process_time() - started
        return np.array([self._features[key] for key in keys])


class RememberingDetector(Detector):
    def __init__(self, network: Network, limit: float) -> None:
        """Past `limit` batches, it forgets them all."""
        super().__init__(network)
        self._limit = limit
        self._found: dict[object, list[list[Detection]]] = {}

    def detect(self, images: Image, min_confidence: float) -> list[list[Detection]]:
        if len(self._found) > self._limit:
            self._found.clear()
        if (key := (hashlib.sha256(images.tobytes()).digest(), images.shape, min_confidence)) not in self._found:
            self._found[key] = super().detect(images, min_confidence)
        return [list(faces) for faces in self._found[key]]


def remembering(embedder: Embedder, limit: float = math.inf) -> tuple[Embedder, Memo]:
    memo = Memo(embedder.network, limit)
    return replace(embedder, network=memo), memo
