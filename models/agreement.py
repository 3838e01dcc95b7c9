"""Whether a faster form of a network still computes what the float graph does on the CPU."""

import numpy as np

from models.arrays import Array, Image

INT8_TOLERANCE = 0.15
GPU_TOLERANCE = 0.05


def sample_images(count: int, height: int, width: int) -> Image:
    """The same pictures every time: waves of many sizes, the largest the strongest, as in a photograph."""
    random = np.random.default_rng(0)
    frequency = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
    images = np.empty((count, height, width, 3), np.uint8)
    for image in images:
        spectra = np.fft.rfft2(random.normal(size=(3, height, width)) + 3 * random.normal(size=(height, width)))
        waves = np.fft.irfft2(spectra / (frequency + 0.02) ** 2, (height, width))
        image[:] = (128 + 45 * waves / waves.std()).clip(0, 255).transpose(1, 2, 0)
    return images


def difference(output: Array, expected: Array) -> float:
    """The error in the worst image's output, as a share of that output's length. 0.1 is a cosine of about 0.995."""
    if output.shape != expected.shape or not np.isfinite(output).all():
        return float("inf")
    error, length = (np.linalg.norm(rows.reshape(len(rows), -1), axis=1) for rows in (output - expected, expected))
    return float((error / length).max())
