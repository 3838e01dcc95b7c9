"""Fit the quality score's coefficients. With DOORSIGHT_MODELS set:

    python -m evaluation.fit_quality FOLDER > device/faces/quality.json

Each face is damaged by known amounts. The score is fitted to how much of the face's feature survives.
"""

import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from device.faces.align import align
from device.faces.damage import Damage
from device.faces.quality import statistics
from device.templates.evidence import unit
from evaluation.labelled import as_filmed, list_photos, scale_for, subjects
from models.arrays import Array
from models.fetch import Folders
from models.load import Models, load_models


def samples(models: Models, folder: Path) -> tuple[Array, Array]:
    """Statistics of damaged faces, (faces, 15), and the cosine of each one's feature to its undamaged self's."""
    rng, layout = np.random.default_rng(0), models.embedder.model.layout
    measured, pairs = [], []
    for _, crop in subjects(models.detector, list_photos(folder)):
        alone = [{"blur": 3.5 * rng.random()}, {"noise": 45 * rng.random()}, {"jpeg": int(3 + 40 * rng.random() ** 2)}]
        damages = [Damage.drawn(rng, scale_for(crop, rng, 24, 110)) for _ in range(2)]
        damages.append(replace(Damage(), **alone[rng.integers(3)]))  # type: ignore[arg-type]
        filmed = [found for damage in damages if (found := as_filmed(models.detector, crop, damage, rng))]
        images = [align(one.image, one.landmarks, layout) for one in (crop, *filmed)]
        clean, *damaged = unit(models.embedder.embed(images))
        measured += [statistics(image) for image in images]
        pairs += [(clean, feature) for feature in (clean, *damaged)]
    features = unit(np.array(pairs) - np.mean(pairs, axis=(0, 1)))
    return np.array(measured), (features[:, 0] * features[:, 1]).sum(axis=1)


def logistic_fit(measured: Array, target: Array) -> Array:
    inputs = np.column_stack([measured, np.ones(len(measured))])
    coefficients = np.zeros(inputs.shape[1])
    for _ in range(20):  # Newton's method
        fitted = 1 / (1 + np.exp(-inputs @ coefficients))
        curvature = inputs.T * (fitted * (1 - fitted)) @ inputs + 0.3 * np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, inputs.T @ (target.clip(0, 1) - fitted) - 0.3 * coefficients)
    return coefficients


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        loaded = load_models(Folders(Path(os.environ["DOORSIGHT_MODELS"]), Path(cache)), "sface")
        print(json.dumps(logistic_fit(*samples(loaded, Path(sys.argv[1]))).round(4).tolist()))
