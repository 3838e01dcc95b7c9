"""Read recordings on all cores: each in a process of its own, so that one which crashes its decoder stops no other.

The processes are forked, and so start with the models loaded and the gallery filled.
"""

import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Generic, TypeVar

from device.search.recordings import Advance, FilmedPass, Loss, Reader, Recording, Skipped
from models.arrays import Array, Image
from models.detector import Detector
from models.errors import UserError
from models.load import Models

T = TypeVar("T")

REPORT_SECONDS = 0.2
MOST_THREADS = 8
_FORKING = multiprocessing.get_context("fork")


@dataclass(frozen=True)
class Finished:
    """Nothing more comes of this recording."""


@dataclass(frozen=True)
class _Share:
    done: float


@dataclass(frozen=True)
class _Call:
    """A GPU cannot be used after a fork, so the parent runs its networks for all."""

    network: str
    images: Image


@dataclass(frozen=True)
class _Relayed:
    pipe: Connection
    network: str

    def run(self, images: Image) -> Array:
        self.pipe.send(_Call(self.network, images))
        output: Array = self.pipe.recv()
        return output


@dataclass(frozen=True)
class Crew(Generic[T]):
    reader: Reader
    keep: Callable[[Recording, FilmedPass], T]
    """What is wanted of a pass. It runs in the worker, and must not use the database."""

    def read(
        self, recordings: Sequence[Recording], progress: Callable[[float], None]
    ) -> Iterator[tuple[Recording, T | Loss | Skipped | Finished]]:
        """They are begun in order. One alone is read in this process, and raises a UserError if it cannot be opened."""
        if len(recordings) == 1:
            yield from ((recordings[0], one) for one in self.one(recordings[0], lambda share, _: progress(share)))
            return
        sizes = {one: size_of(one) + 1 for one in recordings}
        total, done = sum(sizes.values()), 0.0
        shares = dict.fromkeys(recordings, 0.0)
        for recording, message in self._forked(recordings):
            if isinstance(message, _Share | Finished):
                share = message.done if isinstance(message, _Share) else 1
                done, shares[recording] = done + (share - shares[recording]) * sizes[recording], share
                progress(done / total)
            if not isinstance(message, _Share):
                yield recording, message

    def one(self, recording: Recording, progress: Advance) -> Iterator[T | Loss | Skipped | Finished]:
        for found in self.reader.read(recording, progress):
            yield self.keep(recording, found) if isinstance(found, FilmedPass) else found
        yield Finished()

    def _forked(
        self, recordings: Sequence[Recording]
    ) -> Iterator[tuple[Recording, T | Loss | Skipped | Finished | _Share]]:
        waiting, cores = deque(recordings), len(os.sched_getaffinity(0))
        running: dict[Connection, tuple[Recording, BaseProcess]] = {}
        try:
            while waiting or running:
                while waiting and len(running) < cores:
                    ours, theirs = multiprocessing.Pipe()
                    arguments = waiting[0], theirs, [ours, *running]
                    process = _FORKING.Process(target=self._work, args=arguments, daemon=True)
                    process.start()
                    running[ours] = waiting.popleft(), process
                    theirs.close()
                ready = wait(list(running))
                for pipe in [one for one in running if one in ready]:
                    recording = running[pipe][0]
                    for message in self._receive(pipe, recording):
                        if isinstance(message, Finished):
                            _end(pipe, running.pop(pipe)[1])
                        yield recording, message
        finally:
            for pipe, (_, worker) in running.items():
                _end(pipe, worker)

    def _receive(self, pipe: Connection, recording: Recording) -> list[T | Loss | Skipped | Finished | _Share]:
        try:
            if not isinstance(message := pipe.recv(), _Call):
                return [message]
            pipe.send(getattr(self.reader.models, message.network).network.run(message.images))
        except (EOFError, OSError):
            text = f"Reading {recording.path} was cut short. It may be damaged, or the memory may have run out."
            return [Loss(text, True), Finished()]
        return []

    def _work(self, recording: Recording, pipe: Connection, parents: Sequence[Connection]) -> None:
        """Ctrl-C is for the parent to answer. If that is killed, the next message fails, and ends this process too."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for other in parents:
            other.close()
        due = 0.0

        def report(share: float, _seconds: float) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + REPORT_SECONDS
                pipe.send(_Share(share))

        crew = replace(self, reader=replace(self.reader, models=_for_worker(self.reader.models, pipe)))
        with suppress(ConnectionError, EOFError):
            try:
                for message in crew.one(recording, report):
                    pipe.send(message)
            except UserError as error:
                pipe.send(Loss(str(error), True))
                pipe.send(Finished())


def in_order(
    recordings: Sequence[Recording], found: Iterable[tuple[Recording, T | Finished]]
) -> Iterator[tuple[Recording, T]]:
    """What comes of a recording waits until all before it are finished."""
    due = deque(recordings)
    early: dict[Recording, deque[T | Finished]] = {recording: deque() for recording in recordings}
    for recording, one in found:
        early[recording].append(one)
        while due and early[due[0]]:
            if isinstance(oldest := early[due[0]].popleft(), Finished):
                due.popleft()
            else:
                yield due[0], oldest


def threads_each(recordings: Sequence[Recording]) -> int:
    """Cores that no recording of their own is left for help to decode the others."""
    return min(max(len(os.sched_getaffinity(0)) // max(len(recordings), 1), 1), MOST_THREADS)


def size_of(recording: Recording) -> int:
    with suppress(OSError):
        return recording.path.stat().st_size
    return 0


def _for_worker(models: Models, pipe: Connection) -> Models:
    if models.runtime == "cpu":
        return models
    embedder = replace(models.embedder, network=_Relayed(pipe, "embedder"))
    return replace(models, detector=Detector(_Relayed(pipe, "detector")), embedder=embedder)


def _end(pipe: Connection, process: BaseProcess) -> None:
    process.kill()
    process.join()
    process.close()
    pipe.close()
