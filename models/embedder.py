"""Features of aligned faces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array, Image
from models.catalogue import EmbedderModel
from models.runtime import Network


@dataclass(frozen=True)
class Embedder:
    model: EmbedderModel
    fingerprint: str
    """Features can be compared only with others of the same fingerprint."""
    network: Network

    def embed(self, faces: Sequence[Image]) -> Array:
        """(faces, features) for one or more faces aligned to the model's layout; not normalised."""
        return self.network.run(np.stack(faces))
