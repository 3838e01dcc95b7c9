"""The GPU, through cuda-bindings: one stream, and buffers that are allocated once."""

import ctypes
import importlib
import threading
import weakref
from typing import Any

import numpy as np

from models.errors import RuntimeFailure, one_line


def nvidia_module(name: str, fix: str) -> Any:
    try:
        return importlib.import_module(name)
    except (ImportError, OSError) as error:
        missing = isinstance(error, ModuleNotFoundError)
        problem = "is not installed" if missing else f"cannot be loaded: {one_line(error)}"
        raise RuntimeFailure(f"{name} {problem}", fix) from error


class Device:
    """The first GPU that CUDA lists."""

    def __init__(self) -> None:
        self.cuda = nvidia_module("cuda.bindings.runtime", "Install doorsight[tensorrt].")
        properties = self.call("cudaGetDeviceProperties", 0)
        self.name = f"{properties.name.decode()} (sm_{properties.major}{properties.minor})"
        # By default, a thread that waits for the GPU spins.
        self.call("cudaSetDeviceFlags", self.cuda.cudaDeviceScheduleBlockingSync)
        self.stream = int(self.call("cudaStreamCreate"))
        weakref.finalize(self, self.cuda.cudaStreamDestroy, self.stream)
        self.lock = threading.Lock()
        """Held from filling a buffer until the result has been copied out."""

    def call(self, function: str, *arguments: object) -> Any:
        """A CUDA function's result, less the status that each returns first."""
        try:
            status, *results = getattr(self.cuda, function)(*arguments)
        except RuntimeError as error:  # the bindings found no CUDA library
            status = one_line(error)
        if status != self.cuda.cudaError_t.cudaSuccess:
            raise RuntimeFailure(
                f"{function} failed with {getattr(status, 'name', status)}",
                "Check the GPU's driver and free memory, and that cuda-bindings has CUDA's major version.",
            )
        return results[0] if results else None

    def wait(self) -> None:
        self.call("cudaStreamSynchronize", self.stream)


class Buffer:
    """Memory on the GPU, and as much pinned memory on the host."""

    def __init__(self, device: Device, size: int) -> None:
        self._device = device
        self._pinned = int(device.call("cudaMallocHost", size))
        weakref.finalize(self, device.cuda.cudaFreeHost, self._pinned)
        self.address = int(device.call("cudaMalloc", size))
        weakref.finalize(self, device.cuda.cudaFree, self.address)
        self.host = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(self._pinned))

    def upload(self, size: int) -> None:
        self._copy(self.address, self._pinned, size, self._device.cuda.cudaMemcpyKind.cudaMemcpyHostToDevice)

    def download(self, size: int) -> None:
        self._copy(self._pinned, self.address, size, self._device.cuda.cudaMemcpyKind.cudaMemcpyDeviceToHost)

    def _copy(self, target: int, source: int, size: int, direction: object) -> None:
        self._device.call("cudaMemcpyAsync", target, source, size, direction, self._device.stream)
