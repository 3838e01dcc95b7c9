"""The method, from frames to passes and hits. It does no I/O, and knows the time only from the frames."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from device.capture.frame import Frame
from device.recognition import continuity, looking, naming
from device.recognition.matching.matcher import Matcher
from device.recognition.matching.visits import Visits
from device.recognition.outcomes import Outcome, Pass, View
from device.recognition.scene import Scene
from device.recognition.templates.scheduler import TRUSTED_WORTH
from device.recognition.track import Track
from device.recognition.tracking.sampler import Sampler
from models.arrays import Array
from models.load import Models

LOOKS_AT_ONCE = 4
"""For one track in one frame, which bounds how long a crowd can hold up the next frame."""

Stage = Callable[[str], AbstractContextManager[object]]
"""Entered, with its name, around each stage of the method, so that a benchmark can time it."""


class Pipeline:
    rate = 7.5
    """Frames analysed a second, or twice that while in doubt. More follows runners better, at a cost in proportion."""

    def __init__(self, models: Models, matcher: Matcher, keep_rects: bool = False, stage: Stage = nullcontext) -> None:
        self.detector, self.visits = models.detector, Visits()
        self.walk_tests: dict[str, float] = {}
        """For each camera, the time until which it is under a walk test."""
        self._models, self._matcher, self._keep_rects, self._stage = models, matcher, keep_rects, stage
        self._scenes: dict[str, Scene] = {}
        self._zones: dict[str, Array | None] = {}
        self._samplers: dict[str, Sampler] = defaultdict(lambda: Sampler(self.rate))
        self._hurried: dict[str, bool] = {}

    def due(self, frame: Frame) -> bool:
        """Whether to analyse a frame. Each camera's own thread may ask, of its frames in order."""
        return self._samplers[frame.camera].due(frame.time, self._hurried.get(frame.camera, False))

    def step(self, frames: Sequence[Frame]) -> list[Outcome]:
        """Analyse one frame from each of some cameras."""
        scenes = [self._scene(frame.camera) for frame in frames]
        for scene, frame in zip(scenes, frames, strict=True):
            with self._stage("detect"):
                detections = scene.detect(frame, self._zones.get(frame.camera))
            with self._stage("track"):
                followed = scene.track(frame, detections, frame.time < self.walk_tests.get(frame.camera, -math.inf))
            with self._stage("collect"):
                scene.collect(followed)
        return self._recognise(scenes, closing=False)

    def _recognise(self, scenes: Sequence[Scene], closing: bool) -> list[Outcome]:
        """Look and decide in turn, until no look could change a decision."""
        outcomes: list[Outcome] = []
        for turn in range(LOOKS_AT_ONCE):
            with self._stage("pool"):
                chosen = [one for scene in scenes for one in looking.choose(scene, self._matcher)]
            with self._stage("embed"):
                looks = looking.embed(self._models.embedder, chosen)
            with self._stage("match"):
                looked = [continuity.attach(look, one.track, one.scene, self._matcher) for one, look in looks]
                again = looked if turn + 1 < LOOKS_AT_ONCE else []
                for scene in scenes:
                    outcomes += naming.decide(scene, self._matcher, self.visits, again)
            if not looks:
                break
        self._hurried |= {scene.frame.camera: looking.in_doubt(scene, self._matcher) for scene in scenes}
        return outcomes + [self._pass(track) for scene in scenes for track in scene.finished(closing)]

    def _pass(self, track: Track) -> Pass:
        evidence = track.evidence
        if not evidence.looks:
            return track.record()
        if evidence.worth >= TRUSTED_WORTH and track.naming.person is None and not track.walk_test:
            self._matcher.observe(evidence.feature)
        look, fingerprint = replace(track.best_views()[0], kind="look"), self._models.embedder.fingerprint
        return replace(track.record(), feature=evidence.feature, fingerprint=fingerprint, look=look)

    def close(self, camera: str) -> list[Outcome]:
        """Decide a camera's open tracks, because no more frames are coming."""
        if (scene := self._scenes.pop(camera, None)) is None:
            return []
        scene.ending += scene.live.values()
        scene.live = {}
        return self._recognise([scene], closing=True)

    def set_zone(self, camera: str, corners: Sequence[tuple[float, float]] | None) -> None:
        """Faces outside this polygon, in shares of the picture's width and height, are never recognised."""
        self._zones[camera] = np.array(corners, np.float32) if corners else None

    def view(self, camera: str) -> View:
        scene = self._scenes[camera]
        shown = [track for track in scene.live.values() if track.trail.ended == scene.frame.time]
        return View(scene.frame, [(track.trail.rect, track.naming.person) for track in shown])

    def _scene(self, camera: str) -> Scene:
        if camera not in self._scenes:
            self._scenes[camera] = Scene(self._models, self._keep_rects)
        return self._scenes[camera]
