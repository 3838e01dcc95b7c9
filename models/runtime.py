"""What runs a prepared graph."""

from pathlib import Path
from typing import Protocol

from models.arrays import Array, Image


class Network(Protocol):
    def run(self, images: Image) -> Array:
        """The graph's output for a (batch, height, width, 3) array of any batch size from 1."""


class CpuNetwork:
    """ONNX Runtime on one thread: more would spin while they wait, and cameras need the other cores."""

    def __init__(self, graph: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def run(self, images: Image) -> Array:
        output: Array = self._session.run(None, {"images": images})[0]
        return output
