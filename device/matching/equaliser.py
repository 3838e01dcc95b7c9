"""Take out of features what all faces share, and play down what varies within one person."""

from dataclasses import dataclass

import numpy as np

from device.templates.evidence import unit
from models.arrays import Array


@dataclass(frozen=True, eq=False)
class Equaliser:
    mean: Array | None = None
    """(features,)"""
    matrix: Array | None = None
    """(features, features)"""

    def apply(self, features: Array) -> Array:
        """From features of length 1, along the last axis, to others whose products are scores."""
        return unit(self.linear(features)).astype(np.float32, copy=False)

    def linear(self, features: Array) -> Array:
        centred = features if self.mean is None else features - self.mean
        return centred if self.matrix is None else centred @ self.matrix


def whitening(covariance: Array, shrinkage: float) -> Array:
    """A matrix that evens out a covariance. More shrinkage trusts the estimate less, and changes less."""
    values, vectors = np.linalg.eigh(covariance / np.trace(covariance) * len(covariance))
    matrix: Array = vectors * ((values + shrinkage) / (1 + shrinkage)) ** -0.5 @ vectors.T
    return matrix.astype(np.float32)
