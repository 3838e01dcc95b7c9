"""Refuse a GPU network that does not compute what the CPU does."""

import zlib
from pathlib import Path

import numpy as np

from models.agreement import GPU_TOLERANCE, difference, sample_images
from models.arrays import Array
from models.errors import RuntimeFailure
from models.gpu.shapes import profiles
from models.runtime import CpuNetwork, Network
from models.source import Source


def check_against_cpu(network: Network, source: Source) -> None:
    """Compare with the float graph, on samples of each profile's usual shape."""
    samples = [sample_images(*profile.usual[:3]) for profile in profiles(source.model)]

    def save_expected(target: Path) -> None:
        source.write("float", graph := target.with_suffix(".onnx"))
        reference = CpuNetwork(graph)
        with target.open("wb") as file:
            np.savez(file, *map(reference.run, samples))

    def load_expected(path: Path) -> list[Array]:
        with np.load(path) as saved:
            return list(saved.values())

    expected = source.cached("expected", [zlib.crc32(images.data) for images in samples], save_expected, load_expected)
    worst = max(difference(network.run(images), output) for images, output in zip(samples, expected, strict=True))
    if worst > GPU_TOLERANCE:
        raise RuntimeFailure(
            f"{source.model.id} on the GPU disagrees with the CPU by {worst:.0%}, so it is not used",
            "Try another embedder, or another version of NVIDIA's libraries.",
        )
